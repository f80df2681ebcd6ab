"""The type of an unquoted scalar, by the rules of the YAML library in Argo CD, Helm and kubectl."""

import datetime
import math
import re
import struct

Scalar = str | int | float | bool | None

_WORDS: dict[str, Scalar] = {
    spelling: value
    for value, words in ((True, "y yes on true"), (False, "n no off false"), (None, "null ~"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
}
_WORDS[""] = None
_WORDS |= {sign + word: float(sign + "inf") for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")}
_WORDS |= dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan)

_INTEGER = re.compile(r"([-+]?)(?:0[xX]([0-9a-fA-F]+)|0[bB]([01]+)|0[oO]?([0-7]+)|(0|[1-9][0-9]{0,19}))")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_TIME = r"([01]?[0-9]|2[0-3]):[0-5]?[0-9]:[0-5]?[0-9]([.,][0-9]+)?"
_TIMESTAMP = re.compile(
    rf"([0-9]{{4}})-([0-9][0-9]?)-([0-9][0-9]?)([Tt]{_TIME}(Z|[-+][0-9]{{2}}:[0-9]{{2}})| +{_TIME})?"
)
_FRACTION = re.compile(r"\.[0-9]+(_[0-9]+)*([eE][-+]?[0-9]+(_[0-9]+)*)?")
_SINGLE_LIMIT = 2.0**128 - 2.0**103


def resolve(text: str) -> Scalar:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    if text[0] == ".":
        if not _FRACTION.fullmatch(text):
            return text
    elif match := _INTEGER.fullmatch(digits):
        group = match.lastindex or 0
        number = int(match[1] + match[group], {2: 16, 3: 2, 4: 8, 5: 10}[group])
        if -(2**63) <= number < (2**63 if match[1] else 2**64):
            return number
    elif re.fullmatch("0b[-+][01]{1,63}", digits):
        return int(digits[2:], 2)
    if _FLOAT.fullmatch(digits) and math.isfinite(fraction := float(digits)):
        return fraction
    return text


def as_key(value: str | int | float | bool) -> str:
    """JSON has only string keys."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if not isinstance(value, float):
        return str(value)
    if not abs(value) < _SINGLE_LIMIT:
        return ".nan" if math.isnan(value) else ".inf" if value > 0 else "-.inf"
    # Go writes the fewest digits that mean the same 32-bit number.
    single = struct.pack("f", value)
    spellings = (f"{struct.unpack('f', single)[0]:.{digits}e}" for digits in range(9))
    text = next(
        text for text in spellings if abs(float(text)) < _SINGLE_LIMIT and struct.pack("f", float(text)) == single
    )
    return repr(float(text)).removesuffix(".0") if -4 <= int(text.partition("e")[2]) < 6 else text


def is_timestamp(text: str) -> bool:
    """Such a scalar is read as a string all the same."""
    found = _TIMESTAMP.fullmatch(text)
    try:
        return bool(found and datetime.date(int(found[1]) or 400, int(found[2]), int(found[3])))
    except ValueError:
        return False


def type_name(value: object) -> str:
    names = {bool: "boolean", int: "number", float: "number", str: "string", list: "list", dict: "map"}
    return names.get(type(value), "null")
