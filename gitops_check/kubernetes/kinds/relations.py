"""Checks that relate entries or fields to each other: repeats, alternatives and dependants."""

import json
from collections.abc import Callable, Hashable, Iterable
from decimal import Decimal

from gitops_check.kubernetes.kinds.checks import Check, all_of, each
from gitops_check.kubernetes.kinds.field import Field
from gitops_check.kubernetes.problems import Reason, either, shown
from gitops_check.kubernetes.quantities import parse_quantity

# With more problems than this, what depends on others is not looked for, as that would take quadratic time.
_PLENTY = 200
_RESOURCE_MAPS = ("limits", "requests", "min", "max", "default", "defaultRequest")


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


def named_list(*checks: Check) -> Check:
    return all_of(each(*checks), unique("name"))


def at_most_one(words: str) -> Check:
    names = words.split()

    def check_exclusive(field: Field) -> None:
        present = [name for name in field.present(*names) if field.value[name] != ""]
        if len(present) > 1:
            hint = "keep one; to remove a chart's default, set it to null in the values"
            field[present[1]].conflict(f"together with {present[0]}", hint)

    return check_exclusive


def exactly_one(words: str) -> Check:
    names = words.split()

    def check_any(field: Field) -> None:
        if all(field.value[name] == "" for name in field.present(*names)):
            field.refuse(Reason.MISSING, f"needs {either(names)}", "add one of them")

    return all_of(check_any, at_most_one(words))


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
    return len(field.report.problems) > _PLENTY or any(
        problem.path[: len(path)] == path for problem in field.report.problems
    )


def _amount(field: Field) -> Decimal | None:
    # In a map of resources Go reads a null as zero.
    holder = field.parent
    if field.value is None and holder and holder.key in _RESOURCE_MAPS and field.key in holder.value:
        return Decimal(0)
    return parse_quantity(field.value)


def refuse_above(low: Field, high: Field, title: str) -> None:
    """For two numbers or quantities, if both are set."""
    amount, limit = _amount(low), _amount(high)
    if amount is not None and limit is not None and amount > limit and not has_problem(high):
        bound = shown(high.value) if high.given else "a null that counts as 0"
        low.refuse_value(Reason.CONFLICT, f"which is more than {title}, {bound}", "change one of the two")


def distinct_entries(entries: Field) -> None:
    """For a list of maps."""
    refuse_repeats(entries, lambda entry: json.dumps(entry.value, sort_keys=True))
