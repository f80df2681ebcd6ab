"""Tags, manifests and layers from OCI registries. A Remote's URL here is scheme://host/repository."""

import hashlib
import re
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import urlencode

from gitops_check.argocd import semver
from gitops_check.base import limits
from gitops_check.base.failure import Failure
from gitops_check.base.recent import Recent
from gitops_check.manifests.shapes import Json, list_at, text_at, texts_at
from gitops_check.sources.charts.versions import missing_version
from gitops_check.sources.credentials import basic
from gitops_check.sources.memory import Answers
from gitops_check.sources.network import failures
from gitops_check.sources.network.http import Http, Response
from gitops_check.sources.network.remote import Remote

DIGEST = re.compile(r"(sha256|sha512):[0-9a-f]{64,128}")
_TAG = re.compile(r"\w[\w.-]{0,127}", re.ASCII)
_CHART_CONFIG = "application/vnd.cncf.helm.config.v1+json"
_CHART_LAYERS = ("application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip")
_MANIFESTS = (
    "application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json, "
    "application/vnd.oci.image.index.v1+json, application/vnd.docker.distribution.manifest.list.v2+json"
)
_LAYERS = 10
_PAGES = 500


class Artifact(NamedTuple):
    tag: str
    # The digests of its manifest and of its one layer of content.
    digest: str
    layer: str
    is_chart: bool


class Registries:
    def __init__(self, http: Http, stored_login: Callable[[str], tuple[str, str]], *, server: bool) -> None:
        self._http = http
        self._stored_login = stored_login
        self._tags = Answers[list[str]](age=server, capacity=100_000, weigh=lambda tags: 20 + len(tags))
        self._artifacts = Answers[Artifact](age=server, capacity=5000)
        self._authorizations = Recent[str](1000)

    def find(self, remote: Remote, wanted: str) -> Artifact:
        """By digest, tag or range."""
        return self._artifacts.get((remote.key, wanted), lambda: self._find(remote, wanted), remote.access.not_before)

    def layer(self, remote: Remote, digest: str) -> bytes:
        response = self._get(remote, f"blobs/{digest}", limits.RENDER_BYTES)
        algorithm, _, expected = digest.partition(":")
        if response.status != 200 or hashlib.new(algorithm, response.body).hexdigest() != expected:
            raise failures.trouble(remote.address, "the registry did not send the layer that its manifest names")
        return response.body

    def _find(self, remote: Remote, wanted: str) -> Artifact:
        if artifact := self._named(remote, wanted):
            return artifact
        try:
            tags = self._tags.get(remote.key, lambda: self._list(remote), remote.access.not_before)
        except Failure:
            # A login may be good for pulling and not for listing.
            if semver.is_range(wanted) or not self._lacks_only_the_tag(remote, wanted):
                raise
            tags = []
        tag = semver.highest(wanted, tags) if semver.is_range(wanted) else None
        if tag and (artifact := self._named(remote, tag)):
            return artifact
        raise missing_version(_shown(remote), wanted, tags)

    def _named(self, remote: Remote, name: str) -> Artifact | None:
        # A tag cannot hold a plus, so Helm writes an underscore.
        reference = name.replace("+", "_")
        if not _TAG.fullmatch(reference) and not DIGEST.fullmatch(reference):
            return None
        response = self._get(remote, f"manifests/{reference}", 4 * limits.MB)
        if response.status == 404:
            return None
        digest = f"sha256:{hashlib.sha256(response.require(remote, 'OCI repository')).hexdigest()}"
        manifest = response.json()
        if not list_at(manifest, "layers") or (name.startswith("sha256:") and name != digest):
            raise failures.trouble(remote.address, f"{name} is not an artifact with layers", None)
        return Artifact(name, digest, *_content(manifest, f"{_shown(remote)}:{name}"))

    def _lacks_only_the_tag(self, remote: Remote, name: str) -> bool:
        if not _TAG.fullmatch(tag := name.replace("+", "_")):
            return False
        answer = self._get(remote, f"manifests/{tag}", 4 * limits.MB).json()
        return text_at(answer, "errors", 0, "code") == "MANIFEST_UNKNOWN"

    def _list(self, remote: Remote) -> list[str]:
        tags: list[str] = []
        query = ""
        for _ in range(_PAGES):
            response = self._get(remote, f"tags/list{query}", 20 * limits.MB)
            response.require(remote, "OCI repository")
            if not isinstance(page := response.json(), dict) or "tags" not in page:
                raise failures.trouble(remote.address, "it does not answer as a registry does", "check the URL")
            tags += [tag.replace("_", "+") for tag in texts_at(page, "tags") if _TAG.fullmatch(tag)]
            if not (link := re.match(r"<[^>?]*(\?[^>]*)>", response.headers.get("Link", ""))):
                return tags
            query = link[1]
        raise failures.trouble(remote.address, f"it has more than {_PAGES} pages of tags", "name an exact version")

    def _get(self, remote: Remote, path: str, limit: int) -> Response:
        def send(authorization: str) -> Response:
            url = f"{remote.address.origin}/v2/{_repository(remote)}/{path}"
            return self._http.request(
                remote, url, authorization=authorization, headers={"Accept": _MANIFESTS}, limit=limit
            )

        response = send(self._authorizations.get(remote.key) or "")
        if response.status != 401 or response.address.origin != remote.address.origin:
            return response
        challenge = response.headers.get("WWW-Authenticate", "")
        return send(self._authorizations.put(remote.key, self._log_in(remote, challenge)))

    def _log_in(self, remote: Remote, challenge: str) -> str:
        address, credentials = remote.address, remote.credentials
        login = (credentials["username"] or address.username, credentials["password"] or address.password)
        login = login if login[1] else self._stored_login(address.server)
        authorization = basic(*login) if login[1] else ""
        if not challenge.lower().startswith("bearer"):
            return authorization
        terms = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
        # The registry names its token service, which is often another host. The login still never loses its TLS.
        if not (realm := terms.get("realm", "")).startswith(("https://", f"{address.scheme}://")):
            raise failures.trouble(address, "the registry's token service does not use TLS", None)
        query = urlencode({"service": terms.get("service", ""), "scope": f"repository:{_repository(remote)}:pull"})
        url = f"{realm}{'&' if '?' in realm else '?'}{query}"
        response = self._http.request(remote, url, authorization=authorization, limit=limits.MB)
        if response.status in (401, 403, 404):
            raise remote.refused()
        if not (token := text_at(response.json(), "token") or text_at(response.json(), "access_token")):
            raise failures.trouble(address, f"the registry's token service answered HTTP {response.status}")
        return f"Bearer {token}"


def _repository(remote: Remote) -> str:
    return remote.address.url.split("/", 3)[3]


def _shown(remote: Remote) -> str:
    return f"{remote.address.server}/{_repository(remote)}"


def _content(manifest: Json, title: str) -> tuple[str, bool]:
    layers = list_at(manifest, "layers")
    is_chart = text_at(manifest, "config", "mediaType") == _CHART_CONFIG
    endings = _CHART_LAYERS if is_chart else ("tar", "tar+gzip", "tar.gzip")
    content = [text_at(layer, "digest") for layer in layers if text_at(layer, "mediaType").endswith(endings)]
    if len(layers) > _LAYERS or len(content) != 1 or not DIGEST.fullmatch(content[0]):
        message = f"{title} has {len(layers)} layers, {len(content)} of them tar archives"
        raise Failure("render-failed", message, f"Argo CD needs one tar archive among at most {_LAYERS} layers")
    return content[0], is_chart
