"""What a change does: the difference between a check of its base and a check of its result."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from gitops_check.check.changes.faults import findings_of
from gitops_check.check.changes.introduced import introduced, left_unverified
from gitops_check.check.changes.objects import object_changes
from gitops_check.check.changes.reach import also_reached
from gitops_check.check.changes.roots import Pair, paired
from gitops_check.check.finish.finish import reported, suppressed
from gitops_check.check.result import Comparison, ObjectChange, Result
from gitops_check.facts.change import Move


def compare(before: Sequence[Result], after: Sequence[Result]) -> Comparison:
    results: list[Result] = []
    added, removed, affected, unrendered = set[str](), set[str](), set[str](), set[str]()
    moves: list[Move] = []
    objects: dict[object, ObjectChange] = {}
    reached: dict[str | None, frozenset[str]] = {}
    existing, skipped, roots = 0, 0, {result.root for result in after}
    for pair in paired(before, after):
        change, result = pair.change, _with_new_findings(pair)
        # A root that has gone is reported only for what its going does.
        if result.root in roots or result.findings or result.suppressed:
            rendered = tuple(checked for checked in result.applications if not checked.rendered.skipped)
            results.append(replace(result, applications=rendered))
            skipped += len(result.applications) - len(rendered)
        if more := also_reached(change, result.findings):
            reached |= {root: reached.get(root, frozenset()) | more for root in (result.root, *pair.earlier_roots)}
        existing += len(set(pair.after.findings) - set(result.findings))
        added.update(id for id in change.added if not change.after[id].declaration.made_up)
        gone = (*change.removed, *change.removals.gone_for_good)
        removed.update(id for id in gone if not change.before[id].declaration.made_up)
        affected.update(set(change.edited) - change.removals.gone_for_good)
        unrendered.update(change.unrendered)
        moves += [move for id in (*change.removed, *change.edited) for move in change.moves_from(id)]
        # A root that was split is compared with each of its parts.
        objects |= {(found.root, found.cluster, found.resource): found for found in object_changes(change)}
    return Comparison(
        results=tuple(results),
        existing=existing,
        added=_sorted(added),
        removed=_sorted(removed),
        affected=_sorted(affected),
        moves=tuple(dict.fromkeys(moves)),
        objects=tuple(objects.values()),
        unrendered=_sorted(unrendered),
        skipped=skipped,
        also_reached=reached,
    )


def _sorted(ids: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(ids))


def _with_new_findings(pair: Pair) -> Result:
    new = pair.after
    brought = {*introduced(pair.before, new), *left_unverified(pair.change, new)}
    findings = [finding for finding in new.findings if finding in brought]
    more = findings_of(pair.change, new.doubt or pair.before.doubt)
    # Both sides together may decide what one side leaves unverified.
    decided = {finding.identity for finding in more}
    findings = [finding for finding in findings if finding.severity != "unverified" or finding.identity not in decided]
    # With a cluster, the check itself has met some of a change's faults.
    told = {(finding.rule, finding.other or finding.subject) for finding in findings}
    more = [finding for finding in more if (finding.rule, finding.other or finding.subject) not in told]
    findings += reported(more)
    failing = {finding.application for finding in findings if finding.severity == "error"}
    return replace(
        new,
        applications=tuple(
            replace(checked, verdict="fail") if checked.id in failing else checked for checked in new.applications
        ),
        findings=tuple(findings),
        suppressed=new.suppressed + suppressed(more),
    )
