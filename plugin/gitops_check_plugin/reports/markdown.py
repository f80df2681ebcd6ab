"""For a pull request's comment or a job's summary."""

import re
from collections.abc import Iterator
from typing import TextIO

from gitops_check_plugin.cli.terminal import count, printable
from gitops_check_plugin.reports.report import Changes, Report, concerned, place

# GitHub refuses a comment of more than 65,536 characters.
_TABLE_CHARACTERS = 45_000
_LISTED = 40


def write(report: Report, out: TextIO) -> None:
    lines = [f"### gitops-check: {'failed' if report.failed else 'passed'}", "", report.summary]
    if report.findings:
        lines += ["", *_findings(report)]
    if report.changes:
        lines += ["", *_changes(report.changes)]
    roots = [root.name + (" (guessed)" if root.guessed else "") for root in report.roots]
    lines += ["", f"- Cluster: {_code(report.cluster or 'none')}"]
    lines += [f"- Roots: {_listed(roots)}"] if roots else []
    lines += [f"- Not checked, since no root leads there: {_listed(report.unreached)}"] if report.unreached else []
    lines += [f"- {_code(note)}" for note in report.notes]
    out.write("\n".join(lines) + "\n")


def _code(text: str) -> str:
    """Only in a code span is text safe from markup, and also from mentions, references and bare links."""
    if not (text := printable(text)):
        return ""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _listed(names: list[str]) -> str:
    return ", ".join(map(_code, names[:_LISTED])) + (f" and {len(names) - _LISTED} more" * (len(names) > _LISTED))


def _findings(report: Report) -> Iterator[str]:
    yield "| Severity | Rule | Application | Where | Cause | Fix |"
    yield "|---|---|---|---|---|---|"
    room = _TABLE_CHARACTERS
    for index, finding in enumerate(findings := report.distinct):
        where = place(report.repository_path(finding), finding.line) or finding.field or ""
        texts = (finding.rule, concerned(finding), where, finding.message, finding.hint or "")
        # A bar ends a cell even inside a code span.
        cells = (re.sub(r"(\\*)\|", r"\1\1\\|", _code(text)) for text in texts)
        row = f"| {finding.severity} | {' | '.join(cells)} |"
        if (room := room - len(row)) < 0:
            yield from ("", f"{count(len(findings) - index, 'more finding')} did not fit.")
            return
        yield row


def _changes(changes: Changes) -> Iterator[str]:
    yield from (f"#### Since {_code(changes.base)}", "")
    yield from (f"- {title.capitalize()}: {_listed(names)}" for title, names in changes.lists.items() if names)
    if moves := [f"{move.resource} from {move.before} to {move.after}" for move in changes.moved]:
        yield f"- Changes owner: {_listed(moves)}"
    if not moves and not any(changes.lists.values()):
        yield "- No Application changes."
    if changes.existing:
        yield f"- Not shown: {count(changes.existing, 'finding')} that the base has too."
