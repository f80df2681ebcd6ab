"""An instance as a file with no secret in it, so that CI needs no credentials for the cluster."""

import json
from dataclasses import replace
from typing import Any

from gitops_check.argocd.settings import TRACKING_ID
from gitops_check.argocd.urls import redact
from gitops_check.manifests.compose import YamlError
from gitops_check.manifests.documents import load
from gitops_check.manifests.manifest import Manifest
from gitops_check.manifests.shapes import Json, dig, list_at, map_at
from gitops_check.state.applications import ApplicationIndex, StoredApplication
from gitops_check.state.discovery import Discovery
from gitops_check.state.instance import Instance
from gitops_check.state.store import kept

VERSION = 1
# The fields of a source that people put passwords in.
_FREE_TEXT = {
    "helm": ("values", "valuesObject", "parameters"),
    "kustomize": ("patches", "commonAnnotations"),
    "directory": ("jsonnet",),
    "plugin": ("env", "parameters"),
}
_CERTIFICATES = "argocd-tls-certs-cm"
_ANNOTATIONS = (TRACKING_ID, "argocd.argoproj.io/installation-id", "gitops-check/")


class SnapshotError(Exception):
    pass


def dump_snapshot(instance: Instance) -> str:
    discovery = instance.discovery
    objects = [kept(each).body for key, each in sorted(instance.objects.items()) if key.name != _CERTIFICATES]
    applications = sorted(instance.fleet.all() if instance.fleet else [], key=lambda each: each.id)
    snapshot = {
        "version": VERSION,
        "kind": "GitopsCheckSnapshot",
        "namespace": instance.namespace,
        "argocdVersion": instance.argocd_version,
        "secretsReadable": instance.secrets_readable,
        "kubeVersion": discovery.kube_version,
        "apiVersions": discovery.api_versions,
        "namespaced": {"/".join(kind): scope for kind, scope in sorted(discovery.scopes.items())},
        "objects": objects,
        "applications": [_exported(each) for each in applications],
    }
    return json.dumps(_without_userinfo(snapshot), indent=1) + "\n"


def _exported(live: StoredApplication) -> Json:
    body = json.loads(live.packed)
    body.pop("operation", None)
    metadata, spec = body["metadata"], body["spec"]
    metadata["annotations"] = {k: v for k, v in metadata["annotations"].items() if k.startswith(_ANNOTATIONS)}
    spec.pop("info", None)
    redacted = live.redacted
    for source in (spec.get("source"), dig(spec, "sourceHydrator", "drySource"), *list_at(spec, "sources")):
        for tool, names in _FREE_TEXT.items():
            removed = [map_at(source, tool).pop(name, None) for name in names]
            redacted = redacted or any(removed)
    return {
        "object": body,
        "redacted": redacted,
        "reconciled": live.reconciled,
        "healthy": live.healthy,
        "resources": live.listed,
        "pruned": live.pruned,
        "rendered": live.rendered,
    }


def _without_userinfo(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_userinfo(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_without_userinfo(each) for each in value]
    return redact(value) if isinstance(value, str) else value


def load_snapshot(data: bytes) -> Instance:
    try:
        snapshot = load(data)
    except YamlError as error:
        raise SnapshotError(f"it is not a snapshot: {error}") from None
    if dig(snapshot, "kind") != "GitopsCheckSnapshot":
        raise SnapshotError("it is not a snapshot; make one with the snapshot command")
    if snapshot.get("version") != VERSION:
        raise SnapshotError(f"it has format version {snapshot.get('version')}; upgrade gitops-check to read it")
    try:
        return _instance(snapshot)
    except (AttributeError, KeyError, TypeError):
        raise SnapshotError("it is damaged; make it again with the snapshot command") from None


def _instance(snapshot: Json) -> Instance:
    fleet = ApplicationIndex()
    for each in snapshot["applications"]:
        live = replace(
            StoredApplication.of(each["object"]),
            listed=tuple(each["resources"]),
            pruned=tuple(each["pruned"]),
            rendered=None if each["rendered"] is None else tuple(each["rendered"]),
            reconciled=each["reconciled"],
            healthy=each["healthy"],
            redacted=each["redacted"],
        )
        fleet.put(live)
    scopes = {kind.partition("/")[::2]: scope for kind, scope in snapshot["namespaced"].items()}
    return Instance(
        namespace=snapshot["namespace"],
        objects={manifest.key: manifest for manifest in map(Manifest, snapshot["objects"])},
        discovery=Discovery(snapshot["kubeVersion"], tuple(snapshot["apiVersions"]), scopes),
        fleet=fleet,
        secrets_readable=snapshot["secretsReadable"],
        argocd_version=snapshot["argocdVersion"],
    )
