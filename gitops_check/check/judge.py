"""Applies the rules that concern one Application alone."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from gitops_check.argocd.resources import Resource
from gitops_check.base.failure import Failure, dotted
from gitops_check.base.findings import Finding
from gitops_check.check import helm_values
from gitops_check.check.graph import Node
from gitops_check.check.origins import Origin, Place, placed, quoting, shown
from gitops_check.check.policy import apply_policy, check_ignore_annotation
from gitops_check.check.trace import trace
from gitops_check.check.world import Holding, World
from gitops_check.manifests.shapes import dig
from gitops_check.render.result import Rendered
from gitops_check.rules import labels, objects, projects, rendering, spec


def judge(node: Node, world: World, gate: list[Finding]) -> list[Finding]:
    """An Application that Argo CD would not get as far as rendering loses its holding: no follow-on errors."""
    application, holding = node.application, node.holding
    assert holding
    findings = [*node.findings, *_spec(node), *check_ignore_annotation(application), *gate]
    findings += labels.check_instance_name(application.instance_name(world.instance.namespace), world.instance.settings)
    if node.declared and not node.parents:
        findings += _own_labels(node)
    findings = list(apply_policy(findings, application, world.config))
    stoppers = {each.identity for each in (*gate, *node.spec_findings)}
    if any(each.severity == "error" and each.identity in stoppers for each in findings):
        node.holding = replace(holding, renders=None, resources=())
    elif holding.renders is not None:
        findings += apply_policy(_rendered(node, holding, world), application, world.config)
    elif not any(each.severity == "unverified" for each in findings):
        findings.append(rendering.not_fetched())
    return findings


def _spec(node: Node) -> Iterator[Finding]:
    for finding in node.spec_findings:
        if (
            finding.hint == spec.QUOTE_IT
            and (place := node.origin.place(finding.path))
            and (edit := quoting(place.spot))
        ):
            finding = placed(replace(finding, hint=f"write {edit.new}"), place, edit)
        yield finding


def _own_labels(node: Node) -> Iterator[Finding]:
    for bad in labels.check_labels(node.origin.manifest, node.application.key, set()):
        finding = replace(bad.finding, field=dotted(bad.path[:-1]), path=bad.path)
        place = node.origin.place(bad.path)
        yield helm_values.mended(finding, place, bad.value) if place else finding


def _rendered(node: Node, holding: Holding, world: World) -> Iterator[Finding]:
    renders = holding.renders or ()
    # One missing repository or value file may fail several sources.
    failures = {str(each.failure): each for each in reversed(renders) if each.failure}
    for rendered in renders:
        yield from (_failed(node, rendered, each, warning=True) for each in rendered.notes)
        if rendered.failure and failures[str(rendered.failure)] is rendered:
            yield _failed(node, rendered, rendered.failure)
        if rendered.failure and not rendered.failure.certain:
            yield from _suspect_values(node, rendered)
    found = list(objects.check_objects(holding.resources))
    if project := world.instance.project(node.application.project):
        yield from projects.check_created_namespace(node.application, project, holding.by_key)
        found += projects.check_resources(holding.resources, project, holding.cluster, world.global_doubt(project))
    yield from (at_resource(finding, resource, holding) for finding, resource in found)
    yield from _one_per_cause(_labels(node, holding, world))


def _failed(node: Node, rendered: Rendered, failure: Failure, *, warning: bool = False) -> Finding:
    path = rendered.source.place(*failure.field)
    finding = rendering.failed(failure, path, dig(node.application.body, *path), warning=warning)
    if failure.file and rendered.tree and rendered.tree.local:
        return placed(finding, Place(shown(rendered.tree, failure.file), failure.line))
    return finding


def _suspect_values(node: Node, rendered: Rendered) -> Iterator[Finding]:
    for literal in helm_values.literals(rendered):
        text = literal.spot.text if literal.spot else str(literal.value).lower()
        own = (
            not literal.file
            or literal.file.tree.local
            or literal.file.tree is not rendered.tree
            or not rendered.source.chart
        )
        if own and (finding := labels.suspect_value(literal.path, literal.value, text or "")):
            yield helm_values.point_at(finding, literal, node.origin)


def at_resource(finding: Finding, resource: Resource, holding: Holding) -> Finding:
    """At the object's own line if it is written out in a file of the user's, or else at its source."""
    assert holding.renders
    rendered = holding.renders[resource.source]
    if finding.path:
        return finding
    finding = replace(finding, field=dotted(rendered.source.field), path=rendered.source.field)
    if not resource.manifest.line or finding.other:
        return finding
    return placed(finding, Origin(resource.manifest, rendered=rendered).own_place(("kind",)))


def _labels(node: Node, holding: Holding, world: World) -> Iterator[tuple[Finding, object]]:
    tracked = labels.tracked_maps(world.instance.settings)
    for resource in holding.resources:
        rendered = (holding.renders or ())[resource.source]
        applied = resource.fate not in ("skipped", "dropped") and holding.by_key.get(resource.key, resource) is resource
        late = resource.fate == "delete hook"
        for bad in labels.check_labels(resource.manifest, resource.key, tracked, applied=applied, at_deletion=late):
            field = rendered.source.field
            bad = bad._replace(finding=replace(bad.finding, field=dotted(field), path=field))
            finding = trace(bad, resource.manifest, rendered, node.origin).finding
            yield finding, (bad.path[-1], repr(bad.value))


def _one_per_cause(findings: Iterable[tuple[Finding, object]]) -> Iterator[Finding]:
    """One value often reaches many objects."""
    groups: dict[object, list[Finding]] = {}
    for finding, value in findings:
        cause = (finding.rule, finding.severity, finding.file, finding.line, finding.column, finding.hint, value)
        groups.setdefault(cause, []).append(finding)
    for first, *others in groups.values():
        more = f" (and in {len(others)} more place{'s' * (len(others) > 1)})" if others else ""
        yield replace(first, message=first.message + more, more_subjects=tuple(each.subject for each in others))
