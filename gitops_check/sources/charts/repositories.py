"""Chart archives from repositories with an index.yaml."""

import json
from urllib.parse import urljoin

from gitops_check.argocd import semver
from gitops_check.base import limits
from gitops_check.base.cache import Cache
from gitops_check.base.failure import Failure
from gitops_check.base.suggest import did_you_mean
from gitops_check.sources.charts.index import Index, read_index
from gitops_check.sources.charts.versions import missing_version
from gitops_check.sources.credentials import basic
from gitops_check.sources.memory import Answers
from gitops_check.sources.network import failures
from gitops_check.sources.network.address import masked, parse_address
from gitops_check.sources.network.http import Http
from gitops_check.sources.network.remote import Remote
from gitops_check.sources.reasons import Reason


class HelmRepositories:
    """Finds a chart's version in a repository's index, and downloads its archive."""

    def __init__(self, cache: Cache, http: Http, *, server: bool) -> None:
        self._cache = cache
        self._http = http
        self._indexes = Answers[Index](
            age=server, capacity=100_000, weigh=lambda index: 20 + sum(map(len, index.values()))
        )

    def find(self, remote: Remote, name: str, wanted: str) -> tuple[str, str]:
        """The version that Helm would pick, and its URL."""
        index = self._indexes.get(remote.key, lambda: self._read(remote), remote.access.not_before)
        if not (versions := index.get(name)):
            message = f'{remote.address.shown} has no chart "{name}"'
            hint, facts = did_you_mean(name, index), (remote.address.shown, name)
            raise Failure("path-missing", message, hint, field=("chart",), reason=Reason.CHART_MISSING, facts=facts)
        if not (version := wanted if wanted in versions else semver.highest(wanted, versions)):
            url = remote.address.shown
            raise missing_version(f"chart {name} in {url}", f"{url}/{name}", wanted, versions)
        return version, versions[version]

    def archive(self, remote: Remote, url: str, title: str) -> bytes:
        facts = (remote.address.shown, masked(url))
        base, mark, query = remote.address.url.partition("?")
        try:
            url = url if "://" in url else urljoin(f"{base.rstrip('/')}/", url) + mark + query
        except ValueError:
            url = ""
        own = bool((address := parse_address(url)) and remote.address.shares_login_with(address))
        response = self._http.request(remote, url, authorization=_authorization(remote) if own else "")
        if response.status in (401, 404, 410):
            message = f"{remote.address.shown} lists {title}, but its download answers HTTP {response.status}"
            certain = own and (remote.is_argocd if response.status == 401 else remote.absent("chart").certain)
            hint, reason = "choose another version", Reason.ARCHIVE_MISSING
            raise Failure("revision-missing", message, hint, certain, failures.REVISION, reason=reason, facts=facts)
        return response.require(remote, "chart")

    def _read(self, remote: Remote) -> Index:
        stored = self._cache.get("indexes", remote.name)
        etag, known = json.loads(stored) if stored else ("", {})
        base, mark, query = remote.address.url.partition("?")
        response = self._http.request(
            remote,
            f"{base.rstrip('/')}/index.yaml{mark}{query}",
            authorization=_authorization(remote),
            headers={"If-None-Match": etag} if etag else {},
            limit=2 * limits.RENDER_BYTES,
        )
        if etag and response.status == 304:
            return dict(known)
        if (index := read_index(response.require(remote, "Helm repository (no index.yaml)"))) is None:
            raise failures.unexpected(remote.address, "a Helm repository")
        # Signed URLs are credentials, and expire.
        if "ETag" in response.headers and not any(
            "?" in url or "@" in url for versions in index.values() for url in versions.values()
        ):
            self._cache.put("indexes", remote.name, json.dumps([response.headers["ETag"], index]).encode())
        return index


def _authorization(remote: Remote) -> str:
    credentials, address = remote.credentials, remote.address
    if credentials["username"] or credentials["password"]:
        return basic(credentials["username"], credentials["password"])
    return basic(address.username, address.password) if address.username else ""
