"""An instance's settings: argocd-cm, argocd-cmd-params-cm, known hosts and certificates."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from gitops_check.argocd.globs import glob_match
from gitops_check.base.suggest import did_you_mean
from gitops_check.manifests.compose import YamlError
from gitops_check.manifests.documents import load
from gitops_check.manifests.shapes import list_at, map_at, texts_at

TRACKING_ID = "argocd.argoproj.io/tracking-id"
CONFIG_MAPS = ("argocd-cm", "argocd-cmd-params-cm", "argocd-ssh-known-hosts-cm", "argocd-tls-certs-cm")

OPERATOR_FIELDS = {
    "kustomizeBuildOptions": "kustomize.buildOptions",
    "resourceExclusions": "resource.exclusions",
    "resourceInclusions": "resource.inclusions",
    "resourceTrackingMethod": "application.resourceTrackingMethod",
    "sourceNamespaces": "application.namespaces",
}
KEYS = (
    "application.instanceLabelKey",
    "application.namespaces",
    "application.resourceTrackingMethod",
    "applicationsetcontroller.enable.new.git.file.globbing",
    "cluster.inClusterEnabled",
    "globalProjects",
    "helm.enable",
    "helm.valuesFileSchemes",
    "installationID",
    "jsonnet.enable",
    "kustomize.buildOptions",
    "kustomize.enable",
    "reposerver.allow.oob.symlinks",
    "reposerver.enable.git.submodule",
    "reposerver.include.hidden.directories",
    "reposerver.max.combined.directory.manifests.size",
    "resource.exclusions",
    "resource.inclusions",
)


def matters(key: str) -> bool:
    """Whether a key of argocd-cm or argocd-cmd-params-cm bears on a verdict. Others may hold secrets."""
    return key in KEYS or key.startswith(("kustomize.buildOptions.", "kustomize.path.", "kustomize.version."))


def unknown_setting(key: str) -> str | None:
    if matters(key):
        return None
    return f"is not a setting that bears on a verdict; {did_you_mean(key, KEYS) or 'leave it out'}"


def setting_text(value: Any) -> str:
    """A setting that was written as YAML data, as a ConfigMap would hold it."""
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def operator_settings(spec: Mapping[str, Any]) -> dict[str, str]:
    """The settings that the Argo CD operator writes for an ArgoCD object."""
    data = {key: spec.get(name) for name, key in OPERATOR_FIELDS.items()} | map_at(spec, "extraConfig")
    data["application.namespaces"] = ",".join(texts_at(spec, "sourceNamespaces"))
    return {key: value for key, value in data.items() if value and isinstance(value, str)}


@dataclass(frozen=True)
class Settings:
    # argocd-cm and argocd-cmd-params-cm together; their keys do not overlap.
    data: Mapping[str, str] = field(default_factory=dict)
    known_hosts: str = ""
    # A host name's PEM certificates.
    tls_certificates: Mapping[str, str] = field(default_factory=dict)

    def flag(self, key: str, default: bool) -> bool:
        return self.data[key].lower() == "true" if self.data.get(key) else default

    @property
    def tracking_method(self) -> str:
        return self.data.get("application.resourceTrackingMethod") or "annotation"

    @property
    def instance_label(self) -> str:
        return self.data.get("application.instanceLabelKey") or "app.kubernetes.io/instance"

    @property
    def application_namespaces(self) -> list[str]:
        return [each.strip() for each in self.data.get("application.namespaces", "").split(",") if each.strip()]

    @cached_property
    def global_projects(self) -> list[Any]:
        return self._list("globalProjects")

    def tracked_by(self, labels: Mapping[str, Any], annotations: Mapping[str, Any]) -> str | None:
        """The instance name in an object's tracking marker."""
        if self.tracking_method == "label":
            return str(labels.get(self.instance_label) or "") or None
        if (annotations.get("argocd.argoproj.io/installation-id") or "") != self.data.get("installationID", ""):
            return None
        return str(annotations.get(TRACKING_ID) or "").partition(":")[0] or None

    def excludes(self, group: str, kind: str, server: str) -> bool:
        """Argo CD neither applies nor watches such objects."""
        if group in ("events.k8s.io", "metrics.k8s.io"):
            return True
        if (group, kind) in (("", "Event"), ("coordination.k8s.io", "Lease")):
            return True
        exclusions, inclusions = self._filters
        if any(_covers(each, server) and _lists(each, group, kind) for each in exclusions):
            return True
        inclusions = [each for each in inclusions if _covers(each, server)]
        return bool(inclusions) and not any(_lists(each, group, kind) for each in inclusions)

    @cached_property
    def _filters(self) -> tuple[list[Any], list[Any]]:
        return self._list("resource.exclusions"), self._list("resource.inclusions")

    def _list(self, key: str) -> list[Any]:
        try:
            return list_at(load(self.data.get(key, "")))
        except YamlError:
            return []


def _covers(entry: Any, server: str) -> bool:
    return any(glob_match(each, server) for each in texts_at(entry, "clusters") or ["*"])


def _lists(entry: Any, group: str, kind: str) -> bool:
    groups, kinds = texts_at(entry, "apiGroups") or ["*"], texts_at(entry, "kinds") or ["*"]
    return ("*" in kinds or kind in kinds) and any(glob_match(each, group) for each in groups)
