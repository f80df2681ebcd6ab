"""The real gitops-check-webhook, registered with an API server under the chart's own rules."""

import base64
import json
from contextlib import suppress
from pathlib import Path

import requests
import yaml
from prometheus_client.parser import text_string_to_metric_families

from gitops_check_webhook.certificates.identity import issue
from tests.lab import objects
from tests.lab.kube import APPLICATIONS
from tests.lab.processes import Service, free_port, run, wait_for

CHART = Path(__file__).parents[2] / "charts" / "gitops-check"
CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
# Broken in two ways, in case a test's configuration ignores one. With no project, nothing is fetched for it.
PROBE = objects.application(
    "lab-probe",
    "https://git.example.com/none.git",
    "app",
    project="no-such-project",
    destination={"server": None, "name": "no-such-cluster"},
)


def render_chart(values=None, *flags, release="gitops-check", namespace="argocd"):
    argv = ("helm", "template", release, CHART, "--namespace", namespace, "--values", "-", *flags)
    return [each for each in yaml.safe_load_all(run(*argv, input=json.dumps(values or {})).stdout) if each]


def probe(kube):
    """The API server's response to a dry run of a broken Application."""
    return kube.request("POST", APPLICATIONS, params={"dryRun": "All"}, json=PROBE)


def log_events(text, event=None):
    lines = [json.loads(line) for line in text.splitlines(keepends=True) if line.endswith("}\n")]
    return [line for line in lines if event in (None, line["event"])]


def metric(text, name, **labels):
    """The sum of the samples that have these labels."""
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())


class Webhook(Service):
    """`config` is the configuration file, as a dictionary or text, and `values` are the chart's.

    `flags` follow the command and `wrapper` precedes it. With `register=False`, call `register` yourself.
    """

    def __init__(self, kube, folder, config=None, *, values=None, flags=(), wrapper=(), env=None, register=True):
        super().__init__(folder)
        self.kube = kube
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.ca_file = self.folder / "ca.crt"
        self._config, self._values, self._env, self._register = config, values or {}, env, register
        self._flags, self._wrapper = list(flags), list(wrapper)

    def start(self):
        self.launch()
        if self._register:
            self.register()

    def launch(self):
        """Starts the process and waits until it is ready."""
        self.write_certificate(issue(["127.0.0.1"], 86400))
        config = {"version": 1, **(self._config or {})} if not isinstance(self._config, str) else None
        (self.folder / "config.yaml").write_text(objects.dump(config) if config else self._config)
        self.process = self.spawn(
            "webhook",
            *self._wrapper,
            *("gitops-check-webhook", f"--listen=127.0.0.1:{self.port}", "--tls-cert=tls.crt", "--tls-key=tls.key"),
            *(f"--kubeconfig={self.kube.kubeconfig}", "--config=config.yaml", f"--cache-dir={self.folder / 'cache'}"),
            *self._flags,
            env=self._env,
        )
        self.process.wait_until(self.ready)

    def write_certificate(self, identity):
        for name, content in (("ca.crt", identity.ca), ("tls.crt", identity.certificate), ("tls.key", identity.key)):
            (self.folder / name).write_bytes(content)

    def register(self):
        """Returns once the API server calls the webhook."""
        values = {"failurePolicy": "Fail", "timeoutSeconds": 30, **self._values}
        (configuration,) = render_chart(values, "--show-only=templates/webhook.yaml")
        bundle = base64.b64encode(self.ca_file.read_bytes()).decode()
        for each in configuration["webhooks"]:
            each["clientConfig"] = {"url": f"{self.url}/validate", "caBundle": bundle}
        response = self.kube.request("POST", CONFIGURATIONS, json=configuration)
        assert response.ok, response.text
        self.cleanup.callback(self.unregister)
        self.process.wait_until(self._is_called)

    def unregister(self):
        """Returns once the API server has stopped calling it."""
        with suppress(OSError):  # the API server has gone first
            self.kube.request("DELETE", f"{CONFIGURATIONS}/gitops-check")
            wait_for(lambda: (response := probe(self.kube)).ok and "no-such" not in response.headers.get("Warning", ""))

    def request(self, method, path, **options):
        """Straight to the webhook, past the API server."""
        with requests.Session() as session:
            session.trust_env = False
            return session.request(method, self.url + path, **{"verify": str(self.ca_file), "timeout": 60, **options})

    def ready(self):
        with suppress(OSError):
            return self.request("GET", "/readyz").ok
        return False

    def metric(self, name, **labels):
        return metric(self.request("GET", "/metrics").text, name, **labels)

    def admissions(self):
        """The logged answers: those that denied, warned or left something unverified."""
        return [each for each in log_events(self.logs(), "admission") if each["application"] != "argocd/lab-probe"]

    def denials(self):
        """Each has operation, application (namespace/name), user, dry_run, message and findings."""
        return [each for each in self.admissions() if not each["allowed"]]

    def _is_called(self):
        before = self.metric("gitops_check_admissions_total")
        probe(self.kube)
        return self.metric("gitops_check_admissions_total") > before
