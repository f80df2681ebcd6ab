"""Words the engine's answer as the API server's response."""

from dataclasses import dataclass

from gitops_check.argocd.application import Application
from gitops_check.base.findings import Finding
from gitops_check.check.result import Answer

# Argo CD shows a denial in its sync's message, which people read in one line.
_MOST_REASONS = 10


@dataclass(frozen=True)
class Decision:
    """The response to a review, and what is logged and counted of it."""

    allowed: bool
    message: str = ""
    warnings: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    # admitted, unverified, denied, would-deny (in warn mode) or skipped.
    outcome: str = "skipped"


def decide(application: Application, answer: Answer, *, enforced: bool) -> Decision:
    refusals = answer.refusals
    warnings = [_line(finding) for finding in answer.findings if finding not in refusals]
    warnings += [f"already so before this change: {_line(finding)}" for finding in answer.kept]
    reasons = [_line(finding) for finding in refusals[:_MOST_REASONS]]
    if rest := sorted({finding.rule for finding in refusals[_MOST_REASONS:]}):
        reasons.append(f"and {len(refusals) - _MOST_REASONS} more: {', '.join(rest)}")
    message = ""
    if not refusals:
        outcome = "unverified" if any(finding.severity == "unverified" for finding in answer.findings) else "admitted"
    elif enforced:
        gap = " " if len(reasons) == 1 else "\n- "
        outcome, message = "denied", f"Application {application.id}:{gap}{gap.join(reasons)}"
    else:
        outcome, warnings = "would-deny", [*(f"would deny: {reason}" for reason in reasons), *warnings]
    warned = tuple(f"gitops-check: {application.name}: {warning}" for warning in warnings)
    return Decision(outcome != "denied", message, warned, (*answer.findings, *answer.kept), outcome)


def _line(finding: Finding) -> str:
    label = "unverified " if finding.severity == "unverified" else ""
    field = f"{finding.field}: " if finding.field and finding.field not in finding.message else ""
    return f"{label}[{finding.rule}] {field}{finding.message}" + (f"; {finding.hint}" if finding.hint else "")
