"""Adds what the configuration and rendered objects say to what is known of an instance."""

from collections.abc import Mapping
from dataclasses import replace

from gitops_check.facts.config import Config
from gitops_check.facts.unknowns import NO_SECRETS, Unknowns
from gitops_check.manifests.manifest import Manifest, ResourceKey
from gitops_check.manifests.shapes import text_at
from gitops_check.state.assumptions import Assumptions
from gitops_check.state.instance import Instance, describes_instance


def with_configuration(instance: Instance, config: Config) -> Instance:
    # A cluster knows better than the configuration which projects exist.
    assumed = Assumptions(config.settings, () if instance.stored else config.projects, config.clusters, config.scopes)
    namespace = instance.namespace or config.argocd_namespace
    # An instance that stays the same keeps what it has worked out.
    if (namespace, assumed) == (instance.namespace, instance.assumed):
        return instance
    return replace(instance, namespace=namespace, assumed=assumed)


def with_objects(instance: Instance, objects: Mapping[ResourceKey, Manifest]) -> Instance:
    """The instance once these objects are applied. One that names no namespace is taken to be in Argo CD's."""
    scopes = {
        (text_at(crd.body, "spec", "group"), text_at(crd.body, "spec", "names", "kind")): scope == "Namespaced"
        for crd in objects.values()
        if (scope := text_at(crd.body, "spec", "scope"))
    }
    described = {
        key._replace(namespace=key.namespace or instance.namespace): manifest
        for key, manifest in objects.items()
        if describes_instance(manifest)
    }
    assumed = replace(instance.assumed, scopes=scopes | dict(instance.assumed.scopes))
    return replace(instance.overlaid(described), assumed=assumed)


def unknowns_of_cluster(instance: Instance) -> Unknowns:
    """A cluster or a snapshot tells everything, unless its Secrets could not be read."""
    if instance.secrets_readable:
        return Unknowns()
    return Unknowns(clusters=None if instance.assumed.clusters else NO_SECRETS, secrets=NO_SECRETS)
