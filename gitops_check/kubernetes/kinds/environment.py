"""A container's environment, and the downward API, through which a pod reads its own fields."""

import re

from gitops_check.kubernetes import formats
from gitops_check.kubernetes.formats import Format, pattern
from gitops_check.kubernetes.kinds.checks import Check, all_of, each, fields, formatted, one_of, required, when
from gitops_check.kubernetes.kinds.common import DATA_KEY, DNS_SUBDOMAIN, as_prefix
from gitops_check.kubernetes.kinds.field import Field
from gitops_check.kubernetes.kinds.relations import at_most_one, exactly_one, has_problem
from gitops_check.kubernetes.kinds.versions import until
from gitops_check.kubernetes.problems import Reason
from gitops_check.kubernetes.quantities import parse_quantity

_SUBSCRIPT = re.compile(r"metadata\.(labels|annotations)\['(.*)'\]", re.DOTALL)
_RESOURCES = [f"{side}.{name}" for side in ("limits", "requests") for name in ("cpu", "memory", "ephemeral-storage")]
_CPU_DIVISORS = {parse_quantity(text) for text in ("0", "1", "1m")}
_BYTE_DIVISORS = {0} | {base**power for base in (1000, 1024) for power in range(7)}


def _field_reference(paths: str) -> Check:
    known_path = one_of(f"metadata.name metadata.namespace metadata.uid {paths}")

    def check_path(path: Field) -> None:
        if match := _SUBSCRIPT.fullmatch(path.text):
            if not formats.QUALIFIED_NAME.accepts(match[2].lower() if match[1] == "annotations" else match[2]):
                path.refuse_value(Reason.BAD_FORMAT, "which names no valid key", formats.QUALIFIED_NAME.advice)
        # spec.host is an old name of spec.nodeName.
        elif path.text != "spec.host" or "spec.nodeName" not in paths:
            known_path(path)

    return fields(apiVersion=one_of("v1"), fieldPath=required(check_path))


def _divisor(reference: Field) -> None:
    cpu = reference["resource"].text.endswith(".cpu")
    divisor = parse_quantity(reference["divisor"].value)
    if divisor and not has_problem(reference) and divisor not in (_CPU_DIVISORS if cpu else _BYTE_DIVISORS):
        reference["divisor"].refuse_value(Reason.OUT_OF_RANGE, "not 1m or 1" if cpu else "not 1 or a unit, such as 1Mi")


def _is_not_huge_pages(resource: Field) -> bool:
    return not resource.text.startswith(("limits.hugepages-", "requests.hugepages-"))


VOLUME_FIELD_REFERENCE = _field_reference("metadata.labels metadata.annotations")
RESOURCE_REFERENCE = fields(_divisor, resource=required(when(_is_not_huge_pages, one_of(" ".join(_RESOURCES)))))

_PRINTABLE = Format("a valid variable name", "use printable ASCII, without '='", pattern("[ -<>-~]+"), 2**31)
_STRICT = Format(
    "a valid variable name before Kubernetes 1.32",
    "use letters, digits, '-', '_' and '.', and start with no digit",
    pattern("[-._a-zA-Z][-._a-zA-Z0-9]*"),
)
_VARIABLE_NAME = all_of(formatted(_PRINTABLE), until(32, formatted(_STRICT)))
_KEY_REFERENCE = fields(name=required(DNS_SUBDOMAIN), key=required(DATA_KEY))
_VALUE_FROM = fields(
    # A feature gate decides whether fileKeyRef counts.
    when(
        lambda source: not source["fileKeyRef"].given,
        exactly_one("fieldRef resourceFieldRef configMapKeyRef secretKeyRef"),
    ),
    fieldRef=_field_reference(
        "spec.nodeName spec.serviceAccountName status.hostIP status.hostIPs status.podIP status.podIPs"
    ),
    resourceFieldRef=RESOURCE_REFERENCE,
    configMapKeyRef=_KEY_REFERENCE,
    secretKeyRef=_KEY_REFERENCE,
)
ENV = each(fields(at_most_one("value valueFrom"), name=required(_VARIABLE_NAME), valueFrom=_VALUE_FROM))

# The API server judges this name as it would a prefix, which may end in a hyphen.
_SOURCE_NAME = formats.DNS_SUBDOMAIN._replace(matches=lambda name: formats.DNS_SUBDOMAIN.matches(as_prefix(name)))
_SOURCE = fields(name=required(formatted(_SOURCE_NAME)))
ENV_FROM = each(
    fields(exactly_one("configMapRef secretRef"), prefix=_VARIABLE_NAME, configMapRef=_SOURCE, secretRef=_SOURCE)
)
