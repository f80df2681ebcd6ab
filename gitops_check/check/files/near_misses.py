"""A guessed root's errors are unverified, as the guess may be to blame. But no guess explains a typing mistake."""

import posixpath
from dataclasses import replace

from gitops_check.base.slips import one_slip_from
from gitops_check.facts.context import Context
from gitops_check.facts.rendered import RenderedApplication
from gitops_check.render.reasons import Reason
from gitops_check.rules.fault import Fault
from gitops_check.rules.projects.project_missing import PROJECT_MISSING
from gitops_check.rules.sources.failures import PATH_MISSING
from gitops_check.sources.tree import Tree


def warning_if_mistyped(fault: Fault, rendered: RenderedApplication, context: Context) -> Fault:
    mistyped = False
    if fault.rule == PROJECT_MISSING.name:
        mistyped = bool(one_slip_from(rendered.application.project, context.instance.projects.names))
    elif fault.rule == PATH_MISSING.name:
        mistyped = any(
            source.tree and _is_one_slip_from_a_folder(source.tree, source.source.path)
            for source in rendered.renders
            if source.failure and source.failure.reason == Reason.PATH_MISSING
        )
    return replace(fault, severity="warning") if mistyped and fault.certain else fault


def _is_one_slip_from_a_folder(tree: Tree, path: str) -> bool:
    steps = posixpath.normpath(path).split("/")
    for index, step in enumerate(steps):
        meant = one_slip_from(step, tree.folders.get("/".join(steps[:index]), ()))
        if meant and "/".join([*steps[:index], meant, *steps[index + 1 :]]) in tree.folders:
            return True
    return False
