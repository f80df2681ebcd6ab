"""An Application with what it renders."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from gitops_check.argocd.application import GROUP, Application
from gitops_check.argocd.resources import Resource, settle
from gitops_check.argocd.secrets import Cluster
from gitops_check.facts.context import Context
from gitops_check.manifests.manifest import ResourceKey
from gitops_check.render.result import Rendered


@dataclass(frozen=True, eq=False)
class RenderedApplication:
    """An Application, the outcome of each of its sources, and the resources that Argo CD makes of them."""

    application: Application
    cluster: Cluster
    # False if its sources were not looked at, as when its project forbids them.
    attempted: bool
    renders: Sequence[Rendered] = ()
    resources: Sequence[Resource] = ()

    @classmethod
    def of(cls, application: Application, renders: Sequence[Rendered], context: Context) -> "RenderedApplication":
        cluster, instance = context.cluster_of(application), context.instance
        manifests = (rendered.manifests for rendered in renders)
        namespace = application.destination_namespace
        resources = settle(manifests, namespace, cluster.server, instance.scope, instance.settings)
        return cls(application, cluster, True, renders, resources)

    @classmethod
    def not_attempted(cls, application: Application, context: Context) -> "RenderedApplication":
        return cls(application, context.cluster_of(application), False)

    @property
    def id(self) -> str:
        return self.application.id

    @property
    def complete(self) -> bool:
        """Every source rendered, so `resources` is all that it owns."""
        return self.attempted and not any(rendered.failure for rendered in self.renders)

    @cached_property
    def by_key(self) -> dict[ResourceKey, Resource]:
        """As in Argo CD, the last object with a key wins."""
        named = (resource for resource in self.resources if resource.key.name)
        return {resource.key: resource for resource in named if resource.fate != "dropped"}

    @cached_property
    def listed(self) -> tuple[ResourceKey, ...]:
        """What Argo CD lists in the Application's status: no hooks, but child Applications."""
        return tuple(key for key, resource in self.by_key.items() if resource.listed)

    @cached_property
    def children(self) -> dict[str, Application]:
        return {
            f"{key.namespace}/{key.name}": Application(resource.manifest.body, key.namespace)
            for key, resource in self.by_key.items()
            if key[:2] == (GROUP, "Application") and resource.fate != "skipped"
        }
