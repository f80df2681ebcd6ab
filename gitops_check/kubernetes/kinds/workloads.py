"""Deployments, StatefulSets, DaemonSets and the other kinds that keep pods running."""

from gitops_check.kubernetes.kinds.checks import (
    NOT_NEGATIVE,
    Check,
    alike,
    all_of,
    each,
    fields,
    forbidden,
    must_be,
    not_blank,
    one_of,
    required,
    when,
)
from gitops_check.kubernetes.kinds.common import (
    DNS_LABEL,
    SELECTOR,
    TEMPLATE_METADATA,
    count_or_percent,
    is_zero,
    selects,
)
from gitops_check.kubernetes.kinds.field import Field
from gitops_check.kubernetes.kinds.pods import POD_TEMPLATE
from gitops_check.kubernetes.kinds.relations import has_problem, only_with
from gitops_check.kubernetes.kinds.storage import CLAIM_TEMPLATE_SPEC
from gitops_check.kubernetes.kinds.versions import since
from gitops_check.kubernetes.placeholders import holds_placeholder
from gitops_check.kubernetes.problems import Consequence, Reason, shown


def check_selector_matches(spec: Field) -> None:
    selector, labels = spec["selector"], spec["template"]["metadata"]["labels"]
    if not selector.given or not spec["template"].given or has_problem(selector) or has_problem(labels):
        return
    if not (selector["matchLabels"] or selector["matchExpressions"]):
        selector["matchLabels"].missing("the selector must select something")
    elif not selects(selector, labels) and not holds_placeholder(selector.value, {}):
        differing = [label for label in selector["matchLabels"] if labels[str(label.key)].value != label.value]
        place = labels[str(differing[0].key)] if differing else labels
        state = f"is {shown(place.value)}" if place.given else "is missing"
        wanted = (
            f"{state}, but the selector asks for {shown(differing[0].value)}"
            if differing
            else "does not match the selector"
        )
        place.refuse(Reason.UNRESOLVED, wanted, "give the pod template every label that the selector asks for")


_KEEPS_RUNNING = fields(
    spec=fields(
        restartPolicy=must_be("Always", "in any workload but a Job"),
        activeDeadlineSeconds=forbidden("in any workload but a Job"),
    )
)


def _workload(template: Check = POD_TEMPLATE, **more: Check) -> Check:
    return fields(
        spec=required(
            fields(
                check_selector_matches,
                selector=required(SELECTOR),
                template=required(template, _KEEPS_RUNNING),
                **alike("replicas minReadySeconds", NOT_NEGATIVE),
                **more,
            )
        )
    )


def _strategy(types: str, rolling_update: Check) -> Check:
    return fields(
        only_with("type", "RollingUpdate", "rollingUpdate", default="RollingUpdate"),
        type=one_of(types),
        rollingUpdate=rolling_update,
    )


def _deployment_progresses(update: Field) -> None:
    if is_zero(update["maxUnavailable"]) and is_zero(update["maxSurge"]):
        update["maxUnavailable"].conflict("to 0 when maxSurge is 0", "raise one of the two")


def _deadline(deployment: Field) -> None:
    deadline, ready = deployment["spec"]["progressDeadlineSeconds"], deployment["spec"]["minReadySeconds"]
    if deadline.given and deadline.number <= ready.number:
        deadline.refuse_value(Reason.OUT_OF_RANGE, f"and must be more than minReadySeconds, {ready.number}")
    elif not deadline.given and ready.number >= 600:
        ready.refuse_value(Reason.CONFLICT, "and must be less than progressDeadlineSeconds, which is 600 by default")


def _daemon_set_progresses(update: Field) -> None:
    surges = update["maxSurge"].given and not is_zero(update["maxSurge"])
    if surges and not is_zero(update["maxUnavailable"]):
        update["maxSurge"].conflict("unless maxUnavailable is 0", "set maxUnavailable: 0, since it is 1 by default")
    elif not surges and is_zero(update["maxUnavailable"]):
        update["maxUnavailable"].conflict("to 0 when maxSurge is 0", "raise one of the two")


DEPLOYMENT = all_of(
    _workload(
        revisionHistoryLimit=NOT_NEGATIVE,
        strategy=_strategy(
            "RollingUpdate Recreate",
            fields(
                _deployment_progresses,
                maxUnavailable=not_blank(count_or_percent()),
                maxSurge=not_blank(count_or_percent(up_to_100=False)),
            ),
        ),
    ),
    _deadline,
)
REPLICA_SET = _workload()
DAEMON_SET = _workload(
    revisionHistoryLimit=NOT_NEGATIVE,
    updateStrategy=fields(
        # Under OnDelete the API server does not look at rollingUpdate.
        when(
            lambda strategy: strategy["type"].text != "OnDelete",
            fields(
                rollingUpdate=fields(
                    _daemon_set_progresses, **alike("maxUnavailable maxSurge", not_blank(count_or_percent()))
                )
            ),
        ),
        type=one_of("RollingUpdate OnDelete"),
    ),
)

# Before 1.34 the API server accepts a StatefulSet whose pods or claims it will refuse.
STATEFUL_SET = _workload(
    fields(since(34, POD_TEMPLATE, Consequence.FAILS_LATER), metadata=TEMPLATE_METADATA),
    serviceName=since(33, DNS_LABEL, Consequence.FAILS_LATER),
    podManagementPolicy=one_of("OrderedReady Parallel"),
    updateStrategy=_strategy("RollingUpdate OnDelete", fields(partition=NOT_NEGATIVE)),
    persistentVolumeClaimRetentionPolicy=fields(**alike("whenDeleted whenScaled", one_of("Retain Delete"))),
    ordinals=fields(start=NOT_NEGATIVE),
    volumeClaimTemplates=since(34, each(fields(spec=required(CLAIM_TEMPLATE_SPEC))), Consequence.FAILS_LATER),
)


def _controller_selects(spec: Field) -> None:
    """A ReplicationController's selector is a bare map, and defaults to its template's labels."""
    labels = spec["template"]["metadata"]["labels"]
    if not labels:
        labels.missing("the selector must select something")
    for label in spec["selector"] if labels else ():
        if labels[str(label.key)].text != label.text:
            label.refuse_value(Reason.UNRESOLVED, "which the pod template's labels do not match")


REPLICATION_CONTROLLER = fields(
    spec=required(
        fields(
            _controller_selects,
            template=required(POD_TEMPLATE, _KEEPS_RUNNING),
            **alike("replicas minReadySeconds", NOT_NEGATIVE),
        )
    )
)
