"""Finds the configuration of the webhook that is installed for an Argo CD, so that an audit agrees with it."""

from collections.abc import Iterator
from typing import NamedTuple

from gitops_check.check.config_file import ConfigError, parse_config
from gitops_check.facts.config import Config
from gitops_check.manifests.manifest import Manifest
from gitops_check.manifests.shapes import Json, dig, text_at
from gitops_check.state.api import Api, ApiError

_CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
_OF_THE_CHART = {"labelSelector": "app.kubernetes.io/name=gitops-check"}
_KEY = "config.yaml"


class Installed(NamedTuple):
    """`note` tells the reader which configuration is used, or why the webhook's is not."""

    config: Config | None = None
    note: str = ""


def installed_configuration(api: Api, argocd_namespace: str) -> Installed:
    otherwise = "so this audit may differ from it; --config gives a configuration"
    try:
        found = next((body for body in _config_maps(api, argocd_namespace) if text_at(body, "data", _KEY)), None)
        if not found:
            return Installed()
        name = f"ConfigMap {Manifest(found).namespace}/{Manifest(found).name}"
        config = parse_config(found["data"][_KEY].encode(), name)
    except (ApiError, ConfigError) as error:
        return Installed(None, f"the webhook's configuration could not be read ({error}), {otherwise}")
    return Installed(config, f"with the installed webhook's configuration, from {name}; --config gives another")


def _config_maps(api: Api, argocd_namespace: str) -> Iterator[Json]:
    """The chart names its ConfigMap as its Service, which may be in another namespace than Argo CD."""
    try:
        configurations = list(api.list(_CONFIGURATIONS, _OF_THE_CHART))
    except ApiError as error:
        if error.status != 403:
            raise
        configurations = []
    if not configurations:
        # A tenant may not list webhooks, and the off switch deletes the configuration, but the ConfigMap stays.
        yield from api.list(f"/api/v1/namespaces/{argocd_namespace}/configmaps", _OF_THE_CHART)
    for configuration in configurations:
        service = dig(configuration, "webhooks", 0, "clientConfig", "service")
        if (
            service
            and dig(configuration, "metadata", "annotations", "gitops-check/argocd-namespace") == argocd_namespace
        ):
            yield api.request("GET", f"/api/v1/namespaces/{service['namespace']}/configmaps/{service['name']}")
