"""The vocabulary of the tables: small checks, and ways to combine them.

A check takes a Field and reports what is wrong with it. `fields` runs a check only on a field that is set, so
everything is optional unless it is wrapped in `required`. An empty string counts as not set, as it does for most of
Go's fields; `not_blank` is for the others.
"""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace

from gitops_check.kubernetes.formats import Format
from gitops_check.kubernetes.kinds.field import Field, Report
from gitops_check.kubernetes.problems import Consequence, Reason, either, shown, unknown_value
from gitops_check.kubernetes.quantities import parse_quantity
from gitops_check.kubernetes.schemas.builtin import NEWEST

Check = Callable[[Field], None]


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


def needs(*names: str) -> Check:
    return fields(**dict.fromkeys(names, REQUIRED))


def each(*checks: Check) -> Check:
    """Checks every entry of a list, or every value of a map."""
    check = all_of(*checks)

    def check_each(field: Field) -> None:
        for entry in field:
            check(entry)

    return check_each


def keys(form: Format, reason: Reason = Reason.BAD_FORMAT) -> Check:
    def check_keys(field: Field) -> None:
        for name, value in (field.value or {}).items():
            # Client-side apply drops an entry whose value is null.
            if value is not None and not form.accepts(name):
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


def one_of(*allowed: str) -> Check:
    def check_value(field: Field) -> None:
        if field.text not in allowed:
            known = field.report.minor is not None and field.report.minor <= NEWEST
            field.report.problems.append(unknown_value(field.path, field.text, allowed, certain=known))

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


def refuse_repeats(entries: Iterable[Field], identity: Callable[[Field], Hashable] = lambda entry: entry.value) -> None:
    """An entry with no identity, such as an empty name, repeats nothing."""
    seen = set()
    for entry in entries:
        if (key := identity(entry)) and key in seen:
            complaint = "repeats an earlier entry" if isinstance(entry.value, dict) else f"repeats {shown(entry.value)}"
            entry.refuse(Reason.DUPLICATE, complaint, "change or remove one of the two")
        seen.add(key)


def unique(name: str | None = None) -> Check:
    """No two entries of a list are equal, or have the same value in that field."""
    return lambda field: refuse_repeats(entry[name] if name else entry for entry in field)


def at_most_one(*names: str) -> Check:
    def check_exclusive(field: Field) -> None:
        present = [name for name in field.present(*names) if field.value[name] != ""]
        if len(present) > 1:
            hint = "keep one; to remove a chart's default, set it to null in the values"
            field[present[1]].conflict(f"together with {present[0]}", hint)

    return check_exclusive


def exactly_one(*names: str) -> Check:
    def check_any(field: Field) -> None:
        if all(field.value[name] == "" for name in field.present(*names)):
            field.refuse(Reason.MISSING, f"needs {either(names)}", "add one of them")

    return all_of(check_any, at_most_one(*names))


def only_with(selector: str, values: str, *names: str, default: str = "", needed: bool = False) -> Check:
    """The fields are allowed, and perhaps `needed`, only if `selector` is one of the words in `values`."""
    allowed = values.split()

    def check_dependents(field: Field) -> None:
        if (field[selector].text or default) not in allowed:
            for name in field.present(*names):
                if field.value[name] not in ("", []) and not has_problem(field[selector]):
                    field[name].conflict(f"unless {selector} is {either(allowed)}")
        elif needed:
            for name in names:
                if field[name].value in (None, "", []):
                    field[name].missing(f"{selector} {field[selector].text or default} needs it")

    return check_dependents


def has_problem(field: Field) -> bool:
    """Something in it has been refused already, so what depends on it is not worth a second problem."""
    if not field.report.problems:
        return False
    path = field.path
    return any(problem.path[: len(path)] == path for problem in field.report.problems)


def since(minor: int, check: Check, before: Consequence | None = None) -> Check:
    """A check that Kubernetes 1.`minor` added. For an older destination its problems have the consequence `before`."""

    def check_by_version(field: Field) -> None:
        if field.report.minor is None or field.report.minor >= minor:
            check(field)
        elif before:
            with_consequence(before, check)(field)

    return check_by_version


def until(minor: int, check: Check, after: Consequence | None = None) -> Check:
    """A check that may be lifted from 1.`minor`. Unless the destination is older, its consequence is `after`."""

    def check_by_version(field: Field) -> None:
        if field.report.minor is not None and field.report.minor < minor:
            check(field)
        elif after:
            with_consequence(after, check)(field)

    return check_by_version


def with_consequence(consequence: Consequence, check: Check) -> Check:
    def check_apart(field: Field) -> None:
        apart = Report([], field.report.minor)
        check(Field(field.value, apart, field.parent, field.key))
        field.report.problems.extend(replace(problem, consequence=consequence) for problem in apart.problems)

    return check_apart
