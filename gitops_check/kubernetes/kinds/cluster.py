"""The small kinds that set up a cluster: namespaces, priority classes, runtime classes and leases."""

from gitops_check.kubernetes.kinds.checks import (
    NOT_NEGATIVE,
    POSITIVE,
    all_of,
    between,
    fields,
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

NAMESPACE = fields(spec=fields(finalizers=FINALIZERS))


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
