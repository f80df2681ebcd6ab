"""The security contexts of a pod and of its containers."""

from gitops_check.kubernetes.formats import Format, pattern
from gitops_check.kubernetes.kinds.checks import (
    alike,
    between,
    each,
    fields,
    forbidden,
    formatted,
    not_blank,
    one_of,
    required,
    unless_zero,
)
from gitops_check.kubernetes.kinds.common import DNS_SUBDOMAIN, RELATIVE_PATH
from gitops_check.kubernetes.kinds.field import Field
from gitops_check.kubernetes.kinds.relations import has_problem, named_list
from gitops_check.kubernetes.kinds.versions import since
from gitops_check.kubernetes.problems import Reason

_ID = between(0, 2**31 - 1)
_PROFILE_TYPE = required(one_of("RuntimeDefault Unconfined Localhost"))
_SYSCTL_WORD = "[a-z0-9](?:[-_a-z0-9]*[a-z0-9])?"
_SYSCTL = Format(
    "the name of a sysctl", "write it like net.core.somaxconn", pattern(rf"({_SYSCTL_WORD}[./])*{_SYSCTL_WORD}"), 253
)


def _local_profile(profile: Field) -> None:
    """For seccomp, where an empty path still counts as set."""
    path = profile["localhostProfile"]
    if profile["type"].text == "Localhost" and not path.given:
        path.missing("type Localhost needs it")
    elif profile["type"].text in ("RuntimeDefault", "Unconfined") and path.given:
        path.conflict("unless type is Localhost")


_SHARED = {
    "runAsUser": _ID,
    "runAsGroup": _ID,
    "seccompProfile": fields(_local_profile, type=_PROFILE_TYPE, localhostProfile=RELATIVE_PATH),
    "appArmorProfile": fields(_local_profile, type=_PROFILE_TYPE, localhostProfile=not_blank()),
    "windowsOptions": fields(
        gmsaCredentialSpecName=not_blank(DNS_SUBDOMAIN), **alike("gmsaCredentialSpec runAsUserName", not_blank())
    ),
}


def _escalation(context: Field) -> None:
    escalation = context["allowPrivilegeEscalation"]
    if escalation.value is False:
        if context["privileged"]:
            escalation.refuse_value(Reason.CONFLICT, "which contradicts privileged: true", "remove one of the two")
        elif "CAP_SYS_ADMIN" in (context["capabilities"]["add"].value or ()):
            escalation.refuse_value(Reason.CONFLICT, "which contradicts CAP_SYS_ADMIN", "remove one of the two")


# The API server drops procMount while its feature gate is off, as it was by default until 1.33.
CONTAINER_SECURITY = fields(_escalation, procMount=since(33, one_of("Default Unmasked")), **_SHARED)
POD_SECURITY = fields(
    fsGroup=_ID,
    supplementalGroups=each(_ID),
    fsGroupChangePolicy=not_blank(one_of("OnRootMismatch Always")),
    supplementalGroupsPolicy=since(33, one_of("Merge Strict")),
    seLinuxChangePolicy=since(33, one_of("Recursive MountOption")),
    sysctls=named_list(fields(name=required(formatted(_SYSCTL)))),
    **_SHARED,
)


def check_namespaces(pod: Field) -> None:
    """What a pod that shares one of the node's namespaces may not also ask for."""
    if pod["hostPID"] and pod["shareProcessNamespace"]:
        pod["shareProcessNamespace"].conflict("together with hostPID")
    if pod["hostUsers"].value is False:
        for name in ("hostNetwork", "hostPID", "hostIPC"):
            since(33, unless_zero(forbidden("when hostUsers is false")))(pod[name])
    for sysctl in pod["securityContext"]["sysctls"]:
        name = sysctl["name"].text.replace("/", ".")
        if pod["hostNetwork"] and name.startswith("net."):
            sysctl.conflict("together with hostNetwork")
        elif pod["hostIPC"] and name.startswith(("kernel.shm", "kernel.msg", "kernel.sem", "fs.mqueue.")):
            sysctl.conflict("together with hostIPC")


_APP_ARMOR_PREFIX = "container.apparmor.security.beta.kubernetes.io/"
_APP_ARMOR = Format(
    "a profile",
    "write runtime/default, unconfined or localhost/NAME",
    pattern("|runtime/default|unconfined|localhost/.*"),
)
_SECCOMP = _APP_ARMOR._replace(matches=pattern("(runtime|docker)/default|unconfined|localhost/.*"))


def check_profile_annotations(pod: Field) -> None:
    """For a pod or its template: the annotations that came before the profiles' own fields."""
    for annotation in pod["metadata"]["annotations"]:
        key = str(annotation.key)
        if key.startswith(_APP_ARMOR_PREFIX):
            names = [
                container["name"].text for container in (*pod["spec"]["containers"], *pod["spec"]["initContainers"])
            ]
            if key.removeprefix(_APP_ARMOR_PREFIX) not in names and not has_problem(pod["spec"]):
                annotation.refuse(Reason.UNRESOLVED, "names no container of the pod", "correct the name after the /")
            formatted(_APP_ARMOR)(annotation)
        elif key.startswith(
            ("seccomp.security.alpha.kubernetes.io/pod", "container.seccomp.security.alpha.kubernetes.io/")
        ):
            formatted(_SECCOMP)(annotation)
