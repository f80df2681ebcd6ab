"""What a check reports."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning", "unverified"]


@dataclass(frozen=True)
class Edit:
    """Mends a finding by replacing `old`, which starts at the finding's file, line and column, with `new`."""

    old: str
    new: str


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    message: str
    hint: str | None = None
    root: str | None = None
    # namespace/name
    application: str | None = None
    field: str | None = None
    # A path on the user's disk, relative to the current folder where it can be. Lines and columns start at 1.
    file: str | None = None
    line: int | None = None
    column: int | None = None
    # The object and the offending value. With rule and application it identifies a finding whatever its wording.
    subject: str = ""
    # Unverified findings with one cause are merged into one, which lists their Applications.
    cause: str | None = None
    applications: tuple[str, ...] = ()
    edit: Edit | None = None

    @property
    def identity(self) -> tuple[str, str | None, str]:
        return (self.rule, self.application, self.subject)
