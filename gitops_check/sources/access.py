"""On whose behalf a source is fetched, and how fresh it must be."""

from dataclasses import dataclass, field

from gitops_check.argocd.secrets import Repository
from gitops_check.argocd.settings import Settings


@dataclass(frozen=True)
class Access:
    """What Argo CD would know when it fetches a source for one Application."""

    # The Application's project, which picks among scoped repository Secrets.
    project: str = ""
    # The repository Secrets. Only the webhook has their logins; the plugin still uses their names, types and flags.
    repositories: tuple[Repository, ...] = ()
    settings: Settings = field(default_factory=Settings)
    # True when `repositories` are all of Argo CD's Secrets, logins included.
    complete: bool = False
    # A time.monotonic() value: what a server said before then must be asked again.
    not_before: float = 0.0
    # True when the repo-server's settings were seen, so that a key which `settings` lack has Argo CD's default.
    settings_known: bool = False
    # True for what a source refers to: a remote base, a helmCharts entry or a dependency. Argo CD leaves those to git,
    # helm and kustomize, which follow redirects, forgive more in a URL and may find logins of their own.
    indirect: bool = False
    # The Secrets that Argo CD has but does not use here, because the project does not permit their URLs.
    withheld: tuple[Repository, ...] = ()

    @property
    def declared(self) -> tuple[Repository, ...]:
        """The Secrets, and then the repositories that Argo CD 2 reads from argocd-cm."""
        return (*self.repositories, *self.settings.legacy_repositories)
