"""The engine's door. Both front ends ask their questions here, and every answer comes from one flow:

expand    which Applications are there?       files/, or the request, or the cluster's index
render    what does each one deploy?          render.py
evaluate  what is wrong?                      evaluate.py, which runs the rules
finish    what is the user told?              finish/
"""

import time
from collections.abc import Sequence

from gitops_check.check import stored
from gitops_check.check.admission.admit import admit
from gitops_check.check.admission.request import LiveCluster, Request
from gitops_check.check.audit.audit import audit
from gitops_check.check.changes.compare import compare
from gitops_check.check.contexts import with_configuration
from gitops_check.check.files.root import check_root
from gitops_check.check.finish.merge import merge_unverified
from gitops_check.check.finish.switched_off import switched_off
from gitops_check.check.guards.application_sets import admit_application_set
from gitops_check.check.guards.projects import admit_project
from gitops_check.check.guards.request import ApplicationSetRequest, ProjectRequest
from gitops_check.check.inputs import Root
from gitops_check.check.render import Progress
from gitops_check.check.result import Answer, Comparison, Result
from gitops_check.check.rivals import AreRivals, rivals_in_cluster, rivals_in_result
from gitops_check.facts.config import Config
from gitops_check.manifests.manifest import Manifest
from gitops_check.render.renderer import Renderer
from gitops_check.state.applications import StoredApplication
from gitops_check.state.instance import Instance

__all__ = ["AreRivals", "Checker", "merge_unverified", "rivals_in_cluster", "rivals_in_result", "switched_off"]


class Checker:
    """The engine's four calls: check, admit, audit and compare. It is thread-safe."""

    def __init__(self, renderer: Renderer, config: Config, progress: Progress | None = None) -> None:
        self.config = config
        self._renderer = renderer
        self._progress = progress
        self._started = time.monotonic()
        self._stored = stored.StoredChecker(renderer, config, progress)

    def check(self, root: Root, instance: Instance) -> Result:
        """Checks a root's files and all that they lead to, laid over the instance."""
        self.index(instance)
        base = with_configuration(instance, self.config)
        return check_root(root, base, self.config, self._renderer, self._progress, self._started)

    def admit(self, request: Request | ProjectRequest | ApplicationSetRequest, cluster: LiveCluster) -> Answer:
        """Judges one request of the API server's, by its deadline."""
        if isinstance(request, ProjectRequest):
            return admit_project(request, cluster, self._stored)
        if isinstance(request, ApplicationSetRequest):
            return admit_application_set(request, cluster, self._stored)
        return admit(request, cluster, self._stored)

    def audit(
        self,
        instance: Instance,
        ids: Sequence[str] | None = None,
        application_sets: Sequence[Manifest] = (),
        *,
        not_before: float = 0.0,
    ) -> Result:
        """Checks the stored Applications, or those with these ids, and the children that they or the sets declare."""
        return audit(self._stored, instance, ids, application_sets, not_before)

    def compare(self, before: Sequence[Result], after: Sequence[Result]) -> Comparison:
        """What a change does, given the results of every root before it and after it."""
        return compare(before, after)

    def index(self, instance: Instance, applications: Sequence[StoredApplication] | None = None) -> None:
        """Judges nothing. It tells the index what those Applications own whose status does not say."""
        self._stored.index(instance, applications)
