"""Narrows a run to what is new since --base."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from gitops_check.check.changes import compare
from gitops_check.check.config import Config
from gitops_check.check.result import Result
from gitops_check_plugin.reports.report import Changes, Move
from gitops_check_plugin.workspace.run import Run

Roots = Mapping[str | None, Result]


def since(ref: str, before: Run, after: Run, config: Config) -> tuple[list[Result], Changes]:
    """Each root's result with only its new findings, and what the change does."""
    old, new = _by_name(before), _by_name(after)
    results, changes, unpaired = [], Changes(ref), set(old)
    for name, result in new.items():
        earlier = _counterparts(name, old, new)
        unpaired -= set(earlier)
        compared = compare(_joined([old[each] for each in earlier], result), result, config)
        failing = {each.application for each in compared.findings if each.severity == "error"}
        applications = (replace(each, verdict="fail") if each.id in failing else each for each in result.applications)
        results.append(replace(result, applications=tuple(applications), findings=compared.findings))
        changes.existing += len(set(result.findings) - set(compared.findings))
        changes.added += compared.added
        changes.affected += compared.affected
        # Where roots were regrouped, an Application may only have gone to another.
        changes.removed += set(compared.removed) - (set() if earlier == [name] else _ids(new.values()))
        changes.moved += [Move(str(each.resource), each.old, each.new) for each in compared.moves]
    changes.removed += _ids(old[each] for each in unpaired)
    for names in changes.lists.values():
        names[:] = sorted(set(names))
    changes.moved = list(dict.fromkeys(changes.moved))
    return results, changes


def _by_name(run: Run) -> Roots:
    return {planned.root.name: result for planned, result in zip(run.plan.roots, run.results, strict=True)}


def _ids(results: Iterable[Result | None]) -> set[str]:
    return {each.id for result in results if result for each in result.applications}


def _counterparts(name: str | None, old: Roots, new: Roots) -> list[str | None]:
    """Its namesake, and those that it took Applications from: adding a file can rename or regroup found roots."""
    ids = _ids([new[name]])
    sole_heir = len(new.keys() - old.keys()) == 1 and name not in old
    return [
        each
        for each in old
        if each == name or (sole_heir and each not in new) or (_ids([old[each]]) - _ids([new.get(each)])) & ids
    ]


def _joined(results: list[Result], like: Result) -> Result:
    applications = tuple(each for result in results for each in result.applications)
    return replace(like, applications=applications, findings=tuple(each for one in results for each in one.findings))
