"""An OCI registry: as much of the distribution API as helm and Argo CD use to push and pull."""

import hashlib
import json
import re
import shutil
from urllib.parse import parse_qsl, unquote

import requests

from tests.lab.processes import free_port, listening
from tests.lab.servers.helm_repository import archive, chart_files
from tests.lab.servers.web import Web, self_signed

MANIFEST = "application/vnd.oci.image.manifest.v1+json"
LAYER = "application/vnd.oci.image.layer.v1.tar+gzip"
# Small, so that every client has to follow the pages.
_PAGE = 2


def _digest(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def _error(status, code, headers=None):
    body = json.dumps({"errors": [{"code": code, "message": code.lower()}]}).encode()
    return status, {"Content-Type": "application/json", **(headers or {})}, body


class Registry(Web):
    """With `login`, clients trade it for a token. Repositories are `host`/NAME."""

    def start(self):
        self.blobs, self._manifests = {}, {}
        self._token, self._expired = "token-0", {}
        super().start()

    def expire_tokens(self, status):
        """From now on, the tokens that were given out get that status. Only 401 comes with a challenge."""
        self._expired[f"Bearer {self._token}"] = status
        self._token = f"token-{len(self._expired)}"

    def add_chart(self, folder, name, version, files=None):
        """As `helm push` to oci://HOST/FOLDER does. Returns the manifest's digest."""
        config = json.dumps({"apiVersion": "v2", "name": name, "version": version}).encode()
        return self.add_layers(
            f"{folder}/{name}",
            version.replace("+", "_"),
            [("application/vnd.cncf.helm.chart.content.v1.tar+gzip", archive(chart_files(name, version, files)))],
            ("application/vnd.cncf.helm.config.v1+json", config),
        )

    def add_artifact(self, repository, tag, files, media_type=LAYER):
        """The files in one layer. Returns the manifest's digest."""
        return self.add_layers(repository, tag, [(media_type, archive(files))])

    def add_layers(self, repository, tag, layers, config=("application/vnd.oci.image.config.v1+json", b"{}")):
        described = [
            {"mediaType": kind, "digest": self._keep(data), "size": len(data)} for kind, data in (config, *layers)
        ]
        manifest = {"schemaVersion": 2, "mediaType": MANIFEST, "config": described[0], "layers": described[1:]}
        return self._tag(repository, tag, json.dumps(manifest).encode())

    def answer(self, request):
        if request.path == "/token":
            form = dict(parse_qsl(request.body.decode()))
            if not self.is_logged_in(request) and (form.get("username"), form.get("password")) != self.login:
                return _error(401, "UNAUTHORIZED")
            return 200, {}, json.dumps({"token": self._token, "access_token": self._token}).encode()
        if (status := self._expired.get(request.headers["Authorization"], 401)) != 401:
            return _error(status, "DENIED")
        if self.login and request.headers["Authorization"] != f"Bearer {self._token}":
            return _error(401, "UNAUTHORIZED", {"WWW-Authenticate": f'Bearer realm="{self.url}/token",service="lab"'})
        return self.routes.get(request.path, self.serve)(request)

    def serve(self, request):
        if not (found := re.fullmatch(r"/v2/(.+)/(manifests|blobs|tags)/(.*)", unquote(request.path))):
            return (200, {}, b"{}") if request.path == "/v2/" else super().serve(request)
        repository, kind, name = found.groups()
        if request.method == "POST":
            return 202, {"Location": f"/v2/{repository}/blobs/uploads/one"}, b""
        if request.method == "PUT":
            digest = self._keep(request.body) if kind == "blobs" else self._tag(repository, name, request.body)
            return 201, {"Docker-Content-Digest": digest, "Location": f"/v2/{repository}/{kind}/{digest}"}, b""
        if kind != "blobs" and repository not in self._manifests:
            return _error(404, "NAME_UNKNOWN")
        if kind == "tags":
            return self._tags(repository, dict(parse_qsl(request.query)).get("last", ""))
        if (data := (self.blobs if kind == "blobs" else self._manifests[repository]).get(name)) is None:
            return _error(404, f"{kind[:-1].upper()}_UNKNOWN")
        content_type = MANIFEST if kind == "manifests" else "application/octet-stream"
        return 200, {"Content-Type": content_type, "Docker-Content-Digest": _digest(data)}, data

    def _tags(self, repository, last):
        tags = sorted(tag for tag in self._manifests[repository] if ":" not in tag and tag > last)
        more = {"Link": f'</v2/{repository}/tags/list?last={tags[_PAGE - 1]}>; rel="next"'} if tags[_PAGE:] else {}
        return 200, more, json.dumps({"name": repository, "tags": tags[:_PAGE]}).encode()

    def _keep(self, data):
        self.blobs[_digest(data)] = data
        return _digest(data)

    def _tag(self, repository, tag, manifest):
        self._manifests.setdefault(repository, {}).update({tag: manifest, _digest(manifest): manifest})
        return _digest(manifest)


class _Distribution(Registry):
    """CNCF Distribution, with TLS and no login. What `Registry` would keep is pushed to it."""

    def start(self):
        self.blobs = {}
        self.port = free_port()
        self.host = f"127.0.0.1:{self.port}"
        self.url = f"https://{self.host}"
        self.ca_file, key = self_signed(self.folder, "server")
        self.ca = self.ca_file.read_text()
        config = {
            "version": 0.1,
            "storage": {"filesystem": {"rootdirectory": str(self.folder / "data")}},
            "http": {"addr": self.host, "tls": {"certificate": str(self.ca_file), "key": str(key)}},
        }
        (self.folder / "config.yaml").write_text(json.dumps(config))
        self.spawn("registry", "docker-registry", "serve", "config.yaml").wait_until(lambda: listening(self.port))

    def _tag(self, repository, tag, manifest):
        def send(method, url, **options):
            response = requests.request(method, url, verify=str(self.ca_file), timeout=60, **options)
            assert response.ok, response.text
            return response

        base, described = f"{self.url}/v2/{repository}", json.loads(manifest)
        for digest in (blob["digest"] for blob in (described["config"], *described["layers"])):
            upload = send("POST", f"{base}/blobs/uploads/").headers["Location"]
            send("PUT", upload, params={"digest": digest}, data=self.blobs[digest])
        send("PUT", f"{base}/manifests/{tag}", data=manifest, headers={"Content-Type": MANIFEST})
        return _digest(manifest)


def public_registry(folder):
    """The real registry if `make tools` could download Debian's package of it, and otherwise ours."""
    return _Distribution(folder) if shutil.which("docker-registry") else Registry(folder, tls=True)
