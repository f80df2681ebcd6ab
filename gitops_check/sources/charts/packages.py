"""Charts, OCI artifacts and single files: all that is not Git."""

import re
from collections.abc import Callable
from dataclasses import replace

from gitops_check.base import limits
from gitops_check.base.cache import Cache, digest
from gitops_check.base.failure import Failure
from gitops_check.base.process import Runner
from gitops_check.base.recent import Recent
from gitops_check.sources.access import Access
from gitops_check.sources.charts.archives import unpack
from gitops_check.sources.charts.login import HelmLogin
from gitops_check.sources.charts.registries import Artifact, Registries
from gitops_check.sources.charts.repositories import HelmRepositories
from gitops_check.sources.credentials import Credentials, chart_credentials_for
from gitops_check.sources.memory import Answers
from gitops_check.sources.network import failures
from gitops_check.sources.network.address import masked, parse_address
from gitops_check.sources.network.hosts import Hosts
from gitops_check.sources.network.http import Http
from gitops_check.sources.network.remote import Remote
from gitops_check.sources.tree import Tree

# `1.2` is a version to Argo CD, but Helm then reads it as a range.
_EXACT = re.compile(r"v?[0-9]+\.[0-9]+\.[0-9]+([-+].*)?")
_REPOSITORY = re.compile(r"([^/]+)((?:/[a-z0-9][a-z0-9._-]*)+)")


