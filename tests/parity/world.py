"""The servers that the cases' sources come from, all on loopback."""

import json
import os
import re
import shutil

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.lab.processes import Service, run
from tests.lab.repos import GitDaemon
from tests.lab.servers import GitHttp, GitSsh, HelmRepository, RedirectingGit, Registry, Web, public_registry
from tests.parity.cases import filled, objects_of

LOGIN = ("deploy", "correct-horse")


class _GitProxy(GitHttp):
    """A proxy that answers for a host which no name server knows."""

    def repo(self, name):
        repo = super().repo(name)
        repo.url = f"http://git.invalid/{name}.git"
        return repo

    def serve(self, request):
        return super().serve(request._replace(path=re.sub("^http://git.invalid", "", request.path)))


class World(Service):
    def start(self):
        kinds = {
            "git": (GitDaemon, {}),
            "http": (GitHttp, {}),
            "password": (GitHttp, {"login": LOGIN, "tls": True}),
            "bearer": (GitHttp, {"login": "bearer-token", "tls": True}),
            "mutual": (GitHttp, {"login": LOGIN, "mutual": True}),
            "github": (GitHttp, {"login": ("x-access-token", "installation-token"), "tls": True}),
            "untrusted": (GitHttp, {"tls": True}),
            "redirecting": (RedirectingGit, {}),
            "proxy": (_GitProxy, {}),
            "ssh": (GitSsh, {}),
            "unknown-ssh": (GitSsh, {}),
            "web": (Web, {}),
            "helm": (HelmRepository, {"tls": True}),
            "private-helm": (HelmRepository, {"login": LOGIN, "tls": True}),
            "http-helm": (HelmRepository, {}),
            "oci": (public_registry, {}),
            "private-oci": (Registry, {"login": LOGIN, "tls": True}),
        }
        self.servers = servers = {
            name: self.cleanup.enter_context(kind(self.folder / name, **options))
            for name, (kind, options) in kinds.items()
        }
        token = json.dumps({"token": "installation-token", "expires_at": "2099-01-01T00:00:00Z"}).encode()
        servers["web"].routes["/api/v3/app/installations/2/access_tokens"] = lambda _: (201, {}, token)
        self.authorities = "".join(getattr(server, "ca", "") for name, server in servers.items() if name != "untrusted")
        self.authorities_file = self.folder / "authorities.pem"
        self.authorities_file.write_text(self.authorities)
        self.known_hosts = servers["ssh"].known_hosts
        app_key = rsa.generate_private_key(65537, 2048).private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        )
        self.names = {
            **{f"url:{name}": server.url for name, server in servers.items()},
            **{f"host:{name}": f"127.0.0.1:{server.port}" for name, server in servers.items()},
            "username": LOGIN[0],
            "password": LOGIN[1],
            "ssh-key": servers["ssh"].private_key,
            "unknown-ssh-key": servers["unknown-ssh"].private_key,
            "client-certificate": servers["mutual"].client_certificate,
            "client-key": servers["mutual"].client_key,
            "github-app-key": app_key.decode(),
        }

    def publish(self, case):
        """Puts the case's sources on the servers, and returns the objects to apply."""
        repos = {
            name: self.servers[described.get("server", "git")].repo(f"{case['id']}-{name}")
            for name, described in case.get("repos", {}).items()
        }
        own = self.servers[case.get("server", "git")].repo(case["id"]) if "files" in case else None
        url = own.url if own else ""
        names = self.names | {"id": case["id"], "repo": url} | {f"repo:{name}": repos[name].url for name in repos}
        case = filled(case, names)
        for name, repo in repos.items():
            _commit(repo, case["repos"][name], repos)
        for chart in case.get("charts", ()):
            server, described = self.servers[chart["server"]], (chart["name"], chart["version"], chart["files"])
            server.add_chart(case["id"], *described) if isinstance(server, Registry) else server.add(*described)
        for artifact in case.get("artifacts", ()):
            server, options = self.servers[artifact["server"]], artifact.get("options", {})
            names["digest"] = server.add_artifact(case["id"], artifact["tag"], artifact["files"], **options)
        if own:
            if case.get("lock"):
                self._lock(own, case["files"])
            names["commit"] = _commit(own, case, repos)
        for name, text in case.get("downloads", {}).items():
            self.servers["web"].routes[f"/{case['id']}/{name}"] = text.encode()
        return objects_of(filled(case, names), url)

    def _lock(self, repo, files):
        """Has helm write the lock file of the chart in web."""
        repo.write(files)
        homes = dict.fromkeys(("HELM_CACHE_HOME", "HELM_CONFIG_HOME"), str(self.folder / "helm-home"))
        env = os.environ | homes | {"SSL_CERT_FILE": str(self.authorities_file)}
        run("helm", "dependency", "update", repo.path / "web", env=env)
        shutil.rmtree(repo.path / "web" / "charts")


def _commit(repo, described, others):
    for step in described.get("history", ()):
        repo.commit(step["files"])
        repo.tag(step["tag"], annotated=True) if "tag" in step else repo.git("branch", step["branch"])
        repo.write(dict.fromkeys(step["files"]))
    for path, name in described.get("submodules", {}).items():
        repo.git("submodule", "add", "--quiet", others[name].url, path)
    return repo.commit(described["files"], symlinks=described.get("symlinks"))
