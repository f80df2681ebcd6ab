"""One process started as the manual shows, with a certificate from files."""

import json
import socket
import ssl
import sys

import pytest

from gitops_check.base import sandbox
from gitops_check_webhook.admission.review import REQUEST_BYTES
from gitops_check_webhook.certificates.identity import issue
from gitops_check_webhook.main import main
from tests.lab import objects
from tests.lab.processes import listening, wait_for
from tests.lab.webhook import PROBE, Webhook, log_events
from tests.webhook.traffic import create, review

JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def webhook(kube, tmp_path_factory):
    with Webhook(kube, tmp_path_factory.mktemp("webhook"), {"webhook": {"auditSeconds": 0}}) as running:
        yield running


@pytest.fixture
def cold(kube, tmp_path):
    class Cold(Webhook):
        def ready(self):
            return listening(self.port) and self.request("GET", "/healthz").ok

    flags = [f"--kubeconfig={kube.kubeconfig_for('nobody')}", "--argocd-namespace=argocd"]
    with Cold(kube, tmp_path, flags=flags, register=False) as running:
        yield running


def connect(webhook):
    context = ssl.create_default_context(cafile=webhook.ca_file)
    return context.wrap_socket(socket.create_connection(("127.0.0.1", webhook.port), 60), server_hostname="127.0.0.1")


def test_plain_validate_answers_with_the_requests_uid_and_names_the_rule(webhook):
    answer = webhook.request("POST", "/validate?timeout=10s", data=review(), headers=JSON).json()
    assert (answer["apiVersion"], answer["kind"]) == ("admission.k8s.io/v1", "AdmissionReview")
    assert (answer["response"]["uid"], answer["response"]["allowed"]) == ("the-uid", False)
    assert "project-missing" in answer["response"]["status"]["message"]
    assert "patch" not in answer["response"]


@pytest.mark.parametrize(
    ("method", "path", "options", "code", "reason"),
    [
        ("POST", "/validate", {"data": "{", "headers": JSON}, 400, "not JSON"),
        ("POST", "/validate", {"data": "[" * 100_000, "headers": JSON}, 400, "nested more than"),
        ("POST", "/validate", {"data": review()}, 415, "application/json"),
        ("POST", "/validate", {"data": " " * (REQUEST_BYTES + 1), "headers": JSON}, 413, "larger than"),
        (
            "POST",
            "/validate",
            {"data": iter([b" " * 1000] * (REQUEST_BYTES // 1000 + 1)), "headers": JSON},
            413,
            "larger",
        ),
        ("GET", "/validate", {}, 405, "not allowed"),
        ("POST", "/mutate", {}, 404, "/validate"),
    ],
)
def test_a_bad_request_gets_a_line_of_text_and_is_counted(webhook, method, path, options, code, reason):
    before = webhook.metric("gitops_check_refused_requests_total", code=str(code))
    response = webhook.request(method, path, **options)
    assert (response.status_code, response.text.count("\n")) == (code, 1)
    assert reason in response.text
    assert webhook.metric("gitops_check_refused_requests_total", code=str(code)) == before + 1


def test_a_body_in_broken_chunks_is_a_bad_request(webhook):
    with connect(webhook) as connection:
        head = "POST /validate HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\nTransfer-Encoding: chunked"
        connection.sendall(f"{head}\r\n\r\nnot a size\r\n".encode())
        assert connection.recv(1000).startswith(b"HTTP/1.1 400")


def test_a_denial_is_logged_as_json_and_counted(kube, webhook):
    labels = {"operation": "CREATE", "outcome": "denied", "dry_run": "false"}
    before = webhook.metric("gitops_check_admissions_total", **labels)
    assert create(kube, objects.merged(PROBE, {"metadata": {"name": "logged"}})).status_code == 403
    line = webhook.denials()[-1]
    assert (line["application"], line["user"], line["dry_run"]) == ("argocd/logged", "admin", False)
    assert "project-missing" in {each["rule"] for each in line["findings"]}
    assert webhook.metric("gitops_check_admissions_total", **labels) == before + 1
    assert webhook.metric("gitops_check_admission_findings_total", rule="project-missing", severity="error")


def test_replaced_certificate_files_are_served_with_no_restart_once_both_are_there(webhook):
    def served():
        return ssl.get_server_certificate(("127.0.0.1", webhook.port)).encode()

    old, new = served(), issue(["127.0.0.1"], 3600)
    (webhook.folder / "tls.crt").write_bytes(new.certificate)
    wait_for(lambda: any(each["task"] == "certificate" for each in log_events(webhook.logs(), "retrying")))
    assert served() == old
    webhook.write_certificate(new)
    wait_for(lambda: served() == new.certificate)
    assert webhook.ready()


def test_every_line_of_the_log_is_json(webhook):
    assert {"time", "level", "event"} <= set.intersection(
        *(set(json.loads(line)) for line in webhook.logs().splitlines())
    )


def test_a_replica_that_cannot_load_is_alive_but_not_ready_and_calls_nothing_missing(cold):
    wait_for(lambda: "forbidden" in cold.request("GET", "/readyz").text)
    assert cold.request("GET", "/readyz").status_code == 503
    response = cold.request("POST", "/validate?timeout=1s", data=review(), headers=JSON).json()["response"]
    assert response["allowed"]
    assert "unverified" in response["warnings"][0]


def test_a_connection_that_was_never_used_does_not_delay_shutdown(cold):
    with connect(cold):
        cold.process.popen.terminate()
        # Waiting for it would take 30 s.
        assert cold.process.popen.wait(25) == 0


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--listen=8443"], "HOST:PORT"),
        (["--tls-cert=tls.crt"], "both --tls-cert and --tls-key"),
        (["--tls-cert=absent", "--tls-key=absent"], "PEM files"),
        (["--config=absent.yaml"], "absent.yaml"),
        (["--kubeconfig=absent.yaml"], "kubeconfig"),
        (["--client-name=api-server"], "needs --client-ca"),
    ],
)
def test_a_wrong_command_line_ends_with_its_cause(tmp_path, monkeypatch, capsys, flags, reason):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="2"):
        sys.exit(main(["--listen=127.0.0.1:0", *flags]))
    assert reason in capsys.readouterr().err.splitlines()[-1]


def test_without_landlock_it_refuses_to_start_if_a_sandbox_is_required(monkeypatch, capsys):
    monkeypatch.setattr(sandbox, "available", lambda: False)
    assert main(["--listen=127.0.0.1:0", "--require-sandbox"]) == 2
    assert "requireSandbox" in capsys.readouterr().err
