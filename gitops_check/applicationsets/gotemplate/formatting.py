"""Go's fmt: how values print, and printf."""

import math
import re
from decimal import Decimal
from typing import Any

from gitops_check.applicationsets.gotemplate.values import Unsupported, encode, kind_of, type_of, within_limit

_VERB = re.compile(r"%([-+# 0]*)([0-9]{0,6})(?:\.([0-9]{0,6}))?(.?)", re.DOTALL)
_VERBS = {"string": "vsqxX", "bool": "vt", "int": "vdboxXcqUO", "int64": "vdboxXcqUO", "float64": "vfFeEgGbxX"}
_ESCAPES = dict(zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True))


def show(value: Any) -> str:
    """As %v."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        return f"map[{' '.join(f'{key}:{show(item)}' for key, item in sorted(value.items()))}]"
    if isinstance(value, list):
        return f"[{' '.join(map(show, value))}]"
    if isinstance(value, bool):
        return "true" if value else "false"
    return "<nil>" if value is None else shortest(value) if isinstance(value, float) else str(int(value))


def shortest(number: float, plain: range = range(-4, 6)) -> str:
    """The fewest digits that mean this number, with an exponent unless that is in `plain`."""
    if not math.isfinite(number):
        return "NaN" if math.isnan(number) else "+Inf" if number > 0 else "-Inf"
    exact = Decimal(repr(number)).normalize()
    if exact.adjusted() in plain:
        return f"{exact:f}"
    return f"{exact.scaleb(-exact.adjusted()):f}e{exact.adjusted():+03d}"


def quote(text: str) -> str:
    """As %q."""

    def escape(char: str) -> str:
        if char in _ESCAPES:
            return "\\" + _ESCAPES[char]
        if char.isprintable():
            return char
        if len(data := encode(char)) == 1:
            return f"\\x{data[0]:02x}"
        return f"\\u{ord(char):04x}" if ord(char) < 0x10000 else f"\\U{ord(char):08x}"

    return f'"{"".join(map(escape, text))}"'


def sprint(*values: Any) -> str:
    """A space goes between two values unless one of them is a string."""
    parts = []
    for before, value in zip(("", *values), values, strict=False):
        parts.append(("" if isinstance(before, str) or isinstance(value, str) else " ") + show(value))
    return "".join(parts)


def sprintf(layout: str, *values: Any) -> str:
    pending, size = list(values), 0

    def replace(found: re.Match[str]) -> str:
        nonlocal size
        flags, width, precision, verb = found.groups()
        if verb in ("%", ""):
            return verb or "%!(NOVERB)"
        if not verb.isalpha() or verb in "pw" or set(flags) & set("# ") or len(found[0]) > 9:
            raise Unsupported(f"the printf format {found[0]} is not supported")
        if not pending:
            return f"%!{verb}(MISSING)"
        value = pending.pop(0)
        if isinstance(value, dict | list) and found[0] != f"%{verb}":
            raise Unsupported(f"the printf format {found[0]} is not supported for maps and lists")
        if value is None and verb not in "vT":
            return f"%!{verb}(<nil>)"
        text = _format(value, verb, flags, int(width or 0), None if precision is None else int(precision or 0))
        within_limit(size := size + len(text))
        return text

    text = _VERB.sub(replace, layout)
    extra = ", ".join("<nil>" if item is None else f"{type_of(item)}={show(item)}" for item in pending)
    return f"{text}%!(EXTRA {extra})" if pending else text


def _format(value: Any, verb: str, flags: str = "", width: int = 0, precision: int | None = None) -> str:
    kind = kind_of(value)
    if verb == "T":
        return _format(type_of(value), "s", flags, width, precision)
    if kind == "map":
        return f"map[{' '.join(f'{_format(key, verb)}:{_format(item, verb)}' for key, item in sorted(value.items()))}]"
    if kind == "slice":
        return f"[{' '.join(_format(item, verb) for item in value)}]"
    if value is not None and verb not in _VERBS[kind]:
        return f"%!{verb}({kind}={_format(value, 'v', flags, width, precision)})"
    sign = ""
    if kind == "string":
        if (precision is not None and verb in "xX") or ("+" in flags and verb == "q"):
            raise Unsupported(f"such a printf format %{verb} is not supported")
        text: str = value[:precision]
        if verb in "xX":
            text = encode(text).hex() if verb == "x" else encode(text).hex().upper()
        text = quote(text) if verb == "q" else text
    elif kind in ("bool", "invalid"):
        text = show(value)
    else:
        text = _digits(abs(value), verb, precision)
        sign = "-" if math.copysign(1, value) < 0 else "+" if "+" in flags and verb != "v" else ""
    if "-" in flags:
        return (sign + text).ljust(width)
    return sign + text.rjust(width - len(sign), "0") if "0" in flags else (sign + text).rjust(width)


def _digits(number: float, verb: str, precision: int | None) -> str:
    if isinstance(number, int) and verb in "vdboxX" and precision is None:
        return format(number, verb.replace("v", "d"))
    if isinstance(number, float) and math.isfinite(number):
        if verb in "vg" and precision is None:
            return shortest(number)
        if verb in "fFeE":
            return format(number, f".{6 if precision is None else precision}{verb}")
    raise Unsupported(f"such a printf format %{verb} is not supported for numbers")
