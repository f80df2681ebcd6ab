import gzip

import pytest

from gitops_check.base import limits
from gitops_check.sources.network import hosts
from tests.lab.servers import Web
from tests.sources.support import ANYONE, LOGIN, argocd, failure, secret, verdict


@pytest.fixture
def web(serve):
    server = serve(Web)
    server.routes["/values.yaml"] = b"a: 1"
    return server


def test_a_file_is_downloaded_once_and_never_offline(web, fetcher):
    one, url = fetcher(), f"{web.url}/values.yaml"
    assert one.download(url, ANYONE) == one.download(url, ANYONE) == b"a: 1"
    assert verdict(fetcher(offline=True).download, url, ANYONE) == ("render-failed", False)
    assert len(web.requests) == 1


def test_a_missing_file_is_an_error_that_shows_no_token(web, fetcher):
    url = f"http://user:hidden@{web.host}/absent?token=hidden"
    found = failure(fetcher().download, url, ANYONE, rule="value-file-missing")
    assert (found.rule, found.certain) == ("value-file-missing", True)
    assert "hidden" not in repr(found)


def test_a_login_in_the_url_is_sent(serve, fetcher):
    server = serve(Web, login=LOGIN)
    server.routes["/a"] = b"a"
    assert fetcher().download(f"http://{':'.join(LOGIN)}@{server.host}/a", ANYONE) == b"a"


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((302, {"Location": "/a"}, b""), "redirects without end"),
        ((302, {"Location": "file:///a"}, b""), "other than an HTTP address"),
        ((500, {}, b"internal detail"), "HTTP 500"),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(bytes(2_000_000))), "larger than 1 MB"),
        ((200, {"Content-Length": 100, "Connection": "close"}, b"short"), "broke off"),
    ],
    ids=["loop", "scheme", "error", "bomb", "truncated"],
)
def test_a_misbehaving_server_leaves_the_file_unverified(web, fetcher, monkeypatch, answer, message):
    monkeypatch.setattr(limits, "FILE_BYTES", limits.MB)
    web.routes["/a"] = lambda _: answer
    found = failure(fetcher(server=True).download, f"{web.url}/a", argocd())
    assert message in found.message and not found.certain and "detail" not in repr(found)


@pytest.mark.parametrize("server", [False, True], ids=["plugin", "webhook"])
def test_a_hung_or_closed_port_is_unreachable(fetcher, silent_port, closed_port, server):
    for port in (silent_port, closed_port):
        found = failure(fetcher(seconds=0.3, server=server).chart, f"http://127.0.0.1:{port}", "web", "*", argocd())
        assert (found.certain, found.cause) == (False, f"127.0.0.1:{port} cannot be reached")


def test_the_secrets_proxy_is_used(web, fetcher, closed_port):
    url = f"http://127.0.0.1:{closed_port}"
    web.routes[f"{url}/index.yaml"] = b"apiVersion: v1\nentries: {}"
    access = argocd(secret(url, proxy=f"http://a:b@{web.host}"))
    assert verdict(fetcher(server=True).chart, url, "web", "*", access) == ("path-missing", True)
    assert web.requests[0].headers["Proxy-Authorization"] == "Basic YTpi"
    exempt = argocd(secret(url, proxy=web.url, noProxy="127.0.0.0/8"))
    assert "cannot be reached" in failure(fetcher(server=True).chart, url, "web", "*", exempt).message


def test_link_local_and_metadata_addresses_are_forbidden_and_private_ones_are_not():
    forbidden = ["169.254.169.254", "::ffff:169.254.0.1", "64:ff9b::a9fe:1", "fe80::1%eth0", "fd00:ec2::254"]
    allowed = ["127.0.0.1", "::1", "10.0.0.1", "192.168.0.1", "fd00::1", "192.0.2.1"]
    assert list(filter(hosts.is_forbidden, forbidden + allowed)) == forbidden


def test_the_webhook_makes_no_request_to_a_forbidden_address(web, fetcher, monkeypatch):
    monkeypatch.setattr(hosts, "is_forbidden", lambda _: True)
    one = fetcher(server=True)
    found = [
        failure(one.download, f"{web.url}/values.yaml", argocd()),
        failure(one.chart, web.url, "web", "*", argocd()),
        failure(one.oci, f"oci://{web.host}/a", "1", argocd()),
        *(failure(one.git, f"{scheme}://{web.host}/a", "", argocd()) for scheme in ("http", "git", "ssh")),
    ]
    assert all("does not contact" in problem.message for problem in found)
    assert web.requests == []
    assert fetcher().download(f"{web.url}/values.yaml", ANYONE)


def test_a_redirect_is_vetted_too(web, serve, fetcher, monkeypatch):
    def redirect(_):
        monkeypatch.setattr(hosts, "is_forbidden", lambda _: True)
        return 302, {"Location": f"{web.url}/values.yaml"}, b""

    front = serve(Web)
    front.routes["/a"] = redirect
    assert "does not contact" in failure(fetcher(server=True).download, f"{front.url}/a", argocd()).message
    assert web.requests == []
