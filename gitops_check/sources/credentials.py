"""Which of Argo CD's repository Secrets applies to a URL."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from gitops_check.argocd.secrets import Repository
from gitops_check.argocd.urls import normalize
from gitops_check.base.cache import digest
from gitops_check.sources.access import Access

_CLOUD = ("gcpServiceAccountKey", "azureServicePrincipalClientSecret")
_LOGINS = ("username", "password", "bearerToken", "sshPrivateKey", "tlsClientCertData", "githubAppPrivateKey")


@dataclass(frozen=True)
class Credentials:
    data: Mapping[str, str] = field(default_factory=dict, repr=False)
    # Names the Secrets and holds nothing secret. What was fetched in one scope is never served in another.
    scope: str = ""

    def __getitem__(self, key: str) -> str:
        return self.data.get(key, "")

    def flag(self, key: str) -> bool:
        return self[key].strip().lower() in ("true", "t", "1")

    @property
    def from_cloud(self) -> bool:
        """Argo CD logs in with an identity that only it has."""
        return self.flag("useAzureWorkloadIdentity") or any(self[key] for key in _CLOUD)

    @cached_property
    def fingerprint(self) -> tuple[object, ...]:
        """For keys in memory only."""
        return (self.scope, *self.data.items())

    def public(self) -> "Credentials":
        """What may be used without being Argo CD."""
        return Credentials({key: self[key] for key in ("enableOCI", "insecureOCIForceHttp") if self[key]})


def credentials_for(url: str, access: Access) -> Credentials:
    if not access.repositories or not (wanted := normalize(url)):
        return Credentials()
    same = [each for each in access.repositories if not each.template and normalize(each.url) == wanted]
    own = next((each for project in (access.project, "") for each in same if each.project == project), None)
    used: list[Repository] = [own] if own else []
    if not own or not (any(own.data.get(key) for key in _LOGINS) or Credentials(own.data).from_cloud):
        templates = [each for each in access.repositories if each.template and _covers(each, wanted)]
        used += sorted(templates, key=lambda each: -len(normalize(each.url)))[:1]
    if not used:
        return Credentials()
    data = {key: value for each in reversed(used) for key, value in each.data.items() if value}
    names = (f"{each.template} {each.project} {each.url} {sorted(each.data)}" for each in used)
    return Credentials(data, digest(*names))


def _covers(template: Repository, url: str) -> bool:
    """Argo CD compares plain prefixes, which would send git.example.com's login to git.example.com.evil.test."""
    prefix = normalize(template.url)
    if not prefix or not url.startswith(prefix):
        return False
    past_host = "/" in prefix.rpartition("://")[2]
    return past_host or url[len(prefix) :][:1] in ("", "/", ":")
