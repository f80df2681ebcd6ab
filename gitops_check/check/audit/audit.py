"""An audit: the stored Applications, then the children that would be denied, then Argo CD's own errors."""

from collections.abc import Sequence
from dataclasses import replace

from gitops_check.check.audit.held_back import held_back
from gitops_check.check.finish.finish import About, Finisher, reported, suppressed
from gitops_check.check.result import Result
from gitops_check.check.stored import StoredChecker
from gitops_check.facts.checked import CheckedApplication
from gitops_check.facts.declaration import Declaration
from gitops_check.facts.rendered import RenderedApplication
from gitops_check.manifests.manifest import Manifest
from gitops_check.rules import stages
from gitops_check.state.applications import StoredApplication
from gitops_check.state.instance import Instance

_WORST_FIRST = ("fail", "unverified", "pass")


def audit(
    checker: StoredChecker,
    instance: Instance,
    ids: Sequence[str] | None,
    application_sets: Sequence[Manifest],
    not_before: float,
) -> Result:
    assert instance.stored
    chosen = instance.stored.all() if ids is None else list(filter(None, map(instance.stored.get, ids)))
    if ids is not None:
        checker.index(instance)
    result = _with_statuses(checker.audit(instance, chosen, not_before), chosen)
    return _joined(result, held_back(result, application_sets, checker))


def _with_statuses(result: Result, chosen: Sequence[StoredApplication]) -> Result:
    """An Application that is being deleted is not checked, so it is in the result only if it is stuck."""
    explained = {finding.application for finding in result.findings if finding.is_or_was_error}
    checked = {application.id: application for application in result.applications}
    finisher, additions = Finisher(result.context.config), []
    for stored in chosen:
        if stored.id in explained or (stored.id in checked and not stored.trouble):
            continue
        declaration = Declaration.of_stored(stored.application)
        faults = stages.STATUS.run(declaration.application, stored.trouble)
        findings = finisher.findings(faults, About.application(declaration))
        unchecked = RenderedApplication.not_attempted(declaration.application, result.context)
        failed = any(finding.severity == "error" for finding in reported(findings))
        entry = CheckedApplication(None, declaration, unchecked, "fail" if failed else "pass")
        entries = (entry,) if findings else ()
        additions.append(Result(None, result.context, entries, reported(findings), suppressed(findings)))
    return _joined(result, additions)


def _joined(result: Result, additions: Sequence[Result]) -> Result:
    """An Application that is in several keeps its first version, with the worst verdict, and each finding once."""
    applications = {checked.id: checked for checked in result.applications}
    findings, hushed = list(result.findings), list(result.suppressed)
    known = {(finding.kind, finding.identity, finding.severity) for finding in (*findings, *hushed)}
    for addition in additions:
        for checked in addition.applications:
            first = applications.get(checked.id, checked)
            verdict = min(first.verdict, checked.verdict, key=_WORST_FIRST.index)
            applications[checked.id] = replace(first, verdict=verdict)
        keys = {
            found: (found.kind, found.identity, found.severity) for found in addition.findings + addition.suppressed
        }
        findings += [finding for finding in addition.findings if keys[finding] not in known]
        hushed += [finding for finding in addition.suppressed if keys[finding] not in known]
        known.update(keys.values())
    return replace(
        result, applications=tuple(applications.values()), findings=tuple(findings), suppressed=tuple(hushed)
    )
