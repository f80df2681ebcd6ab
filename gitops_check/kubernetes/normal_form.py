"""Writes a value of a built-in kind so that two spellings of one stored value are equal.

The API server compares Go values after it has filled in defaults: 1Gi equals 1024Mi, an empty list equals none, and a
default that is written out equals one that is left out. Here the defaults are taken out instead, to the same effect.
"""

from typing import Any

from gitops_check.kubernetes.quantities import parse_quantity
from gitops_check.kubernetes.schemas.node import Node
from gitops_check.manifests.shapes import Json, text_at

_CONTAINER = {"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"}
_PROBE = {"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3}
# By the name of the field that holds them. Only those of the parts that `immutable` compares are here.
_DEFAULTS: dict[str, Json] = {
    "spec": {
        "completionMode": "NonIndexed",
        "dnsPolicy": "ClusterFirst",
        "enableServiceLinks": True,
        "podManagementPolicy": "OrderedReady",
        "restartPolicy": "Always",
        "schedulerName": "default-scheduler",
        "terminationGracePeriodSeconds": 30,
        "volumeMode": "Filesystem",
    },
    **dict.fromkeys(("containers", "initContainers"), _CONTAINER),
    **dict.fromkeys(("livenessProbe", "readinessProbe", "startupProbe"), _PROBE),
    **{volume: {"defaultMode": 0o644} for volume in ("configMap", "secret", "downwardAPI", "projected")},
    "azureDisk": {"cachingMode": "ReadWrite", "fsType": "ext4", "kind": "Shared"},
    "fieldRef": {"apiVersion": "v1"},
    "httpGet": {"path": "/", "scheme": "HTTP"},
    "onPodConditions": {"status": "True"},
    "serviceAccountToken": {"expirationSeconds": 3600},
}
# Go keeps these behind pointers, so that false, 0 and "" differ from absent. Any other zero is taken for absent.
_POINTERS = {"allowPrivilegeEscalation", "privileged", "readOnlyRootFilesystem", "runAsNonRoot", "optional"}
_POINTERS |= {"runAsUser", "runAsGroup", "fsGroup", "automountServiceAccountToken", "enableServiceLinks"}
_POINTERS |= {"terminationGracePeriodSeconds", "storageClassName", "backoffLimitPerIndex", "attachRequired"}


def normal_form(value: Any, node: Node | None, name: str = "") -> Any:
    """None for a value that equals an absent one. `name` is that of the field that holds the value."""
    if node is None:
        return value
    if isinstance(value, list):
        return [normal_form(item, node.items, name) for item in value] or None
    if isinstance(value, dict):
        return (_map(value, node.values) if node.values else _struct(value, node, name)) or None
    if node.format == "quantity" and (amount := parse_quantity(value)) is not None:
        return amount or None
    return value if value or name in _POINTERS else None


def _map(value: Json, values: Node) -> Json:
    return {key: normal_form(item, values) for key, item in value.items() if item is not None}


def _struct(value: Json, node: Node, name: str) -> Json:
    defaults = _DEFAULTS.get(name, {})
    if name in ("containers", "initContainers"):
        defaults = defaults | {"imagePullPolicy": _default_pull_policy(text_at(value, "image"))}
    elif "serviceAccount" in value:
        value = value | {"serviceAccountName": value.get("serviceAccountName") or value["serviceAccount"]}
    result = {}
    for field, item in value.items():
        # The API server drops an unknown field, and does not store the header or status of a claim's template.
        is_header = field in ("apiVersion", "kind", "status") and "metadata" in node.properties
        if (inner := node.properties.get(field)) and not is_header and field != "serviceAccount":
            normal = normal_form(item, inner, field)
            if normal is not None and normal != defaults.get(field, inner.default):
                result[field] = normal
    return result


def _default_pull_policy(image: str) -> str:
    name, _, digest = image.rpartition("/")[2].partition("@")
    tag = name.partition(":")[2]
    return "Always" if tag == "latest" or not (tag or digest) else "IfNotPresent"
