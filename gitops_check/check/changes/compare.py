"""What a change does: the difference between a check of its base and a check of its result."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from gitops_check.base.findings import Finding
from gitops_check.check.changes.introduced import introduced
from gitops_check.check.changes.roots import ids_in, paired
from gitops_check.check.finish.finish import About, Finisher, reported, suppressed
from gitops_check.check.result import Comparison, ObjectChange, Result
from gitops_check.facts.change import Change, Move
from gitops_check.facts.checked import CheckedApplication
from gitops_check.render.result import Rendered
from gitops_check.rules import stages


def compare(before: Sequence[Result], after: Sequence[Result]) -> Comparison:
    results: list[Result] = []
    added, removed, affected, unrendered = set[str](), set[str](), set[str](), set[str]()
    moves: list[Move] = []
    objects: list[ObjectChange] = []
    existing, roots, remaining = 0, {result.root for result in after}, ids_in(after)
    for old, new in paired(before, after):
        change = Change(_by_id(old), _by_id(new), new.context)
        if new.root in roots:
            results.append(_with_new_findings(old, new, change))
            existing += len(set(new.findings) - set(results[-1].findings))
        # Where roots were regrouped, an Application may only have gone to another one.
        gone = [id for id in change.removed if change.before[id].root == new.root or id not in remaining]
        edited = [id for id in change.after if id in change.before and _differs(change.before[id], change.after[id])]
        added.update(change.added)
        removed.update(gone)
        affected.update(edited)
        moves += [move for id in change.before for move in change.moves_from(id)]
        for id in (*change.added, *gone, *edited):
            sides = change.before.get(id), change.after.get(id)
            if all(side is None or side.complete for side in sides):
                objects += _object_changes(*sides)
            else:
                unrendered.add(id)
    return Comparison(
        results=tuple(results),
        existing=existing,
        added=_sorted(added),
        removed=_sorted(removed),
        affected=_sorted(affected),
        moves=tuple(dict.fromkeys(moves)),
        objects=tuple(objects),
        unrendered=_sorted(unrendered),
    )


def _by_id(result: Result) -> dict[str, CheckedApplication]:
    return {checked.id: checked for checked in result.applications}


def _sorted(ids: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(ids))


def _with_new_findings(old: Result, new: Result, change: Change) -> Result:
    findings = introduced(old, new)
    # With a cluster, the check has met some of these already.
    told = {(finding.rule, finding.other or finding.subject) for finding in findings}
    more = [found for found in _findings_of(change) if (found.rule, found.other or found.subject) not in told]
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


def _findings_of(change: Change) -> Iterator[Finding]:
    """Those that only a comparison can show."""
    for fault in stages.CHANGE.run(change):
        assert fault.application
        checked = change.after.get(fault.application) or change.before[fault.application]
        finisher = Finisher(change.context.config, checked.root)
        yield from finisher.findings([fault], About.application(checked.declaration, checked.renders))


def _differs(old: CheckedApplication, new: CheckedApplication) -> bool:
    if (old.application.spec, old.resources) != (new.application.spec, new.resources):
        return True
    return list(map(_inputs, old.renders)) != list(map(_inputs, new.renders))


def _inputs(rendered: Rendered) -> object:
    files = [(rendered.tree, path) for path in rendered.reads]
    files += [(file.tree, file.path) for file in rendered.value_files]
    failure = rendered.failure and (rendered.failure.reason, rendered.failure.facts)
    return failure, {(path, tree.entries.get(path)) for tree, path in files if tree}


def _object_changes(old: CheckedApplication | None, new: CheckedApplication | None) -> Iterator[ObjectChange]:
    checked = new or old
    assert checked
    before, after = (
        {(side.cluster, key): side.rendered.by_key[key].manifest for key in side.resources} if side else {}
        for side in (old, new)
    )
    deletes = new.application.prunes if new else checked.application.cascades
    for cluster, key in before | after:
        was, now = before.get((cluster, key)), after.get((cluster, key))
        if not was:
            yield ObjectChange("created", key, cluster, checked.root, checked.id, was, now)
        elif not now:
            yield ObjectChange("deleted" if deletes else "orphaned", key, cluster, checked.root, checked.id, was, now)
        elif was.digest != now.digest:
            yield ObjectChange("modified", key, cluster, checked.root, checked.id, was, now)
