"""Kubernetes' quantities, such as 500m and 2Gi, and Go's durations."""

import functools
import re
from decimal import Decimal

# Go's parser asks for no digit at all: "m" and "+" are zero.
_QUANTITY = re.compile(r"([-+]?)([0-9]*)(?:\.([0-9]*))?(?:([KMGTPE]i|[numkMGTPE]?)|[eE]([-+]?[0-9]{1,18}))")
_FACTORS = {suffix: Decimal(1000) ** power for power, suffix in enumerate(("n", "u", "m", "", *"kMGTPE"), -3)}
_FACTORS |= {f"{letter}i": Decimal(1024**power) for power, letter in enumerate("KMGTPE", 1)}
_EXPONENT_LIMIT = 1000
_DIGIT_LIMIT = 100

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_DURATION_PART = re.compile(rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_SECONDS)})")
_DURATION = re.compile(rf"[-+]?(0|(?:{_DURATION_PART.pattern})+)")


def parse_quantity(value: object) -> Decimal | None:
    """None for what is no quantity. A number counts as one."""
    return _parse_quantity(str(value)) if type(value) in (str, int, float) else None


@functools.lru_cache(maxsize=1024)
def _parse_quantity(text: str) -> Decimal | None:
    text = text.strip(" ")
    if not text or len(text) > _DIGIT_LIMIT or not (match := _QUANTITY.fullmatch(text)):
        return None
    sign, whole, fraction, suffix, exponent = match.groups()
    number = Decimal(f"{sign}{whole or 0}.{fraction or 0}")
    if exponent:
        return number.scaleb(max(-_EXPONENT_LIMIT, min(_EXPONENT_LIMIT, int(exponent))))
    return number * _FACTORS[suffix]


def quantity_hint(text: str) -> str:
    """For text that is no quantity: 512MB and 1gi are the usual slips."""
    if match := re.fullmatch(r"([0-9.]{1,20}) ?([kmgtp])(i?)b?", text, re.IGNORECASE):
        number, letter, binary = match.groups()
        suffix = f"{letter.upper()}i" if binary else "k" if letter in "kK" else letter.upper()
        if parse_quantity(number + suffix) is not None and not text.endswith(" m"):
            return f'did you mean "{number}{suffix}"?'
    return "write a number with an optional suffix, such as 250m, 2 or 512Mi"


def parse_duration(text: str) -> float | None:
    """Seconds, for what Go's time.ParseDuration accepts, such as 1h30m. It has no days."""
    if not _DURATION.fullmatch(text):
        return None
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in _DURATION_PART.findall(text))
    return None if seconds > 2**63 / 1e9 else -seconds if text[0] == "-" else seconds
