"""For a person at a terminal."""

import functools
from collections.abc import Callable, Iterator
from typing import TextIO

from gitops_check.base.findings import Finding
from gitops_check_plugin.cli.terminal import COLOURS, Painter, count
from gitops_check_plugin.reports.excerpt import excerpt, lines_of
from gitops_check_plugin.reports.report import Changes, Report, RootEntry, concerned, place, some

# Longer lists are cut; JSON has them whole.
_LISTED = 8


def write(report: Report, out: TextIO) -> None:
    paint = Painter(out)
    blocks = [[paint(line, "dim") for line in _context(report)]]
    # The worst come last, where they stay on the screen.
    roots = report.distinct
    findings = sorted(roots, key=lambda each: ("unverified", "warning", "error").index(each.severity))
    read = functools.lru_cache(maxsize=8)(lines_of)
    blocks += [list(_finding(each, roots[each] if len(report.roots) > 1 else [], paint, read)) for each in findings]
    if report.changes:
        blocks.append([paint(line) for line in _changes(report.changes)])
    closing = [paint(report.summary, "red" if report.failed else "bold")]
    if fixable := sum(finding.edit is not None for finding in findings):
        closing.append(f"--fix mends {count(fixable, 'finding')}; --diff shows how.")
    out.write("\n\n".join("\n".join(block) for block in (*blocks, closing)) + "\n")


def _context(report: Report) -> Iterator[str]:
    yield f"cluster: {report.cluster or 'none, so the files are all that is known'}"
    yield from (f"root: {_root(root)}" for root in report.roots)
    if report.unreached:
        yield f"not checked, since no root leads there: {some(report.unreached)}"
    for each in report.revisions[:_LISTED]:
        commit = f" ({each.revision[:12]})" if each.revision and each.revision[:7] not in each.title else ""
        yield f"read: {each.repository} from {each.title}{f', as branch {each.branch}' if each.branch else commit}"
    if len(report.revisions) > _LISTED:
        yield f"read: {len(report.revisions) - _LISTED} more, which -o json lists"
    yield from (f"note: {note}" for note in report.notes)


def _root(root: RootEntry) -> str:
    files = [*root.paths, *root.values]
    details = [some(files)] if files and ", ".join(files) != root.name else []
    details += ["only a guess, so it gives no errors"] if root.guessed else []
    return f"{root.name} ({'; '.join(details)})" if details else root.name


def _finding(finding: Finding, roots: list[str], paint: Painter, read: Callable[[str], list[str]]) -> Iterator[str]:
    colour = COLOURS[finding.severity]
    yield f"{paint(f'{finding.severity}[{finding.rule}]', colour)} {paint(finding.message, 'bold')}"
    root = f"in {some(roots)}" if roots else ""
    where = (place(finding.file, finding.line), concerned(finding), finding.field, root)
    if any(where):
        # A CI runner would take a line that starts with a name such as ::x for a command.
        yield "  at " + paint("  ".join(filter(None, where)))
    if finding.file and finding.line and finding.severity != "unverified":
        lines = excerpt(read(finding.file), finding.line)
        for number, text in lines:
            chosen = number == finding.line
            row = f"{'>' if chosen else ' '} {number:{len(str(lines[-1][0]))}} | {text}".rstrip()
            yield "  " + paint(row, colour if chosen else "dim")
    if finding.hint:
        yield f"  {paint('fix:', 'green')} {paint(finding.hint)}"


def _changes(changes: Changes) -> Iterator[str]:
    quiet = not any(changes.lists.values()) and not changes.moved
    yield f"Since {changes.base}:{' no Application changes.' if quiet else ''}"
    yield from (f"  {title}: {', '.join(names)}" for title, names in changes.lists.items() if names)
    yield from (f"  changes owner: {move.resource} from {move.before} to {move.after}" for move in changes.moved)
    if changes.existing:
        yield f"  not shown: {count(changes.existing, 'finding')} that {changes.base} has too"
