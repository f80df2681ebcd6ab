"""Checks every root of the files."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from gitops_check.base import limits
from gitops_check.check.result import Result
from gitops_check_plugin.arguments import Options
from gitops_check_plugin.errors import CannotRun
from gitops_check_plugin.roots.entries import Plan, Planned
from gitops_check_plugin.roots.planning import plan
from gitops_check_plugin.workspace import Workspace


@dataclass(frozen=True)
class Run:
    plan: Plan
    # One for each of the plan's roots.
    results: Sequence[Result]

    @property
    def empty(self) -> bool:
        return not any(each.applications or each.application_sets or each.findings for each in self.results)


def read_stdin(options: Options) -> bytes:
    return sys.stdin.buffer.read(limits.FILE_BYTES + 1) if "-" in options.paths else b""


def check_files(workspace: Workspace, stdin: bytes, *, earlier: bool = False) -> Run:
    found = plan(workspace, stdin, earlier=earlier)
    return Run(found, [_check(workspace, each) for each in found.roots])


def nothing_found(options: Options) -> CannotRun:
    where = ", ".join("standard input" if path == "-" else path for path in options.paths) or "this folder"
    return CannotRun(f"no Application or ApplicationSet was found in {where}")


def _check(workspace: Workspace, planned: Planned) -> Result:
    result = workspace.check(planned.root)
    lacking = {each.application for each in result.findings if each.rule == "project-missing"}
    projects = {each.application.project for each in result.applications if each.id in lacking}
    # With a cluster it is known which of them were applied.
    if not workspace.instance.fleet and (elsewhere := projects.intersection(planned.projects_beside)):
        return workspace.check(planned.root, sorted(elsewhere))
    return result
