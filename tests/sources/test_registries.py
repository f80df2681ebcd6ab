import json
import os

import pytest

from tests.lab.processes import run
from tests.lab.servers import Registry, archive, chart_files
from tests.lab.servers.registry import LAYER
from tests.sources.support import ANYONE, LOGIN, PASSWORD, argocd, content, failure, secret, verdict


@pytest.fixture
def registry(serve):
    server = serve(Registry)
    for version in ("1.0.0", "1.1.0", "1.2.0", "1.3.0+build", "2.0.0"):
        server.add_chart("charts", "web", version, {"values.yaml": version})
    return server


@pytest.fixture
def private(serve, monkeypatch, tmp_path):
    server = serve(Registry, login=LOGIN, tls=True)
    server.add_chart("charts", "web", "1.0.0")
    monkeypatch.setenv("SSL_CERT_FILE", str(server.ca_file))
    for name in ("HELM_CONFIG_HOME", "DOCKER_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / name))
    return server


@pytest.mark.parametrize("scheme", ["", "oci://"])
def test_a_range_reads_every_page_of_tags_and_an_exact_version_is_cached(registry, fetcher, scheme):
    url = f"{scheme}{registry.host}/charts"
    assert fetcher().chart(url, "web", "1.x", ANYONE).read("values.yaml") == b"1.3.0+build"
    assert fetcher(offline=True).chart(url, "web", "1.3.0+build", ANYONE).revision == "1.3.0+build"


def test_a_missing_chart_or_version_is_an_error(registry, fetcher):
    url, one = f"{registry.host}/charts", fetcher()
    assert verdict(one.chart, url, "db", "1.0.0", ANYONE) == ("repo-missing", True)
    assert verdict(one.chart, url, "../web", "1.0.0", ANYONE) == ("repo-missing", True)
    assert verdict(one.chart, url, "web", "../../x", ANYONE) == ("revision-missing", True)
    assert failure(one.chart, url, "web", "1.2.1", ANYONE).hint == 'did you mean "1.2.0"?'
    assert failure(one.chart, url, "web", "3.x", ANYONE).hint == "the latest is 2.0.0"


def test_an_oci_source_is_found_by_tag_digest_or_range(registry, fetcher):
    digest = registry.add_artifact("apps", "1.0.0", {"./web/a.yaml": "one"})
    registry.add_artifact("apps", "2.0.0", {"web/a.yaml": "two"})
    registry.add_artifact("apps", "2.x", {"web/a.yaml": "a tag beats a range"})
    url, one = f"oci://{registry.host}/apps", fetcher(server=True)
    access = argocd(secret(url, insecureOCIForceHttp="true"))
    for revision in ("1.0.0", digest, "1.x"):
        tree = one.oci(url, revision, access)
        assert (tree.revision, content(tree)) == (digest, {"web/a.yaml": "one"})
    assert one.oci(url, "2.x", access).read("web/a.yaml") == b"a tag beats a range"
    assert "insecureOCIForceHttp" in failure(one.oci, url, "1.0.0", argocd()).hint


def test_a_chart_as_an_oci_source_loses_its_top_folder(registry, fetcher):
    assert "Chart.yaml" in fetcher().oci(f"oci://{registry.host}/charts/web", "1.0.0", ANYONE).entries


def test_an_artifact_needs_one_layer_that_matches_its_digest(registry, fetcher):
    layer, url = archive({"a": "a"}), f"oci://{registry.host}/apps"
    registry.add_layers("apps", "two", [(LAYER, layer), (LAYER, layer)])
    registry.add_layers("apps", "signed", [(LAYER, layer), ("application/json", b"{}")])
    assert verdict(fetcher().oci, url, "two", ANYONE) == ("render-failed", True)
    genuine, registry.blobs = registry.blobs, dict.fromkeys(registry.blobs, archive({"a": "forged"}))
    assert not failure(fetcher().oci, url, "signed", ANYONE).certain
    registry.blobs = genuine
    assert fetcher().oci(url, "signed", ANYONE).read("a") == b"a"


def test_the_webhook_trades_argo_cds_login_for_a_token(private, fetcher):
    url, one = f"{private.host}/charts", fetcher(server=True)
    assert one.chart(url, "web", "1.0.0", argocd(secret(url, enableOCI="true", **PASSWORD))).entries
    assert one.chart(f"oci://{url}", "web", "*", argocd(secret(private.host, enableOCI="true", **PASSWORD))).entries
    wrong = argocd(secret(url, enableOCI="true", username=LOGIN[0], password="wrong"))
    assert verdict(one.chart, url, "web", "1.0.0", wrong) == ("repo-missing", True)
    # With no Secret, helm may find a login that is mounted into the repo-server.
    assert verdict(one.chart, url, "web", "1.0.0", argocd()) == ("repo-missing", False)


def test_the_plugin_reads_what_helm_pushed_after_helm_registry_login(private, fetcher, tmp_path):
    url = f"oci://{private.host}/pushed"
    assert verdict(fetcher().chart, url, "db", "1.0.0+a", ANYONE) == ("repo-missing", False)
    (tmp_path / "db.tgz").write_bytes(archive(chart_files("db", "1.0.0+a")))
    run("helm", "registry", "login", private.host, "--username", LOGIN[0], "--password-stdin", input=LOGIN[1])
    run("helm", "push", tmp_path / "db.tgz", url)
    assert list(fetcher().chart(url, "db", "1.0.0+a", ANYONE).entries) == ["Chart.yaml"]


def test_the_plugin_asks_dockers_credential_helper(private, fetcher, tmp_path, monkeypatch):
    (folder := tmp_path / "DOCKER_CONFIG").mkdir()
    (folder / "config.json").write_text(json.dumps({"credHelpers": {private.host: "lab"}}))
    answer = json.dumps({"Username": LOGIN[0], "Secret": LOGIN[1]})
    (helper := folder / "docker-credential-lab").write_text(
        f"#!/bin/sh\n[ $(cat) = {private.host} ] && echo '{answer}'"
    )
    helper.chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    assert fetcher().chart(f"{private.host}/charts", "web", "1.0.0", ANYONE).entries


def test_a_missing_tag_is_an_error_even_where_tags_may_not_be_listed(registry, fetcher):
    registry.routes["/v2/charts/web/tags/list"] = lambda _: (403, {}, b"")
    assert verdict(fetcher().chart, f"{registry.host}/charts", "web", "9.0.0", ANYONE) == ("revision-missing", True)
    assert verdict(fetcher().chart, f"{registry.host}/charts", "web", "1.x", ANYONE) == ("repo-missing", False)
