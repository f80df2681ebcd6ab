"""Horizontal autoscalers and disruption budgets."""

from gitops_check.kubernetes.kinds.checks import (
    POSITIVE,
    REQUIRED,
    alike,
    all_of,
    between,
    each,
    fields,
    needs,
    not_blank,
    one_of,
    quantity,
    required,
    when,
)
from gitops_check.kubernetes.kinds.common import DNS_LABEL, PATH_SEGMENT, SELECTOR, count_or_percent
from gitops_check.kubernetes.kinds.field import Field
from gitops_check.kubernetes.kinds.relations import at_most_one, exactly_one, only_with, refuse_above
from gitops_check.kubernetes.kinds.versions import since, with_consequence
from gitops_check.kubernetes.problems import Consequence, Reason

_REFERENCE = fields(**alike("kind name", required(PATH_SEGMENT)))
_METRIC_NAME = required(fields(name=required(PATH_SEGMENT)))
_TARGET = fields(
    type=required(one_of("Utilization Value AverageValue")),
    value=quantity(zero=False),
    averageValue=quantity(zero=False),
    averageUtilization=POSITIVE,
)
_RESOURCE = fields(name=REQUIRED, target=required(_TARGET, exactly_one("averageUtilization averageValue")))
_SOURCES = {
    "resource": _RESOURCE,
    "containerResource": fields(
        _RESOURCE,
        container=required(DNS_LABEL),
        name=when(
            lambda name: "/" not in name.text and not name.text.startswith("hugepages-"),
            one_of("cpu memory ephemeral-storage"),
        ),
    ),
    "pods": fields(metric=_METRIC_NAME, target=required(_TARGET, needs("averageValue"))),
    "object": fields(
        describedObject=required(_REFERENCE),
        metric=_METRIC_NAME,
        target=required(_TARGET, when(lambda target: not target["averageValue"].given, needs("value"))),
    ),
    "external": fields(metric=_METRIC_NAME, target=required(_TARGET, exactly_one("value averageValue"))),
}
_METRIC = fields(
    *(only_with("type", name[0].upper() + name[1:], name, needed=True) for name in _SOURCES),
    type=required(one_of("Resource ContainerResource Pods Object External")),
    **_SOURCES,
)
_POLICY = fields(
    type=required(one_of("Pods Percent")), value=required(POSITIVE), periodSeconds=required(between(1, 1800))
)
_SCALING_RULES = fields(
    stabilizationWindowSeconds=between(0, 3600),
    selectPolicy=not_blank(one_of("Max Min Disabled")),
    policies=all_of(when(lambda policies: not policies, REQUIRED), each(_POLICY)),
)


def _replicas(spec: Field) -> None:
    least = spec["minReplicas"]
    if least.value == 0 and any(metric["type"].text in ("Object", "External") for metric in spec["metrics"]):
        # A feature gate allows this.
        with_consequence(Consequence.MAY_FAIL, POSITIVE)(least)
    elif least.given:
        POSITIVE(least)
        refuse_above(least, spec["maxReplicas"], "maxReplicas")


def _scaled_group(target: Field) -> None:
    version = target["apiVersion"]
    if version.text.count("/") > 1 or ("/" not in version.text and target["kind"].text != "ReplicationController"):
        if version:
            version.refuse_value(Reason.BAD_FORMAT, "not a group and a version", "write it like apps/v1")
        else:
            version.missing(hint="write it like apps/v1")


AUTOSCALER = fields(
    spec=required(
        fields(
            _replicas,
            scaleTargetRef=required(_REFERENCE, since(34, _scaled_group)),
            maxReplicas=required(POSITIVE),
            targetCPUUtilizationPercentage=POSITIVE,
            metrics=each(_METRIC),
            behavior=fields(scaleUp=_SCALING_RULES, scaleDown=_SCALING_RULES),
        )
    )
)
DISRUPTION_BUDGET = fields(
    spec=fields(
        at_most_one("minAvailable maxUnavailable"),
        selector=SELECTOR,
        unhealthyPodEvictionPolicy=not_blank(one_of("IfHealthyBudget AlwaysAllow")),
        **alike("minAvailable maxUnavailable", not_blank(count_or_percent())),
    )
)
