"""Reaching an API server as kubectl does."""

import ssl

import pytest

from gitops_check.state.api import Api, ApiError
from tests.lab.objects import dump
from tests.lab.processes import run
from tests.lab.servers.web import Web, self_signed


class OldCluster(Web):
    """Its certificates lack extensions that Python, unlike Go, demands from 3.13 on. It wants a client's."""

    def _context(self):
        self.ca_file, ca_key = self_signed(self.folder, "ca")
        _, key = self_signed(self.folder, "server")
        self.client = self_signed(self.folder, "client")
        (self.folder / "ext").write_text("subjectAltName=IP:127.0.0.1\n")
        request = run("openssl", "req", "-new", "-key", key, "-subj", "/CN=server").stdout
        signing = ("-CA", self.ca_file, "-CAkey", ca_key, "-set_serial", "1", "-extfile", self.folder / "ext")
        run("openssl", "x509", "-req", *signing, "-out", self.folder / "server.crt", input=request)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.folder / "server.crt", key)
        context.load_verify_locations(self.client[0])
        context.verify_mode = ssl.CERT_REQUIRED
        return context


@pytest.fixture
def server(tmp_path):
    with OldCluster(tmp_path, tls=True) as running:
        running.routes["/version"] = b'{"major": "1"}'
        yield running


def version(server, **trust):
    user = dict(zip(("client-certificate", "client-key"), map(str, server.client), strict=True))
    config = {
        "clusters": [{"name": "old", "cluster": {"server": server.url, **trust}}],
        "users": [{"name": "me", "user": user}],
        "contexts": [{"name": "old", "context": {"cluster": "old", "user": "me"}}],
        "current-context": "old",
    }
    (server.folder / "kubeconfig").write_text(dump(config))
    return Api.connect(str(server.folder / "kubeconfig")).get("/version")


def test_an_old_clusters_certificate_is_accepted_from_its_own_authority_only(server):
    assert version(server, **{"certificate-authority": str(server.ca_file)}) == {"major": "1"}
    for trust in ({"certificate-authority": str(server.client[0])}, {}):
        with pytest.raises(ApiError, match="certificate"):
            version(server, **trust)


def test_verification_can_be_turned_off(server):
    assert version(server, **{"insecure-skip-tls-verify": True}) == {"major": "1"}
