"""Follows parents and ApplicationSets to the children that the webhook would deny.

A denied child is never stored, and a denied update leaves the sound version in place. So the cluster's Applications
can all pass while a team's change goes nowhere.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gitops_check.argocd.application import GROUP
from gitops_check.base.findings import Finding
from gitops_check.check.admission.parents import after_parents_sync
from gitops_check.check.files.application_sets import expand_set
from gitops_check.check.files.pending_rows import pending_rows
from gitops_check.check.finish.finish import Finisher, refusals, reported, suppressed
from gitops_check.check.render import ApplicationRenderer
from gitops_check.check.result import Result
from gitops_check.check.stored import StoredChecker, is_pending
from gitops_check.facts.checked import CheckedApplication
from gitops_check.facts.context import Context
from gitops_check.facts.declaration import Declaration, Origin
from gitops_check.manifests.manifest import Manifest


def held_back(audited: Result, application_sets: Sequence[Manifest], checker: StoredChecker) -> list[Result]:
    """`application_sets` are the stored ones. Those that the audited Applications render are followed too."""
    context, results = audited.context, list[Result]()
    for parent in audited.applications:
        if parent.cluster in context.home:
            results += _of_parent(parent, context, checker)
    for application_set in application_sets:
        results += _of_set(application_set, application_set.namespace, context, checker)
    return results


def _of_parent(parent: CheckedApplication, context: Context, checker: StoredChecker) -> Iterator[Result]:
    children = [
        Declaration(child, Origin(Manifest(child.body)), standalone=False, parents=[parent.id])
        for child in parent.rendered.children.values()
        if is_pending(child, context.instance)
    ]
    sets = {
        key: resource.manifest
        for key, resource in parent.rendered.by_key.items()
        if key[:2] == (GROUP, "ApplicationSet") and resource.fate != "skipped"
    }
    if children or sets:
        # The same sync may bring a child's project or cluster.
        context = after_parents_sync(parent.id, ApplicationRenderer(checker.renderer, context))
    if children:
        yield _denied(checker.check(children, context), f"its parent {parent.id}")
    for key, manifest in sets.items():
        yield from _of_set(manifest, key.namespace, context, checker)


def _of_set(manifest: Manifest, namespace: str, context: Context, checker: StoredChecker) -> Iterator[Result]:
    if namespace != context.instance.namespace and not context.watches(namespace):
        return
    expanded = expand_set(Origin(manifest), namespace, None, ApplicationRenderer(checker.renderer, context))
    # A generator that cannot be run here leaves nothing unchecked: what it has generated is in the cluster.
    own = Finisher(context.config).findings([fault for fault in expanded.faults if fault.certain], expanded.about)
    yield Result(None, context, (), reported(own), suppressed(own))
    if pending := pending_rows(expanded, context.instance):
        yield _denied(checker.check(pending, context), f"ApplicationSet {expanded.id}")


def _denied(result: Result, sender: str) -> Result:
    """Only the Applications that are denied, or that would be but for the user's settings."""
    grounds = [*refusals(result.findings, result.context.config), *result.suppressed]
    ids = {finding.application for finding in grounds if not finding.suppression or finding.is_lowered_error}

    def marked(findings: Sequence[Finding]) -> tuple[Finding, ...]:
        note = f" (in the version that {sender} has yet to apply)"
        return tuple(replace(found, message=found.message + note) for found in findings if found.application in ids)

    applications = tuple(checked for checked in result.applications if checked.id in ids)
    return Result(None, result.context, applications, marked(result.findings), marked(result.suppressed))
