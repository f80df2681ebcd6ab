"""Values of the right JSON type that still do not decode into a built-in kind's Go type."""

from typing import Any

from gitops_check.base.failure import FieldPath
from gitops_check.kubernetes.formats import is_time
from gitops_check.kubernetes.problems import Problem, Reason, kept, shown
from gitops_check.kubernetes.quantities import parse_duration, parse_quantity, quantity_hint
from gitops_check.kubernetes.secrets import decode_base64, read_concealed

_BITS = {"int32": 31, "int64": 63}


def check_decoding(value: Any, format_name: str, path: FieldPath) -> Problem | None:
    def unparsable(what: str, hint: str | None = None) -> Problem:
        return Problem(Reason.UNPARSABLE, path, f"is {shown(value)}, {what}", hint, kept(value))

    if not isinstance(value, str):
        bits = _BITS.get(format_name)
        fits = bits is None or -(2**bits) <= value < 2**bits
        return None if fits else unparsable(f"too large for an {format_name}")
    if format_name == "quantity" and parse_quantity(value) is None:
        return unparsable("not a quantity", quantity_hint(value))
    if format_name == "time" and not is_time(value):
        return unparsable("not a time", "write it like 2030-01-31T12:00:00Z, or remove it")
    if format_name == "go-duration" and parse_duration(value) is None:
        return unparsable("not a duration", "write it like 90s or 1h30m")
    if format_name == "byte":
        if concealed := read_concealed(value):
            hint = "encode it, or move it to stringData"
            return None if concealed.base64 else Problem(Reason.UNPARSABLE, path, "is not base64", hint)
        if decode_base64(value) is None:
            return unparsable("not base64", "encode it")
    return None
