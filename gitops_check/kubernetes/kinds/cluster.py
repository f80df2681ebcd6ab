"""The small kinds that set up a cluster: namespaces, priority classes, runtime classes and leases."""

from gitops_check.kubernetes.formats import Format, pattern
from gitops_check.kubernetes.kinds.checks import (
    NOT_NEGATIVE,
    POSITIVE,
    all_of,
    between,
    each,
    fields,
    formatted,
    not_blank,
    one_of,
    required,
)
from gitops_check.kubernetes.kinds.common import DNS_LABEL, FINALIZERS, LABELS
from gitops_check.kubernetes.kinds.field import Field
from gitops_check.kubernetes.kinds.relations import distinct_entries
from gitops_check.kubernetes.kinds.resources import CONTAINER_RESOURCES
from gitops_check.kubernetes.kinds.scheduling import TOLERATIONS
from gitops_check.kubernetes.problems import Reason

_POD_SECURITY = "pod-security.kubernetes.io/"
_LEVEL = one_of("privileged baseline restricted")
_LEVEL_VERSION = formatted(
    Format("a version", "write latest, or one like v1.34", pattern(r"latest|v1\.(0|[1-9][0-9]*)"))
)


def _pod_security_label(label: Field) -> None:
    key = str(label.key)
    if key.startswith(_POD_SECURITY):
        mode = key.removeprefix(_POD_SECURITY).removesuffix("-version")
        if mode in ("enforce", "audit", "warn"):
            (_LEVEL_VERSION if key.endswith("-version") else _LEVEL)(label)
        else:
            label.refuse(Reason.BAD_FORMAT, "is not a label of Pod Security", "its modes are enforce, audit and warn")


NAMESPACE = fields(metadata=fields(labels=each(_pod_security_label)), spec=fields(finalizers=FINALIZERS))


def _user_priority(priority_class: Field) -> None:
    name = priority_class["metadata"]["name"]
    if not name.text.startswith("system-"):
        between(-(2**31), 1_000_000_000)(priority_class["value"])
    elif name.text not in ("system-node-critical", "system-cluster-critical"):
        name.refuse_value(Reason.BAD_NAME, "and the prefix system- is reserved", "rename it")


PRIORITY_CLASS = fields(_user_priority, preemptionPolicy=not_blank(one_of("PreemptLowerPriority Never")))
RUNTIME_CLASS = fields(
    handler=required(DNS_LABEL),
    overhead=fields(podFixed=CONTAINER_RESOURCES),
    scheduling=fields(nodeSelector=LABELS, tolerations=all_of(TOLERATIONS, distinct_entries)),
)
LEASE = fields(spec=fields(leaseDurationSeconds=POSITIVE, leaseTransitions=NOT_NEGATIVE))
