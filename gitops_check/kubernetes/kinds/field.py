"""A place in an object, through which a check reads a value and reports on it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from gitops_check.base.failure import FieldPath
from gitops_check.kubernetes.problems import Problem, Reason, kept, shown
from gitops_check.kubernetes.structure.budget import Budget


class Report(NamedTuple):
    """What all the Fields of one object share."""

    problems: list[Problem]
    # The destination's minor version, if known.
    minor: int | None
    # For what a CRD's schema asks of its own defaults.
    budget: Budget | None = None


class Field:
    """Its value has the type that the schema gives it, or is None, which Go reads as that type's zero."""

    __slots__ = ("key", "parent", "report", "value")

    def __init__(self, value: Any, report: Report, parent: "Field | None" = None, key: str | int = "") -> None:
        self.value = value
        self.report = report
        self.parent = parent
        self.key = key

    def __getitem__(self, name: str) -> "Field":
        return Field(self.value.get(name) if self.value else None, self.report, self, name)

    def __iter__(self) -> Iterator["Field"]:
        """The entries of a list, or the values of a map."""
        entries = self.value.items() if isinstance(self.value, dict) else enumerate(self.value or ())
        return (Field(value, self.report, self, key) for key, value in entries)

    def __bool__(self) -> bool:
        """It is neither absent, zero nor empty. For a pointer, ask `given`."""
        return bool(self.value)

    @property
    def given(self) -> bool:
        return self.value is not None

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    @property
    def number(self) -> int:
        return int(self.value) if isinstance(self.value, int | float) else 0

    @property
    def path(self) -> FieldPath:
        return () if self.parent is None else (*self.parent.path, self.key)

    @property
    def root(self) -> "Field":
        """The whole object."""
        return self if self.parent is None else self.parent.root

    def present(self, *names: str) -> list[str]:
        """Those of the fields that are given, in the order in which they are written."""
        return [name for name, value in (self.value or {}).items() if name in names and value is not None]

    def refuse(self, reason: Reason, complaint: str, hint: str | None = None) -> None:
        self.report.problems.append(Problem(reason, self.path, complaint, hint, kept(self.value)))

    def refuse_value(self, reason: Reason, clause: str, hint: str | None = None) -> None:
        """Words it as "is VALUE, {clause}"."""
        self.refuse(reason, f"is {shown(self.value)}, {clause}", hint)

    def refuse_quotes(self, clause: str) -> None:
        """For a number in quotes, in a field that takes either a number or a string of some other form."""
        complaint, hint = f"is {shown(self.value)}, {clause}", f"write {self.value}, without the quotes"
        problem = Problem(Reason.BAD_FORMAT, self.path, complaint, hint, self.value, wanted=("integer",), fix="unquote")
        self.report.problems.append(problem)

    def missing(self, clause: str = "", hint: str | None = None) -> None:
        state = "is empty" if self.given else "is missing"
        self.refuse(Reason.MISSING, f"{state}, and {clause}" if clause else state, hint)

    def conflict(self, clause: str, hint: str | None = "remove it") -> None:
        """Words it as "may not be set {clause}"."""
        self.refuse(Reason.CONFLICT, f"may not be set {clause}", hint)
