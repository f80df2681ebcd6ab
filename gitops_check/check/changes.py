"""What a change does: the difference between a check of its base and a check of its result."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from gitops_check.base.findings import Finding, Severity, introduced
from gitops_check.check.config import Config
from gitops_check.check.origins import placed
from gitops_check.check.policy import apply_policy
from gitops_check.check.result import Checked, Result
from gitops_check.manifests.manifest import ResourceKey
from gitops_check.render.result import Rendered
from gitops_check.rules import ownership, umbrellas


@dataclass(frozen=True)
class Move:
    """A resource that changes owner. The owners are namespace/name."""

    resource: ResourceKey
    cluster: str
    old: str
    new: str


@dataclass(frozen=True)
class Changes:
    # Those that the change introduces, with the ones that only a comparison can show.
    findings: tuple[Finding, ...]
    added: tuple[str, ...]
    removed: tuple[str, ...]
    affected: tuple[str, ...]
    moves: tuple[Move, ...]


def compare(before: Result, after: Result, config: Config | None = None) -> Changes:
    old = {each.id: each for each in before.applications}
    new = {each.id: each for each in after.applications}
    owners = {(each.cluster, key): each.id for each in after.applications for key in each.resources}
    moves = [
        Move(key, each.cluster, each.id, owners[each.cluster, key])
        for each in before.applications
        for key in each.resources
        if (each.cluster, key) in owners and (each.id not in new or _let_go(new[each.id], each.cluster, key))
    ]
    removed = [id for id, each in old.items() if id not in new and _really_gone(each, new)]
    findings = introduced(before.findings, after.findings)
    told = {(each.rule, each.other or each.subject) for each in findings}
    for finding, blamed in _departures(old, new, removed, moves):
        if (finding.rule, finding.other or finding.subject) not in told:
            finding = placed(replace(finding, root=blamed.root, application=blamed.id), blamed.place)
            findings += apply_policy([finding], blamed.application, config or Config())
    return Changes(
        tuple(findings),
        tuple(id for id in new if id not in old),
        tuple(removed),
        tuple(id for id in new if id in old and _state(old[id]) != _state(new[id])),
        tuple(moves),
    )


def _let_go(checked: Checked, cluster: str, key: ResourceKey) -> bool:
    return checked.complete and (checked.cluster != cluster or key not in checked.resources)


def _really_gone(checked: Checked, new: dict[str, Checked]) -> bool:
    """A child also vanishes from a check when its parent stops rendering."""
    return all(new[each].complete for each in checked.parents if each in new)


def _departures(
    old: dict[str, Checked], new: dict[str, Checked], removed: list[str], moves: list[Move]
) -> Iterator[tuple[Finding, Checked]]:
    for id, was in old.items():
        application, now = was.application, new.get(id)
        if not application.cascades:
            continue
        mine = [each for each in moves if each.old == id]
        if id in was.parents and (id in removed or (now and now.complete and not now.parents)):
            heir = now or next((each for each in new.values() if each.id not in old and each.id in each.parents), None)
            severity: Severity = "error" if application.prunes or heir is not now else "warning"
            yield umbrellas.self_prune(application, severity), heir or was
        elif id in removed and (doomed := [each for each in mine if each.resource not in was.kept]):
            yield ownership.cascade([each.resource for each in doomed], application), new[doomed[0].new]


def _state(checked: Checked) -> object:
    return checked.application.spec, checked.resources, [_inputs(each) for each in checked.renders]


def _inputs(rendered: Rendered) -> object:
    files = [(rendered.tree, path) for path in rendered.reads] + [
        (each.tree, each.path) for each in rendered.value_files
    ]
    return str(rendered.failure), {(path, tree.entries.get(path)) for tree, path in files if tree}
