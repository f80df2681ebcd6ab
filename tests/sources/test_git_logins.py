import base64
import json
import os
import shutil
from dataclasses import replace

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from gitops_check.base.process import Runner
from gitops_check.sources.credentials import credentials_for
from tests.lab.servers import GitHttp, GitSsh, Web
from tests.lab.servers.git_ssh import new_key
from tests.sources.support import ANYONE, LOGIN, PASSWORD, argocd, failure, secret, verdict

REFUSED, UNKNOWN = ("repo-missing", True), ("repo-missing", False)


@pytest.fixture
def private(serve):
    def make(kind=GitHttp, **options):
        server = serve(kind, **options)
        repo = server.repo("private")
        repo.commit({"a": "a"})
        return server, repo.url

    return make


@pytest.fixture
def read(fetcher):
    """Reads a file as one long-running webhook does."""
    one = fetcher(server=True)
    return lambda url, access, revision="main": one.git(url, revision, access).read("a")


@pytest.fixture
def git_config(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    return (tmp_path / "gitconfig").write_text


def test_the_projects_secret_comes_first_then_a_global_one_then_the_longest_template():
    url = "https://git.example.com/acme/a.git"
    secrets = [
        secret("https://git.example.com", True, password="short"),
        secret("https://git.example.com/acme", True, password="long"),
        secret(url, project="other", password="other"),
        secret("https://GIT.example.com/acme/a", password="global"),
        secret(url, project="shop", password="own"),
    ]
    found = [credentials_for(url, argocd(*secrets[:count], project="shop"))["password"] for count in range(6)]
    assert found == ["", "short", "long", "long", "global", "own"]
    assert credentials_for(url, argocd(secrets[0], secret(url, insecure="true"))).data.keys() >= {
        "password",
        "insecure",
    }


@pytest.mark.parametrize("host", ["git.example.com.example.net", "git.example.com@example.net", "git.example.com:a@b"])
def test_a_template_does_not_cover_another_host(host):
    access = argocd(secret("https://git.example.com", True, **PASSWORD))
    assert not credentials_for(f"https://{host}/a.git", access).data


def test_a_refused_login_is_certain_only_when_it_was_argo_cds_own(private, read, fetcher):
    _, url = private(login=LOGIN)
    assert read(url, argocd(secret(url, **PASSWORD))) == b"a"
    assert verdict(read, url, argocd(secret(url, password="wrong"))) == verdict(read, url, argocd()) == REFUSED
    assert verdict(read, url, ANYONE) == verdict(read, url, argocd(secret(url, gcpServiceAccountKey="{}"))) == UNKNOWN
    assert verdict(fetcher().git, url, "main", argocd()) == UNKNOWN


def test_what_one_project_fetched_is_not_served_to_another(private, read):
    server, url = private(login=LOGIN)
    commit = server.repo("private").git("rev-parse", "HEAD")
    access = argocd(secret(url, project="shop", **PASSWORD), project="shop")
    assert read(url, access, commit) == read(url.replace("//", "//deploy:correct-horse@"), argocd(), commit) == b"a"
    for revision in ("main", commit, commit[:7]):
        assert verdict(read, url, replace(access, project="other"), revision) == REFUSED


@pytest.mark.parametrize("server", [False, True], ids=["plugin", "webhook"])
def test_a_password_is_in_no_argument_message_or_cache(private, fetcher, cache, monkeypatch, server):
    commands, run = [], Runner.run
    monkeypatch.setattr(Runner, "run", lambda self, argv, **rest: commands.append(argv) or run(self, argv, **rest))
    url = private(login=LOGIN)[1].replace("//", "//deploy:correct-horse@")
    one = fetcher(server=server)
    assert one.git(url, "main", ANYONE).read("a") == b"a"
    failures = [failure(one.git, url, "absent", ANYONE), failure(one.git, f"{url}x", "", ANYONE)]
    stored = [(path, path.read_bytes()) for path in cache.root.rglob("*") if path.is_file()]
    assert commands and "horse" not in repr([commands, failures, stored])


def test_only_the_plugin_uses_the_users_helper_and_it_never_prompts(private, fetcher, read, git_config, tmp_path):
    _, url = private(login=LOGIN)
    (askpass := tmp_path / "askpass").write_text(f"#!/bin/sh\ntouch {tmp_path}/asked\n")
    askpass.chmod(0o755)
    git_config(f"[core]\naskPass = {askpass}\n")
    assert verdict(fetcher().git, url, "main", ANYONE) == UNKNOWN
    assert not (tmp_path / "asked").exists()
    git_config('[credential]\nhelper = "!f() { echo username=deploy; echo password=correct-horse; }; f"\n')
    assert fetcher().git(url, "main", ANYONE).read("a") == b"a"
    assert verdict(read, url, argocd()) == REFUSED


def test_a_bearer_token_with_a_custom_ca_or_insecure(private, read):
    server, url = private(login="token", tls=True)
    assert "argocd-tls-certs-cm" in failure(read, url, argocd(secret(url, bearerToken="token"))).hint
    assert read(url, argocd(secret(url, bearerToken="token"), tls_certificates={"127.0.0.1": server.ca})) == b"a"
    assert read(url, argocd(secret(url, bearerToken="token", insecure="true"))) == b"a"


def test_a_client_certificate_is_shown(private, read):
    server, url = private(login=LOGIN, mutual=True)
    pair = {"tlsClientCertData": server.client_certificate, "tlsClientCertKey": server.client_key}
    assert read(url, argocd(secret(url, insecure="true", **PASSWORD, **pair))) == b"a"
    assert failure(read, url, argocd(secret(url, insecure="true", **PASSWORD))).rule == "repo-missing"


def test_the_secrets_proxy_is_used(private, read, closed_port):
    proxy, _ = private()
    origin = f"http://127.0.0.1:{closed_port}"
    for path in ("/private.git/info/refs", "/private.git/git-upload-pack"):
        proxy.routes[origin + path] = lambda request, path=path: proxy.serve(request._replace(path=path))
    url = f"{origin}/private.git"
    assert verdict(read, url, argocd()) == UNKNOWN
    assert read(url, argocd(secret(url, proxy=proxy.url))) == b"a"


def test_a_redirect_keeps_the_login_on_its_host_and_drops_it_for_another(private, read):
    (home, url), (elsewhere, public) = private(login=LOGIN), private()
    for name, target in (("renamed", url), ("moved", public)):
        home.routes[f"/{name}/info/refs"] = lambda r, target=target: (
            301,
            {"Location": f"{target}/info/refs?{r.query}"},
            b"",
        )
        # As for a remote base. A source's own URL may not redirect.
        assert read(f"{home.url}/{name}", replace(argocd(secret(home.url, True, **PASSWORD)), indirect=True)) == b"a"
    assert {request.headers["Authorization"] for request in elsewhere.requests} == {None}


def test_ssh_needs_the_key_and_a_known_host(private, read):
    server, url = private(GitSsh)
    key = secret(url, sshPrivateKey=server.private_key.strip())
    assert read(url, argocd(key, known_hosts=server.known_hosts)) == b"a"
    assert "argocd-ssh-known-hosts-cm" in failure(read, url, argocd(key)).hint
    assert read(url, argocd(secret(url, sshPrivateKey=server.private_key, insecure="true"))) == b"a"
    assert (
        verdict(read, url, argocd(secret(url, sshPrivateKey=new_key()[0]), known_hosts=server.known_hosts)) == REFUSED
    )
    assert verdict(read, url, argocd(known_hosts=server.known_hosts)) == REFUSED


def test_the_plugin_uses_the_users_ssh_command(private, fetcher, git_config, tmp_path):
    server, url = private(GitSsh)
    (hosts := tmp_path / "known_hosts").touch()
    options = f"-F {os.devnull} -i {server.key_file} -o UserKnownHostsFile={hosts}"
    git_config(f"[core]\nsshCommand = {shutil.which('ssh')} {options}\n")
    assert "known_hosts" in failure(fetcher().git, url, "main", ANYONE).hint
    hosts.write_text(server.known_hosts)
    assert fetcher().git(url, "main", ANYONE).read("a") == b"a"


def test_a_github_app_trades_its_key_for_a_token(private, read, serve):
    key = rsa.generate_private_key(65537, 2048)

    def issue(request):
        signed, _, signature = request.headers["Authorization"].removeprefix("Bearer ").rpartition(".")
        key.public_key().verify(
            base64.urlsafe_b64decode(f"{signature}=="), signed.encode(), padding.PKCS1v15(), hashes.SHA256()
        )
        is_ours = json.loads(base64.urlsafe_b64decode(signed.split(".")[1] + "=="))["iss"] == "7"
        return (201, {}, b'{"token": "issued"}') if is_ours else (401, {}, b"{}")

    server, api = serve(GitHttp, login=("x-access-token", "issued")), serve(Web)
    (repo := server.repo("acme/a")).commit({"a": "a"})
    api.routes = {"/repos/acme/a/installation": b'{"id": 42}', "/app/installations/42/access_tokens": issue}
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    app = {"githubAppPrivateKey": pem.decode(), "githubAppEnterpriseBaseUrl": api.url}
    assert read(repo.url, argocd(secret(repo.url, githubAppID="7", **app))) == b"a"
    assert [request.method for request in api.requests] == ["GET", "POST"]
    assert (
        verdict(read, repo.url, argocd(secret(repo.url, githubAppID="8", githubAppInstallationID="42", **app)))
        == UNKNOWN
    )
