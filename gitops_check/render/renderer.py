"""Renders an Application's sources as Argo CD's repo-server would."""

from collections.abc import Sequence

from gitops_check.argocd.application import Application
from gitops_check.base.cache import Cache
from gitops_check.base.process import Runner
from gitops_check.render.result import Rendered, Target
from gitops_check.sources.fetcher import Fetcher
from gitops_check.sources.tree import Tree


class Renderer:
    """Thread-safe. It never raises for bad input: a failure is part of the result."""

    def __init__(self, fetcher: Fetcher, cache: Cache, runner: Runner) -> None:
        self.fetcher = fetcher

    def render(self, application: Application, target: Target) -> list[Rendered]:
        """One result for each of application.sources."""
        raise NotImplementedError

    def render_entry(
        self, tree: Tree, path: str, target: Target, *, values: Sequence[bytes] = (), sets: Sequence[str] = ()
    ) -> Rendered:
        """A chart or kustomization that the user named, with the content of each --values and each --set."""
        raise NotImplementedError
