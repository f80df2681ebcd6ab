"""The fields that the API server refuses to update, so that changing one needs the object to be made anew."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from gitops_check.kubernetes.placeholders import holds_placeholder
from gitops_check.kubernetes.quantities import parse_quantity
from gitops_check.kubernetes.schemas.builtin import builtin_schema
from gitops_check.kubernetes.schemas.node import Schema
from gitops_check.kubernetes.secrets import conceal
from gitops_check.kubernetes.structure.budget import Budget, OverBudget
from gitops_check.kubernetes.structure.defaults import with_defaults
from gitops_check.kubernetes.updates import ImmutableChange, Restriction, Update, custom_changes
from gitops_check.manifests.shapes import Json, dig, list_at, map_at, text_at

__all__ = ["ImmutableChange", "Restriction", "changed_immutable_fields"]


def changed_immutable_fields(old_body: Json, new_body: Json, schema: Schema | None = None) -> list[ImmutableChange]:
    """What the API server refuses when the new manifest is applied to an object that was made from the old one.

    Both Secrets must be concealed with one key, or both be clear. A custom resource needs its `schema`.
    """
    old, new = conceal(old_body, b""), conceal(new_body, b"")
    if old == new:
        return []
    if schema and schema.custom:
        try:
            old, new = (with_defaults(body | {"status": None}, schema.root, Budget()) for body in (old, new))
        except OverBudget:
            return []
        return [
            change for change in custom_changes(old, new, schema.root, ()) if not holds_placeholder(change.new, new)
        ]
    api_version, kind = text_at(new, "apiVersion"), text_at(new, "kind")
    if kind not in _KINDS or not (builtin := builtin_schema(api_version, kind)):
        return []
    return list(_KINDS[kind](Update(old, new, builtin.root)))


def _stateful_set(update: Update) -> Iterator[ImmutableChange]:
    yield from update.fixed("spec.selector spec.serviceName spec.volumeClaimTemplates")
    yield from update.fixed("spec.podManagementPolicy", default="OrderedReady")


def _job(update: Update) -> Iterator[ImmutableChange]:
    # Where and with what resources a suspended Job will run may still change.
    placement = "metadata spec.nodeSelector spec.tolerations spec.affinity.nodeAffinity spec.schedulingGates"
    free = f"{placement} spec.containers.resources spec.initContainers.resources"
    yield from update.fixed("spec.template", but=free if dig(update.old, "spec", "suspend") else "")
    yield from update.fixed("spec.podFailurePolicy spec.successPolicy spec.backoffLimitPerIndex spec.managedBy")
    yield from update.fixed("spec.completionMode", default="NonIndexed")
    yield from update.fixed_once_set("spec.selector")
    spec = map_at(update.new, "spec")
    if spec.get("completionMode") != "Indexed" or spec.get("completions") != spec.get("parallelism", 1):
        yield from update.fixed("spec.completions", default=1)


def _pod(update: Update) -> Iterator[ImmutableChange]:
    mutable = "containers.image initContainers.image activeDeadlineSeconds tolerations terminationGracePeriodSeconds"
    filled_in = "nodeName priority preemptionPolicy serviceAccountName imagePullSecrets containers.resources.requests"
    defaulted_by_image = "containers.imagePullPolicy initContainers.imagePullPolicy"
    gated = "schedulingGates nodeSelector affinity" if list_at(update.old, "spec", "schedulingGates") else ""
    return update.fixed("spec", but=f"{mutable} {filled_in} {defaulted_by_image} {gated}")


def _service(update: Update) -> Iterator[ImmutableChange]:
    types = {text_at(body, "spec", "type") for body in (update.old, update.new)}
    if "ExternalName" in types:
        return
    if text_at(update.new, "spec", "clusterIP") == "None" and not list_at(update.old, "spec", "clusterIPs"):
        yield from update.fixed("spec.clusterIP")
    else:
        yield from update.fixed_once_set("spec.clusterIP", removable=True)
    if types == {"LoadBalancer"}:
        yield from update.fixed_once_set("spec.loadBalancerClass")
        yield from update.fixed_once_set("spec.healthCheckNodePort", removable=True)


def _claim(update: Update) -> Iterator[ImmutableChange]:
    yield from update.fixed("spec.accessModes spec.selector spec.resources.limits")
    yield from update.fixed("spec.volumeMode", default="Filesystem")
    yield from update.fixed_once_set("spec.storageClassName spec.volumeName")
    yield from update.fixed_once_set("spec.dataSource spec.dataSourceRef", removable=True)
    size = ("spec", "resources", "requests", "storage")
    old, new = dig(update.old, *size), dig(update.new, *size)
    if (before := parse_quantity(old)) and (after := parse_quantity(new)) and after < before:
        yield ImmutableChange(Restriction.GROWS_ONLY, size, size, old, new)


def _volume(update: Update) -> Iterator[ImmutableChange]:
    sources = "awsElasticBlockStore azureDisk azureFile cephfs cinder csi fc flexVolume gcePersistentDisk glusterfs"
    sources += " hostPath iscsi local nfs portworxVolume rbd vsphereVolume"
    fields = " ".join(f"spec.{source}" for source in sources.split())
    yield from list(update.fixed(fields, but="controllerExpandSecretRef"))[:1]
    yield from update.fixed("spec.volumeMode", default="Filesystem")
    yield from update.fixed_once_set("spec.nodeAffinity")


def _config_map(update: Update) -> Iterator[ImmutableChange]:
    if update.old.get("immutable") is True:
        for change in update.fixed("immutable data binaryData"):
            yield replace(change, restriction=Restriction.MARKED_IMMUTABLE)


def _secret(update: Update) -> Iterator[ImmutableChange]:
    yield from update.fixed("type", default="Opaque")
    if update.old.get("immutable") is not True:
        return
    for change in update.fixed("immutable"):
        yield replace(change, restriction=Restriction.MARKED_IMMUTABLE)
    old, new = (map_at(body, "data") | map_at(body, "stringData") for body in (update.old, update.new))
    # Dropping a key from stringData leaves it in the stored data.
    for key in new | map_at(update.old, "data"):
        sides = old.get(key), new.get(key)
        if sides[0] != sides[1] and not holds_placeholder(list(sides), update.new):
            field = "stringData" if key in map_at(update.new, "stringData") else "data"
            yield ImmutableChange(Restriction.MARKED_IMMUTABLE, (field,), (field, key), *sides)
            break


def _binding(update: Update) -> Iterator[ImmutableChange]:
    for change in update.fixed("roleRef", but="apiGroup"):
        yield replace(change, restriction=Restriction.RECONCILED)


def _quota(update: Update) -> Iterator[ImmutableChange]:
    old, new = (set(map(str, list_at(body, "spec", "scopes"))) for body in (update.old, update.new))
    return update.fixed("spec.scopes" if old != new else "")


def _fixed(fields: str = "", under: str = "", **defaults: Any) -> Callable[[Update], Iterator[ImmutableChange]]:
    """For a kind with no special cases. `defaults` are more fields, with the value that they have when absent."""

    def changes(update: Update) -> Iterator[ImmutableChange]:
        yield from update.fixed(fields)
        for name, default in defaults.items():
            yield from update.fixed(f"{under}{name}", default=default)

    return changes


_KINDS: dict[str, Callable[[Update], Iterator[ImmutableChange]]] = {
    **dict.fromkeys(("Deployment", "ReplicaSet", "DaemonSet"), _fixed("spec.selector")),
    **dict.fromkeys(("RoleBinding", "ClusterRoleBinding"), _binding),
    "ConfigMap": _config_map,
    "CSIDriver": _fixed(under="spec.", attachRequired=True, volumeLifecycleModes=["Persistent"]),
    "CustomResourceDefinition": _fixed("spec.scope spec.names.kind"),
    "EndpointSlice": _fixed("addressType"),
    "IngressClass": _fixed("spec.controller"),
    "Job": _job,
    "PersistentVolume": _volume,
    "PersistentVolumeClaim": _claim,
    "Pod": _pod,
    "PriorityClass": _fixed("value", preemptionPolicy="PreemptLowerPriority"),
    "ResourceQuota": _quota,
    "RuntimeClass": _fixed("handler"),
    "Secret": _secret,
    "Service": _service,
    "StatefulSet": _stateful_set,
    "StorageClass": _fixed("provisioner parameters", reclaimPolicy="Delete", volumeBindingMode="Immediate"),
    "VolumeAttributesClass": _fixed("driverName parameters"),
}
