"""A rule's name and its entry in the manual."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from gitops_check.base.findings import Severity
from gitops_check.rules.fault import Details, Fault


@dataclass(frozen=True)
class Rule:
    """What `explain` and docs/rules.md say of a fault. The functions beside it decide when it is reported."""

    name: str
    severity: Severity
    summary: str
    explanation: str
    remedy: str
    # It protects other Applications, so by default the `ignore` annotation cannot switch it off.
    ownership: bool = False

    @property
    def example(self) -> str:
        """As a diff from files that have the fault to files that do not. tests/check/test_examples.py runs both."""
        return (Path(__file__).with_name("examples") / f"{self.name}.diff").read_text(encoding="utf-8")

    def fault(
        self, message: str, hint: str | None = None, severity: Severity | None = None, **details: Unpack[Details]
    ) -> Fault:
        """`severity` is for a milder case than the rule's usual one."""
        return Fault(self.name, severity or self.severity, message, hint, **details)
