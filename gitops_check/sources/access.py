"""On whose behalf a source is fetched, and how fresh it must be."""

from dataclasses import dataclass, field

from gitops_check.argocd.secrets import Repository
from gitops_check.argocd.settings import Settings


@dataclass(frozen=True)
class Access:
    # The Application's project, which picks among scoped repository Secrets.
    project: str = ""
    # With credentials only in the webhook. Elsewhere they still give names, types and enableOCI.
    repositories: tuple[Repository, ...] = ()
    settings: Settings = field(default_factory=Settings)
    # The repositories are all of Argo CD's own, credentials included, so a refused login is certain.
    complete: bool = False
    # A time.monotonic() value: what a server said before then must be asked again.
    not_before: float = 0.0
