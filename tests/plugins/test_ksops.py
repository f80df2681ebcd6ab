"""The ksops generator, from its files' clear keys."""

import pytest
import yaml

from tests.lab.objects import dump
from tests.plugin.support import app
from tests.plugins.support import graded, only

FLAGS = "--enable-alpha-plugins --enable-exec"
HIDDEN = "ENC[AES256_GCM,data:c2VjcmV0,iv:aXY=,tag:dGFn,type:str]"


def generator(**fields):
    metadata = {"name": "secrets", "annotations": {"config.kubernetes.io/function": "exec: {path: ksops}"}}
    return dump({"apiVersion": "viaduct.ai/v1", "kind": "ksops", "metadata": metadata, **fields})


def encrypted(**metadata):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login", **metadata}}
    return dump(secret | {"data": {"password": HIDDEN}, "sops": {"mac": HIDDEN}})


FILES = {
    "kustomization.yaml": "namePrefix: k-\ngenerators: [secrets/generator.yaml]\n",
    "secrets/generator.yaml": generator(files=["./secrets/login.yaml"]),
    "secrets/login.yaml": encrypted(),
}


@pytest.fixture
def build(repo, check, tmp_path):
    """A plain Kustomize source, under those build options."""

    def run(files=None, options=FLAGS):
        settings = {"settings": {"kustomize.buildOptions": options} if options else {}}
        repo.write({"apps/web.yaml": app("web", "web"), ".gitops-check.yaml": yaml.safe_dump(settings)})
        repo.write({f"web/{name}": content for name, content in (FILES | (files or {})).items()})
        return check("apps")

    return run


def resources(outcome):
    assert graded(outcome) == []
    return outcome.json["applications"][0]["resources"]


def test_its_objects_are_built_with_the_others(build, render):
    assert resources(build()) == resources(build(options="")) == ["/Secret:default/k-login"]
    inline = {"kustomization.yaml": yaml.safe_dump({"generators": [FILES["secrets/generator.yaml"]]})}
    assert resources(build(inline)) == ["/Secret:default/login"]
    assert list(render(f"kustomize build {FLAGS}", FILES).objects["k-login"]["data"]) == ["password"]


def test_its_clear_keys_are_checked(build):
    assert build({"secrets/login.yaml": encrypted(labels={"team": "a b"})}).errors == ["label-invalid"]


def test_a_secret_from_files_has_their_keys(render):
    secret = {"metadata": {"name": "tls"}, "type": "kubernetes.io/tls", "files": ["tls.crt=a.enc"], "envs": ["b.env"]}
    files = {"a.enc": f'{{"data": "{HIDDEN}"}}', "b.env": f"tls.key={HIDDEN}\nsops_mac={HIDDEN}\n"}
    outcome = render(
        f"kustomize build {FLAGS}", FILES | files | {"secrets/generator.yaml": generator(secretFrom=[secret])}
    )
    assert (graded(outcome), sorted(outcome.objects["k-tls"]["stringData"])) == ([], ["tls.crt", "tls.key"])


def test_it_can_replace_a_secret_and_ask_for_a_hash(build):
    replacing = {
        "kustomization.yaml": "resources: [plain.yaml]\ngenerators: [secrets/generator.yaml]",
        "plain.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: login}}",
        "secrets/login.yaml": encrypted(annotations={"kustomize.config.k8s.io/behavior": "replace"}),
    }
    assert resources(build(replacing)) == ["/Secret:default/login"]
    (hashed,) = resources(
        build({"secrets/login.yaml": encrypted(annotations={"kustomize.config.k8s.io/needs-hash": "true"})})
    )
    assert hashed.startswith("/Secret:default/k-login-")


@pytest.mark.parametrize(
    ("files", "options", "severity", "said"),
    [
        ({"secrets/generator.yaml": generator(files=["secrets/lgoin.yaml"])}, FLAGS, "error", "does not exist"),
        ({"secrets/login.yaml": encrypted().replace("ENC", "")}, FLAGS, "error", "is not encrypted"),
        ({}, "--enable-helm", "error", FLAGS),
        ({}, "--enable-alpha-plugins", "warning", "leaves out"),
        ({"secrets/login.yaml": encrypted(name=HIDDEN)}, FLAGS, "unverified", "has encrypted the kind or the name"),
    ],
)
def test_faults(build, files, options, severity, said):
    finding = only(build(files, options), severity)
    assert said in finding["message"]
    assert (finding["file"], finding["line"]) == ("web/kustomization.yaml", 2)
