"""Checks every root of the files."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gitops_check.base import limits
from gitops_check.base.findings import Finding
from gitops_check.check.origins import placed
from gitops_check.check.result import Checked, Result
from gitops_check.rules.projects import PROJECT_MISSING
from gitops_check.rules.rule import Doubt
from gitops_check.state.instance import Instance
from gitops_check_plugin.cli.arguments import Options
from gitops_check_plugin.cli.errors import CannotRun
from gitops_check_plugin.roots.entries import Plan, Planned
from gitops_check_plugin.roots.match_cluster import foreign
from gitops_check_plugin.roots.planning import plan
from gitops_check_plugin.workspace.workspace import Workspace

_ELSEWHERE = Doubt(
    "projects seem to be applied apart from this root",
    "list the project under projects: in .gitops-check.yaml, add its file to the root's paths, or use --snapshot",
)


@dataclass(frozen=True)
class Run:
    plan: Plan
    # One for each of the plan's roots.
    results: Sequence[Result]
    # The roots that were checked without the cluster, because it is another root's.
    foreign: Sequence[str] = ()

    @property
    def empty(self) -> bool:
        return not any(each.applications or each.application_sets or each.findings for each in self.results)


def read_stdin(options: Options) -> bytes:
    return sys.stdin.buffer.read(limits.FILE_BYTES + 1) if "-" in options.paths else b""


def check_files(workspace: Workspace, stdin: bytes, *, earlier: bool = False) -> Run:
    found = plan(workspace, stdin, earlier=earlier)
    results = [_check(workspace, each) for each in found.roots]
    if not found.alternatives or not workspace.instance.fleet:
        return Run(found, results)
    elsewhere = foreign(results, workspace.instance.fleet)
    alone = workspace.knowing(Instance(workspace.options.argocd_namespace or ""))
    for index in elsewhere:
        results[index] = _check(alone, found.roots[index])
    return Run(found, results, [found.roots[index].root.name or "" for index in elsewhere])


def nothing_found(options: Options) -> CannotRun:
    where = ", ".join("standard input" if path == "-" else path for path in options.paths) or "this folder"
    advice = "" if options.paths else "; name their files, or list the roots in .gitops-check.yaml"
    return CannotRun(f"no Application or ApplicationSet was found in {where}{advice}")


def _check(workspace: Workspace, planned: Planned) -> Result:
    result = workspace.check(planned.root)
    # With a cluster it is known which projects were applied.
    if workspace.instance.fleet:
        return result
    if lenders := [planned.lendable[name] for name in sorted(_lacking(result)) if name in planned.lendable]:
        workspace = workspace.knowing(
            workspace.instance.overlaid({key: each for one in lenders for key, each in one.objects.items()})
        )
        result = workspace.check(planned.root)
    if not (elsewhere := _lacking(result).intersection(planned.projects_beside)):
        return result
    result = workspace.check(planned.root, sorted(elsewhere))
    assumed = {each.id: each for each in result.applications if each.application.project in elsewhere}
    applications = (
        replace(each, verdict="unverified") if each.id in assumed and each.verdict == "pass" else each
        for each in result.applications
    )
    return replace(
        result, applications=tuple(applications), findings=(*result.findings, *map(_assumed, assumed.values()))
    )


def _lacking(result: Result) -> set[str]:
    ids = {each.application for each in result.findings if each.rule == "project-missing"}
    return {each.application.project for each in result.applications if each.id in ids}


def _assumed(checked: Checked) -> Finding:
    project = checked.application.project
    finding = PROJECT_MISSING.finding(
        f'this root does not declare project "{project}"', doubt=_ELSEWHERE, subject=project
    )
    return placed(replace(finding, root=checked.root, application=checked.id), checked.place)
