"""Checks the files as they are, with what the cluster or the snapshot adds to them."""

from gitops_check_plugin.workspace.deployers import with_deployers
from gitops_check_plugin.workspace.live import with_live_objects
from gitops_check_plugin.workspace.run import Run, check_files, nothing_found
from gitops_check_plugin.workspace.workspace import Workspace


def check_now(workspace: Workspace, stdin: bytes) -> Run:
    run = check_files(workspace, stdin)
    if not run.has_applications:
        run = with_deployers(workspace, run)
    run = with_live_objects(workspace, run)
    if run.empty:
        raise nothing_found(workspace)
    return run