class Packages:
    def __init__(self, cache: Cache, runner: Runner, hosts: Hosts, trees: Recent[Tree]) -> None:
        self._cache = cache
        self._server = server = hosts.server
        self._trees = trees
        self._user = None if server else HelmLogin(runner)
        self._http = Http(hosts, runner.seconds)
        self._repositories = HelmRepositories(cache, self._http, server=server)
        stored_login = self._user.for_registry if self._user else lambda _: ("", "")
        self._registries = Registries(self._http, stored_login, server=server)
        self._files = Answers[bytes](age=server, capacity=20 * limits.MB, weigh=lambda data: 1000 + len(data))

    def chart(self, url: str, name: str, wanted: str, access: Access) -> Tree:
        url = self._aliased(url, access)
        secret = chart_credentials_for(url, access)
        if url.startswith("oci://") or "://" not in url or secret.flag("enableOCI"):
            registry = self._registry(f"{url.rstrip('/')}/{name}", secret, access)
            if not _EXACT.fullmatch(wanted):
                wanted = self._find(registry, wanted)[1].tag
            if not _EXACT.fullmatch(wanted):
                return self._artifact(registry, wanted)
            return self._chart(registry, name, wanted, lambda _: self._pull(registry, wanted))
        remote = self._repository(url, secret, access)
        version = wanted if _EXACT.fullmatch(wanted) else self._repositories.find(remote, name, wanted)[0]

        def download(title: str) -> bytes:
            listed, place = self._repositories.find(remote, name, version)
            if not place.startswith("oci://"):
                return self._repositories.archive(remote, place, title)
            repository = re.sub(r":[^/]*$", "", place)
            registry = self._registry(repository, chart_credentials_for(repository, access), access)
            return self._pull(registry, place.removeprefix(repository)[1:] or listed)

        return self._chart(remote, name, version, download)

    def artifact(self, url: str, revision: str, access: Access) -> Tree:
        return self._artifact(self._registry(url.rstrip("/"), chart_credentials_for(url, access), access), revision)

    def download(self, url: str, access: Access) -> bytes:
        if not (address := parse_address(url)) or address.scheme not in ("http", "https"):
            raise Failure("render-failed", f'"{masked(url)}" is not an HTTP URL', certain=False)
        # As in Argo CD, no Secret applies.
        remote = Remote(address, Credentials(), access, self._server)

        def get() -> bytes:
            response = self._http.request(remote, url, limit=limits.FILE_BYTES)
            if response.status in (404, 410):
                raise Failure("render-failed", f"{address.shown} does not exist (HTTP {response.status})")
            if response.status != 200:
                raise failures.trouble(address, f"the server answered HTTP {response.status}", None)
            return response.body

        return self._files.get(remote.key, get, access.not_before)

    def _chart(self, remote: Remote, name: str, version: str, download: Callable[[str], bytes]) -> Tree:
        """A published version does not change, so once it is cached no server is asked."""
        title = f"chart {name} {version}"
        return self._unpacked(digest(remote.name, name, version), lambda: download(title), True, version, title)

    def _artifact(self, remote: Remote, revision: str) -> Tree:
        remote, found = self._find(remote, revision)
        title = f"artifact {remote.address.url.rpartition('/')[2]} {found.tag[:26]}"
        key = digest(remote.name, found.digest)
        return self._unpacked(
            key, lambda: self._registries.layer(remote, found.layer), found.is_chart, found.digest, title
        )

    def _unpacked(self, key: str, download: Callable[[], bytes], chart: bool, revision: str, title: str) -> Tree:
        def build() -> Tree:
            stored = self._cache.get("archives", key)
            archive = stored or download()
            tree = unpack(archive, chart=chart, revision=revision, title=title)
            if not stored:
                self._cache.put("archives", key, archive)
            return tree

        return self._trees.make((key, title), build)

    def _pull(self, remote: Remote, version: str) -> bytes:
        remote, found = self._find(remote, version)
        return self._registries.layer(remote, found.layer)

    def _find(self, remote: Remote, wanted: str) -> tuple[Remote, Artifact]:
        try:
            return remote, self._registries.find(remote, wanted)
        except Failure as failure:
            # As docker does, take a registry on the user's own machine to be one without TLS.
            address = remote.address
            if self._server or not address.is_loopback or failure.cause != failures.no_tls(address).cause:
                raise
        plain = replace(remote, address=replace(address, scheme="http", url=address.url.replace("https", "http", 1)))
        return plain, self._registries.find(plain, wanted)

    def _aliased(self, url: str, access: Access) -> str:
        if not (alias := re.fullmatch(r"(?:@|alias:)(.*)", url)):
            return url
        for each in access.repositories:
            if each.data.get("name") == alias[1] and each.project in ("", access.project):
                return each.url
        if self._user and (known := self._user.url_of(alias[1])):
            return known
        message = f'no Helm repository is named "{alias[1]}"'
        hint = "write its URL in place of the name, or declare it in a repository Secret"
        raise Failure("repo-missing", message, hint, access.complete, failures.URL)

    def _repository(self, url: str, secret: Credentials, access: Access) -> Remote:
        if not (address := parse_address(url)) or address.scheme not in ("http", "https"):
            # Argo CD's Helm may have a plugin for s3:// and the like.
            message = f'"{masked(url)}" is not an http, https or OCI address, so its charts cannot be fetched'
            raise Failure("repo-missing", message, None, False, failures.URL)
        credentials = self._user.for_repository(url) if self._user else secret
        return Remote(address, credentials, access, self._server, bool(secret.data))

    def _registry(self, url: str, secret: Credentials, access: Access) -> Remote:
        found = _REPOSITORY.fullmatch(url.rpartition("://")[2])
        scheme = "http" if secret.flag("insecureOCIForceHttp") else "https"
        host = found and ("registry-1.docker.io" if found[1] == "docker.io" else found[1])
        if not found or not (address := parse_address(f"{scheme}://{host}{found[2]}")):
            message = f"{masked('oci://' + url.rpartition('://')[2])} is not an OCI repository"
            hint = "write host/path in lower case, with the tag or version in targetRevision"
            raise Failure("repo-missing", message, hint, not re.search(r"[:@][^/]*$", url), failures.URL)
        return Remote(address, secret if self._server else Credentials(), access, self._server, bool(secret.data))
