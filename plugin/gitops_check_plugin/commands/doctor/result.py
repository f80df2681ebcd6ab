"""What `doctor` reports."""

from dataclasses import dataclass
from enum import StrEnum


class Status(StrEnum):
    """The word that starts a line. Only FAIL changes the exit status."""

    OK = "ok"
    SKIP = "skip"
    WARN = "warn"
    FAIL = "FAIL"


@dataclass(frozen=True)
class Result:
    """One line: what was found and, if it is a fault, what to do."""

    status: Status
    text: str
