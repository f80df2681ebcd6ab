"""Which of Argo CD's repository Secrets applies to a URL."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field

from gitops_check.argocd.urls import normalize
from gitops_check.sources.access import Access

_CLOUD = ("gcpServiceAccountKey", "azureServicePrincipalClientSecret")
_LOGINS = ("username", "password", "bearerToken", "sshPrivateKey", "tlsClientCertData", "githubAppPrivateKey")


@dataclass(frozen=True)
class Credentials:
    """The keys of a repository Secret. An absent one is empty."""

    data: Mapping[str, str] = field(default_factory=dict, repr=False)

    def __getitem__(self, key: str) -> str:
        return self.data.get(key, "")

    def flag(self, key: str) -> bool:
        return self[key].strip().lower() in ("true", "t", "1")

    @property
    def from_cloud(self) -> bool:
        """Argo CD logs in with an identity that only it has."""
        return self.flag("useAzureWorkloadIdentity") or any(self[key] for key in _CLOUD)

    @property
    def has_login(self) -> bool:
        return self.from_cloud or any(self[key] for key in _LOGINS)


def basic(username: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()


def credentials_for(url: str, access: Access) -> Credentials:
    """The project's own Secret, else one of no project. If that has no login, the longest template fills it in."""
    if not access.repositories or not (wanted := _normal(url)):
        return Credentials()
    same = [each for each in access.repositories if not each.template and _normal(each.url) == wanted]
    own = next((each.data for project in (access.project, "") for each in same if each.project == project), {})
    if Credentials(own).has_login:
        return Credentials(own)
    templates = [each for each in access.repositories if each.template and _covers(_normal(each.url), wanted)]
    template = max(templates, key=lambda each: len(_normal(each.url))).data if templates else {}
    return Credentials({**template, **{key: value for key, value in own.items() if value}})


def chart_credentials_for(url: str, access: Access) -> Credentials:
    """Also as Argo CD looks for a dependency's: with or without oci://, and from any Secret of the same registry."""
    bare = url.removeprefix("oci://")
    spellings = (url, bare, f"oci://{bare}", url.rstrip("/"), f"{url}/")
    if found := next((one for spelling in spellings if (one := credentials_for(spelling, access)).data), None):
        return found
    for each in access.repositories if url.startswith("oci://") else ():
        other, credentials = each.url.removeprefix("oci://"), Credentials(each.data)
        is_registry = credentials.flag("enableOCI") or credentials["type"] == "oci"
        if is_registry and each.project in ("", access.project) and (_covers(other, bare) or _covers(bare, other)):
            return credentials
    return Credentials()


def _normal(url: str) -> str:
    """A registry's 127.0.0.1:5000/charts is no URL to Go, and is compared as it is."""
    return normalize(url) or url


def _covers(prefix: str, url: str) -> bool:
    """Argo CD compares plain prefixes, which would send the login for example.com to example.com.example.net."""
    if not prefix or not url.startswith(prefix):
        return False
    rest = url.removeprefix(prefix)
    if "/" in prefix.rpartition("://")[2]:
        return True
    return rest[:1] in ("", "/", ":") and "@" not in rest.partition("/")[0]
