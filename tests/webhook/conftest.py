import base64
import uuid

import pytest

from tests.lab import objects
from tests.lab.kube import APPLICATIONS, Kube
from tests.lab.processes import run
from tests.webhook.release import Release


@pytest.fixture(scope="package")
def client_certificate(tmp_path_factory):
    """The API server's certificate, which is its own CA, and its key."""
    folder = tmp_path_factory.mktemp("client")
    key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", folder / "tls.key")
    run("openssl", "req", "-x509", *key, "-subj", "/CN=api-server", "-days", "1", "-out", folder / "tls.crt")
    return folder / "tls.crt", folder / "tls.key"


@pytest.fixture(scope="package")
def shared_kube(tmp_path_factory, client_certificate):
    """One for all these modules, and it shows webhooks a client certificate if they ask."""
    folder = tmp_path_factory.mktemp("kube")
    certificate, key = (base64.b64encode(each.read_bytes()).decode() for each in client_certificate)
    user = {"name": "*", "user": {"client-certificate-data": certificate, "client-key-data": key}}
    (folder / "callers.yaml").write_text(objects.dump({"apiVersion": "v1", "kind": "Config", "users": [user]}))
    version = {"apiVersion": "apiserver.config.k8s.io/v1"}
    settings = {**version, "kind": "WebhookAdmissionConfiguration", "kubeConfigFile": str(folder / "callers.yaml")}
    plugins = [{"name": "ValidatingAdmissionWebhook", "configuration": settings}]
    (folder / "admission.yaml").write_text(
        objects.dump({**version, "kind": "AdmissionConfiguration", "plugins": plugins})
    )
    with Kube(folder, [f"--admission-control-config-file={folder / 'admission.yaml'}"]) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def kube(shared_kube):
    yield shared_kube
    shared_kube.request("DELETE", APPLICATIONS)


@pytest.fixture(scope="module")
def release(kube, tmp_path_factory, request):
    """The chart with the module's VALUES, and its pods running."""
    with Release(kube, tmp_path_factory.mktemp("release"), getattr(request.module, "VALUES", {})) as installed:
        yield installed


@pytest.fixture
def repo(git_daemon):
    return git_daemon.repo(f"repo-{uuid.uuid4().hex[:8]}")
