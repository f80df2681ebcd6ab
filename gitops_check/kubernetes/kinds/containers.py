"""A container by itself: its ports, mounts, probes and hooks. `pods` relates it to the rest of its pod."""

from gitops_check.kubernetes.formats import Format, pattern
from gitops_check.kubernetes.kinds.checks import (
    NOT_NEGATIVE,
    POSITIVE,
    REQUIRED,
    alike,
    all_of,
    each,
    equals,
    fields,
    forbidden,
    formatted,
    must_be,
    needs,
    not_blank,
    one_of,
    required,
    unless_zero,
    when,
)
from gitops_check.kubernetes.kinds.common import (
    DESCENDING_PATH,
    DNS_LABEL,
    PORT_NAME,
    PORT_NUMBER,
    PROTOCOL,
    RELATIVE_PATH,
    port_number_or_name,
)
from gitops_check.kubernetes.kinds.environment import ENV, ENV_FROM
from gitops_check.kubernetes.kinds.field import Field
from gitops_check.kubernetes.kinds.relations import at_most_one, exactly_one, named_list, refuse_repeats, unique
from gitops_check.kubernetes.kinds.resources import REQUIREMENTS
from gitops_check.kubernetes.kinds.security import CONTAINER_SECURITY
from gitops_check.kubernetes.kinds.versions import since, until, with_consequence
from gitops_check.kubernetes.problems import Consequence, Reason

_HEADER_NAME = Format("the name of a header", "use letters, digits and '-'", pattern("[-A-Za-z0-9]+"))
_ACTIONS = {
    "exec": needs("command"),
    "httpGet": fields(
        port=required(port_number_or_name),
        scheme=one_of("HTTP HTTPS"),
        httpHeaders=each(fields(name=required(formatted(_HEADER_NAME)))),
    ),
    "tcpSocket": fields(port=required(port_number_or_name)),
}
_PROBE = fields(
    exactly_one("exec httpGet tcpSocket grpc"),
    grpc=fields(port=required(PORT_NUMBER)),
    terminationGracePeriodSeconds=POSITIVE,
    **_ACTIONS,
    **alike("initialDelaySeconds timeoutSeconds periodSeconds successThreshold failureThreshold", NOT_NEGATIVE),
)
_SLEEP = fields(since(30, until(33, fields(seconds=required(POSITIVE)))), seconds=NOT_NEGATIVE)
_HOOK = fields(exactly_one("exec httpGet tcpSocket sleep"), sleep=_SLEEP, **_ACTIONS)


def _one_success(threshold: Field) -> None:
    if threshold.number > 1:
        threshold.refuse_value(Reason.OUT_OF_RANGE, "and must be 1 in any but a readiness probe")


_PORT = fields(
    name=PORT_NAME, containerPort=required(PORT_NUMBER), hostPort=unless_zero(PORT_NUMBER), protocol=PROTOCOL
)
_MOUNT = fields(
    at_most_one("subPath subPathExpr"),
    when(
        equals("recursiveReadOnly", "Enabled IfPossible"),
        since(
            33,
            fields(
                readOnly=required(must_be(True, "for a recursive read-only mount")), mountPropagation=one_of("None")
            ),
        ),
    ),
    name=REQUIRED,
    mountPath=REQUIRED,
    subPath=RELATIVE_PATH,
    subPathExpr=RELATIVE_PATH,
    mountPropagation=not_blank(one_of("None HostToContainer Bidirectional")),
    recursiveReadOnly=since(33, one_of("Disabled IfPossible Enabled")),
)


def _mounts_agree(container: Field) -> None:
    mounts, devices = list(container["volumeMounts"]), list(container["volumeDevices"])
    refuse_repeats([*(mount["mountPath"] for mount in mounts), *(device["devicePath"] for device in devices)])
    device_names = {device["name"].text for device in devices}
    for mount in mounts:
        if mount["mountPropagation"].text == "Bidirectional" and not container["securityContext"]["privileged"]:
            mount["mountPropagation"].conflict("to Bidirectional unless the container is privileged", None)
        if mount["name"].text in device_names:
            mount["name"].conflict("to a volume that is also under volumeDevices", None)


_RESIZE_POLICY = fields(
    resourceName=required(one_of("cpu memory")), restartPolicy=required(one_of("NotRequired RestartContainer"))
)
_ANY_CONTAINER = fields(
    _mounts_agree,
    name=required(DNS_LABEL),
    image=REQUIRED,
    imagePullPolicy=one_of("Always IfNotPresent Never"),
    terminationMessagePolicy=one_of("File FallbackToLogsOnError"),
    restartPolicy=with_consequence(Consequence.MAY_FAIL, one_of("Always OnFailure Never")),
    ports=named_list(_PORT),
    env=ENV,
    envFrom=ENV_FROM,
    resources=REQUIREMENTS,
    resizePolicy=since(33, all_of(each(_RESIZE_POLICY), unique("resourceName"))),
    securityContext=CONTAINER_SECURITY,
    volumeMounts=each(_MOUNT),
    volumeDevices=named_list(fields(name=REQUIRED, devicePath=required(DESCENDING_PATH))),
)
_LONG_RUNNING = fields(
    lifecycle=fields(postStart=_HOOK, preStop=_HOOK),
    readinessProbe=fields(_PROBE, terminationGracePeriodSeconds=forbidden("in a readiness probe")),
    **alike("livenessProbe startupProbe", fields(_PROBE, successThreshold=_one_success)),
)
_ONLY_IN_A_SIDECAR = forbidden(
    "in an init container", "remove it, or make the container a sidecar with restartPolicy: Always"
)
_ONE_OFF = fields(
    restartPolicy=until(34, one_of("Always")),
    # The API server drops stopSignal unless a feature gate is on.
    lifecycle=when(lambda lifecycle: list(lifecycle.value) != ["stopSignal"], _ONLY_IN_A_SIDECAR),
    **alike("livenessProbe readinessProbe startupProbe", _ONLY_IN_A_SIDECAR),
)

CONTAINER = fields(
    _ANY_CONTAINER,
    _LONG_RUNNING,
    # 1.34 drops the field, and later versions use it.
    restartPolicy=until(34, forbidden("in a container before Kubernetes 1.34", "move it to the pod")),
)


def check_init_container(container: Field) -> None:
    _ANY_CONTAINER(container)
    (_LONG_RUNNING if container["restartPolicy"].text == "Always" else _ONE_OFF)(container)
