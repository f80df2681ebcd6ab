"""Tells what a change to an Application brings from what it only keeps, so that it can be mended step by step."""

from collections.abc import Callable, Sequence

from gitops_check.argocd.application import Application
from gitops_check.base.findings import Finding, introduced
from gitops_check.check.result import Result
from gitops_check.manifests.shapes import dig
from gitops_check.rules import rendering


def still_new(
    findings: Sequence[Finding], old: Application, new: Application, check: Callable[[Application], Result]
) -> list[Finding]:
    before = check(old)
    brought = introduced(before.findings, findings)
    if brought and before.errors and not before.applications[0].renders:
        # The old project or destination kept its sources from being looked at. Their faults were there all along,
        # but a conflict is not: an Application that could not sync took nothing from anyone.
        spec = {**old.spec, "project": new.project, "destination": new.spec.get("destination")}
        before = check(Application({**old.body, "spec": spec}, old.namespace))
        hidden = [each for each in before.findings if not each.other and not each.rule.startswith(_GATE)]
        brought = introduced(hidden, brought)
    # A render stops at its first fault, so mending that may uncover the next, in a field that has not changed.
    stopped = {each.path[:3] if each.path[1:2] == ("sources",) else () for each in before.errors if _stops(each)}
    return [
        each
        for each in brought
        if not (
            _stops(each)
            and (each.path[:3] if each.path[1:2] == ("sources",) else ()) in stopped
            and _written(old, each) == _written(new, each)
        )
    ]


_GATE = ("project-", "destination-")


def _stops(finding: Finding) -> bool:
    return finding.rule in rendering.STOPPERS


def _written(application: Application, finding: Finding) -> object:
    return dig(application.body, *finding.path)
