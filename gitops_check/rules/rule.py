"""A rule's name and manual entry, and how it words a finding."""

from dataclasses import dataclass
from typing import Any

from gitops_check.base.failure import FieldPath, dotted
from gitops_check.base.findings import Finding, Severity


@dataclass(frozen=True)
class Doubt:
    """Something unknown that could well lift an error."""

    reason: str
    remedy: str


@dataclass(frozen=True)
class Rule:
    name: str
    severity: Severity
    summary: str
    explanation: str
    remedy: str
    # It protects other Applications, so by default the `ignore` annotation cannot switch it off.
    ownership: bool = False

    def finding(
        self,
        message: str,
        hint: str | None = None,
        *,
        path: FieldPath = (),
        severity: Severity | None = None,
        doubt: Doubt | None = None,
        **more: Any,
    ) -> Finding:
        if doubt:
            severity, message, hint = "unverified", f"{message}, but {doubt.reason}", doubt.remedy
            more["cause"] = doubt.reason
        return Finding(
            self.name, severity or self.severity, message, hint, field=dotted(path) or None, path=path, **more
        )


def listing(names: list[str], most: int = 3) -> str:
    """a, b, c and 4 more."""
    if len(names) > most:
        return f"{', '.join(names[:most])} and {len(names) - most} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
