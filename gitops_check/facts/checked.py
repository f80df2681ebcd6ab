"""An Application after its check."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from gitops_check.argocd.application import Application
from gitops_check.facts.declaration import Declaration, Origin
from gitops_check.facts.rendered import RenderedApplication
from gitops_check.manifests.manifest import ResourceKey
from gitops_check.render.result import Rendered

Verdict = Literal["pass", "fail", "unverified"]


@dataclass(frozen=True, eq=False)
class CheckedApplication:
    """An Application with its verdict. One that Argo CD would refuse before rendering has no resources."""

    root: str | None
    declaration: Declaration
    rendered: RenderedApplication
    verdict: Verdict
    # The ids of the checked Applications that render it.
    parents: tuple[str, ...] = ()

    @property
    def application(self) -> Application:
        return self.declaration.application

    @property
    def id(self) -> str:
        return self.application.id

    @property
    def application_set(self) -> str | None:
        """The id of the ApplicationSet that generates it."""
        return self.declaration.application_set

    @property
    def cluster(self) -> str:
        """The destination's server, or its name where only that is known."""
        return self.rendered.cluster.id

    @property
    def resources(self) -> tuple[ResourceKey, ...]:
        return self.rendered.listed

    @property
    def renders(self) -> Sequence[Rendered]:
        return self.rendered.renders

    @property
    def complete(self) -> bool:
        return self.rendered.complete


@dataclass(frozen=True, eq=False)
class CheckedSet:
    """An ApplicationSet that a check has met."""

    id: str
    origin: Origin
    # All of its Applications are known.
    complete: bool
