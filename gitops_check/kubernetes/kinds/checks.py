"""The vocabulary of the tables: small checks, and ways to combine them.

A check takes a Field and reports what is wrong with it. `fields` runs a check only on a field that is set, so
everything is optional unless it is wrapped in `required`. An empty string counts as not set, as it does for most of
Go's fields; `not_blank` is for the others. Where a check takes several names or values, they are words in one string.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from gitops_check.kubernetes.formats import Format
from gitops_check.kubernetes.kinds.field import Field
from gitops_check.kubernetes.problems import Reason, shown, unknown_value
from gitops_check.kubernetes.quantities import parse_quantity
from gitops_check.kubernetes.schemas.builtin import NEWEST

Check = Callable[[Field], None]

_CAMEL_CASE = re.compile("[A-Z][A-Za-z0-9]{1,40}")
_LOWER_CASE = re.compile("[a-z][-.A-Za-z0-9]{0,40}[A-Za-z0-9]")


def all_of(*checks: Check) -> Check:
    def check_all(field: Field) -> None:
        for check in checks:
            check(field)

    return checks[0] if len(checks) == 1 else check_all


@dataclass(frozen=True, slots=True)
class _Presence:
    """A check that also runs on a field that is empty or, if `needed`, absent."""

    check: Check
    needed: bool

    def __call__(self, field: Field) -> None:
        if field.value == "" or (self.needed and field.value in (None, [])):
            field.missing()
        elif field.given:
            self.check(field)


def required(*checks: Check) -> Check:
    return _Presence(all_of(*checks), needed=True)


def not_blank(*checks: Check) -> Check:
    """The field may be absent, but not an empty string."""
    return _Presence(all_of(*checks), needed=False)


REQUIRED = required()


def fields(*whole: Check, **by_name: Check) -> Check:
    """Checks a map: each named field that is set, and then the map as a whole."""
    strict = {name for name, check in by_name.items() if isinstance(check, _Presence)}
    needed = [name for name, check in by_name.items() if isinstance(check, _Presence) and check.needed]

    def check_fields(field: Field) -> None:
        value = field.value or {}
        for name, item in value.items():
            if name in by_name and (item not in (None, "") or name in strict):
                by_name[name](Field(item, field.report, field, name))
        for name in needed:
            if name not in value:
                field[name].missing()
        for check in whole:
            check(field)

    return check_fields


def alike(names: str, check: Check) -> dict[str, Check]:
    """For `fields`: one check for several of them."""
    return dict.fromkeys(names.split(), check)


def needs(names: str, **others: Check) -> Check:
    return fields(**alike(names, REQUIRED), **others)


def each(*checks: Check) -> Check:
    """Checks every entry of a list, or every value of a map."""
    check = all_of(*checks)

    def check_each(field: Field) -> None:
        for entry in field:
            check(entry)

    return check_each


def when(condition: Callable[[Field], object], *checks: Check) -> Check:
    check = all_of(*checks)
    return lambda field: check(field) if condition(field) else None


def unless_zero(*checks: Check) -> Check:
    """For a field in which 0, false and an empty list or map mean that it is not set."""
    return when(bool, *checks)


def forbidden(clause: str, hint: str = "remove it") -> Check:
    return lambda field: field.conflict(clause, hint)


def keys(form: Format, reason: Reason = Reason.BAD_FORMAT) -> Check:
    def check_keys(field: Field) -> None:
        for name in field.value or ():
            if not form.accepts(name):
                entry = Field(None, field.report, field, name)
                entry.refuse(reason, f"is not {form.title}", form.advice)

    return check_keys


def formatted(form: Format, reason: Reason = Reason.BAD_FORMAT) -> Check:
    def check_format(field: Field) -> None:
        if len(field.text) > form.limit:
            field.refuse(reason, f"has {len(field.text)} characters, and may have at most {form.limit}", "shorten it")
        elif not form.matches(field.text):
            field.refuse_value(reason, f"not {form.title}", form.advice)

    return check_format


def one_of(words: str) -> Check:
    allowed = words.split()
    # A newer Kubernetes would write a further value in the style of these.
    style = _CAMEL_CASE if words[0].isupper() else _LOWER_CASE

    def check_value(field: Field) -> None:
        if field.text not in allowed:
            known = field.report.minor is not None and field.report.minor <= NEWEST
            certain = known or not style.fullmatch(field.text)
            field.report.problems.append(unknown_value(field.path, field.text, allowed, certain=certain))

    return check_value


def between(low: float, high: float = math.inf) -> Check:
    def check_range(field: Field) -> None:
        if not low <= field.number <= high:
            bound = f"at least {low}" if high == math.inf else f"from {low} to {high}"
            field.refuse_value(Reason.OUT_OF_RANGE, f"and must be {bound}")

    return check_range


NOT_NEGATIVE = between(0)
POSITIVE = between(1)


def quantity(*, zero: bool = True) -> Check:
    """Not negative, and not zero unless `zero` is allowed."""

    def check_quantity(field: Field) -> None:
        amount = parse_quantity(field.value)
        if amount is not None and (amount < 0 or (amount == 0 and not zero)):
            field.refuse_value(Reason.OUT_OF_RANGE, "and may not be negative" if zero else "and must be more than 0")

    return check_quantity


def at_most(count: int) -> Check:
    def check_length(field: Field) -> None:
        if len(field.value or ()) > count:
            unit = "characters" if field.text else "entries"
            field.refuse(Reason.TOO_LARGE, f"has {len(field.value)} {unit}, and may have at most {count}")

    return check_length


def must_be(value: str | bool, clause: str) -> Check:
    def check_equal(field: Field) -> None:
        if field.value != value:
            field.refuse_value(Reason.CONFLICT, f"and must be {shown(value)} {clause}")

    return check_equal


def equals(name: str, words: str) -> Callable[[Field], bool]:
    """A condition for `when`: that field has one of the values."""
    values = words.split()
    return lambda field: field[name].text in values
