"""Makes one finding of those that have one cause."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace

from gitops_check.base.findings import Finding
from gitops_check.rules.fault import Fault, InObject


def merge_in_application(located: Iterable[tuple[Fault, Finding]]) -> Iterator[Finding]:
    """One value in a chart or an overlay often reaches many objects."""
    groups: dict[object, list[Finding]] = {}
    for index, (fault, finding) in enumerate(located):
        cause: object = index
        if isinstance(fault.blame, InObject) and fault.blame.path:
            value = json.dumps(fault.wrong_value.value, default=str) if fault.wrong_value else None
            place = (finding.file, finding.line, finding.column)
            cause = (finding.rule, finding.severity, finding.reason, place, fault.blame.path[-1], value)
        groups.setdefault(cause, []).append(finding)
    for first, *others in groups.values():
        if others:
            more = f" (and in {len(others)} more place{'s' * (len(others) > 1)})"
            subjects = (subject for other in others for subject in (other.subject, *other.more_subjects))
            first = replace(first, message=first.message + more, more_subjects=(*first.more_subjects, *subjects))
        yield first


def merge_unverified(findings: Iterable[Finding]) -> list[Finding]:
    """Unverified findings with one cause become one, which counts and lists their Applications."""
    groups: dict[object, list[Finding]] = {}
    for index, finding in enumerate(findings):
        by_cause = finding.severity == "unverified" and finding.cause
        groups.setdefault((finding.rule, finding.reason) if by_cause else index, []).append(finding)
    return [_merged(group) if len(group) > 1 else group[0] for group in groups.values()]


def _merged(group: list[Finding]) -> Finding:
    first = _with_every_item(group)
    affected = {(finding.root, finding.application): finding.application for finding in group if finding.application}
    if len(affected) == 1:
        return first
    kind = first.kind if all(finding.kind == first.kind for finding in group) else "Application"
    counted = f"{len(affected)} {kind}s" if affected else f"{len(group)} places"
    example = f"{first.application}: {first.message}" if first.application else first.message
    # Where the first message is no more than the cause, an example would only repeat it.
    return replace(
        first,
        message=f"{counted} unverified: {first.cause}"
        + ("" if first.message == first.cause else f". First, {example}"),
        application=None,
        applications=tuple(dict.fromkeys(affected.values())),
        root=first.root if all(finding.root == first.root for finding in group) else None,
        subject=first.reason,
        more_subjects=(),
    )


def _with_every_item(group: list[Finding]) -> Finding:
    """A list in the configuration is taken to be whole, so pasting only the first name would fail the others."""
    first = group[0]
    if not (first.paste and first.hint):
        return first
    items = sorted({item for finding in group if finding.paste for item in finding.paste.items})
    paste = replace(first.paste, items=tuple(items))
    return replace(first, hint=first.hint.removesuffix(str(first.paste)) + str(paste), paste=paste)
