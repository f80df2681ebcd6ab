"""What many kinds share: metadata, labels, selectors, ports and percentages."""

import re

from gitops_check.kubernetes import formats
from gitops_check.kubernetes.kinds.checks import (
    NOT_NEGATIVE,
    Check,
    all_of,
    between,
    each,
    fields,
    formatted,
    has_problem,
    keys,
    needs,
    one_of,
    only_with,
    required,
)
from gitops_check.kubernetes.kinds.field import Field
from gitops_check.kubernetes.problems import Reason

DNS_LABEL = formatted(formats.DNS_LABEL)
DNS_SUBDOMAIN = formatted(formats.DNS_SUBDOMAIN)
PATH_SEGMENT = formatted(formats.PATH_SEGMENT)
QUALIFIED_NAME = formatted(formats.QUALIFIED_NAME)
LABEL_VALUE = formatted(formats.LABEL_VALUE)
IP_ADDRESS = formatted(formats.IP_ADDRESS)
CIDR = formatted(formats.CIDR)
PORT_NUMBER = between(1, 65535)
PORT_NAME = formatted(formats.PORT_NAME)
PROTOCOL = one_of("TCP", "UDP", "SCTP")

_LABEL_VALUES = each(formatted(formats.LABEL_VALUE, Reason.BAD_LABEL))
LABELS = all_of(keys(formats.QUALIFIED_NAME, Reason.BAD_LABEL), _LABEL_VALUES)
_ANNOTATION_KEY = formats.QUALIFIED_NAME._replace(matches=lambda key: formats.QUALIFIED_NAME.matches(key.lower()))
ANNOTATIONS = keys(_ANNOTATION_KEY, Reason.BAD_LABEL)
TEMPLATE_METADATA = fields(labels=LABELS, annotations=ANNOTATIONS)

SELECTOR = fields(
    matchLabels=LABELS,
    matchExpressions=each(
        fields(
            only_with("operator", "In NotIn", "values", needed=True),
            key=required(QUALIFIED_NAME),
            operator=required(one_of("In", "NotIn", "Exists", "DoesNotExist")),
            values=_LABEL_VALUES,
        )
    ),
)


def port_number_or_name(port: Field) -> None:
    if isinstance(port.value, str) and re.fullmatch("[0-9]{1,5}", port.value):
        port.refuse_quotes("which in quotes is taken for a port's name")
    else:
        (PORT_NAME if isinstance(port.value, str) else PORT_NUMBER)(port)


def count_or_percent(*, up_to_100: bool = True) -> Check:
    def check_amount(field: Field) -> None:
        if not isinstance(field.value, str):
            NOT_NEGATIVE(field)
        elif re.fullmatch("[0-9]{1,9}", field.value):
            field.refuse_quotes("which in quotes must be a percentage")
        elif not re.fullmatch("[0-9]+%", field.value):
            field.refuse_value(Reason.BAD_FORMAT, "neither a whole number nor a percentage", 'write it like 1 or "25%"')
        elif up_to_100 and float(field.value[:-1]) > 100:
            field.refuse_value(Reason.OUT_OF_RANGE, "and must be at most 100%")

    return check_amount


def is_zero(amount: Field) -> bool:
    """For a count or a percentage."""
    return amount.value == 0 or bool(re.fullmatch("0+%", amount.text))


def _one_controller(owners: Field) -> None:
    for controller in [owner["controller"] for owner in owners if owner["controller"]][1:]:
        controller.conflict("in more than one owner")


def _finalizers_agree(finalizers: Field) -> None:
    if "orphan" in finalizers.value and "foregroundDeletion" in finalizers.value:
        finalizers.refuse(Reason.CONFLICT, "may not hold both orphan and foregroundDeletion", "keep one")


def metadata(name: formats.Format | None, *more: Check) -> Check:
    """`name` is the kind's rule for names, if it is known. An object with no name at all is left to the caller."""

    def check_generated_name(meta: Field) -> None:
        # The API server cuts the prefix to 58 characters, and adds five.
        prefix = meta["generateName"]
        if name and prefix and not has_problem(meta["name"]):
            whole = re.sub("-$", "a", prefix.text)
            if not name.accepts(whole) or not (meta["name"] or name.accepts(f"{prefix.text[:58]}abcde")):
                prefix.refuse_value(Reason.BAD_NAME, f"not the start of {name.title}", name.advice)

    return fields(
        check_generated_name,
        *more,
        name=formatted(name or formats.PATH_SEGMENT, Reason.BAD_NAME),
        labels=LABELS,
        annotations=ANNOTATIONS,
        finalizers=all_of(each(QUALIFIED_NAME), _finalizers_agree),
        ownerReferences=all_of(each(needs("apiVersion", "kind", "name", "uid")), _one_controller),
    )
