"""What a check gives back."""

from dataclasses import dataclass
from typing import Literal

from gitops_check.argocd.application import Application
from gitops_check.base.findings import Finding
from gitops_check.check.origins import Origin, Place
from gitops_check.manifests.manifest import ResourceKey
from gitops_check.render.result import Rendered
from gitops_check.state.instance import Instance

Verdict = Literal["pass", "fail", "unverified"]


@dataclass(frozen=True)
class Checked:
    root: str | None
    application: Application
    verdict: Verdict
    # The server, or the name where only that is known.
    cluster: str
    # With no hooks. Child Applications are among them.
    resources: tuple[ResourceKey, ...]
    # Every source rendered.
    complete: bool
    # As namespace/name: the Applications that render it, and the ApplicationSet that makes it.
    parents: tuple[str, ...] = ()
    application_set: str | None = None
    renders: tuple[Rendered, ...] = ()
    origin: Origin | None = None
    # The resources that deleting it would spare.
    kept: tuple[ResourceKey, ...] = ()

    @property
    def id(self) -> str:
        return self.application.id

    @property
    def place(self) -> Place | None:
        """Where it is declared."""
        return self.origin.place(("metadata", "name")) if self.origin else None


@dataclass(frozen=True)
class Result:
    applications: tuple[Checked, ...]
    # One per Application and cause; policy.merge_unverified folds those with one cause.
    findings: tuple[Finding, ...]
    # With the projects, clusters and settings that the files added.
    instance: Instance
    # How many ApplicationSets were met, whether or not they could be expanded.
    application_sets: int = 0
    # The live Applications that were weighed as other owners, each with its fingerprint.
    consulted: frozenset[tuple[str, str]] = frozenset()
    # What was assumed, for the report.
    notes: tuple[str, ...] = ()

    @property
    def argocd_namespace(self) -> str:
        return self.instance.namespace

    @property
    def errors(self) -> list[Finding]:
        return [each for each in self.findings if each.severity == "error"]
