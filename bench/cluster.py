"""An API server with gitops-check and the webhooks that it is compared with. A label picks the one that answers."""

from pathlib import Path

from bench.client import create_namespaces, send_all
from tests.lab.environment import PROJECT
from tests.lab.kube import APPLICATIONS, Kube
from tests.lab.objects import application, merged
from tests.lab.processes import Service, free_port, listening, wait_for
from tests.lab.webhook import CONFIGURATIONS, Webhook, log_events

_RIVAL = "bench.example.com/rival"


def for_rival(name, app):
    """The same Application, which `trivial`, `opa` or `none` answers in gitops-check's place."""
    return merged(app, {"metadata": {"labels": {_RIVAL: name}}})


class Cluster(Service):
    def __init__(self, folder, fleet, size, markers):
        super().__init__(folder)
        self.fleet, self.size = fleet, size
        self._config = {"webhook": {"readMarkers": markers}}

    def start(self):
        self.kube = self.cleanup.enter_context(Kube(self.folder / "kube"))
        self.sample = [self.fleet.application(number) for number in range(min(30, self.fleet.size))]
        standing = [self.fleet.standing_application(number) for number in range(self.size)]
        create_namespaces(self.kube, self.sample + standing)
        send_all(self.kube, standing, clients=4)
        self.webhook = self.cleanup.enter_context(Webhook(self.kube, self.folder / "webhook", self._config))
        self._register(self._start_rivals())
        self.wait_for_audit()

    def wait_for_audit(self):
        """A new replica first audits every Application, which would share the cores with what is measured."""
        wait_for(lambda: log_events(self.webhook.logs(), "audit finished"), 600, interval=0.5)

    def _start_rivals(self):
        certificate, key = self.webhook.folder / "tls.crt", self.webhook.folder / "tls.key"
        ports = {"trivial": free_port(), "opa": free_port()}
        self.spawn(
            "trivial",
            *("gunicorn", f"--bind=127.0.0.1:{ports['trivial']}", f"--certfile={certificate}", f"--keyfile={key}"),
            *("--threads=50", "--keep-alive=120", "--no-control-socket", f"--pythonpath={PROJECT}"),
            "bench.trivial:app",
        ).wait_until(lambda: listening(ports["trivial"]))
        self.spawn(
            "opa",
            *("opa", "run", "--server", "--skip-version-check", f"--addr=127.0.0.1:{ports['opa']}"),
            *(f"--tls-cert-file={certificate}", f"--tls-private-key-file={key}", "--log-level=error"),
            Path(__file__).with_name("trivial.rego"),
        ).wait_until(lambda: listening(ports["opa"]))
        return ports

    def _register(self, ports):
        """Each rival gets gitops-check's own rules and match conditions, so only the server differs."""
        path = f"{CONFIGURATIONS}/gitops-check"
        own = self.kube.request("GET", path).json()["webhooks"]
        unlabelled = {"objectSelector": {"matchExpressions": [{"key": _RIVAL, "operator": "DoesNotExist"}]}}
        webhooks = [merged(webhook, unlabelled) for webhook in own]
        [on_create] = [
            webhook
            for webhook in own
            if any("CREATE" in rule["operations"] and "applications" in rule["resources"] for rule in webhook["rules"])
        ]
        for name, port in ports.items():
            rival = {
                "name": f"{name}.bench.example.com",
                "clientConfig": {"url": f"https://127.0.0.1:{port}/"},
                "objectSelector": {"matchLabels": {_RIVAL: name}},
            }
            webhooks.append(merged(on_create, rival))
        response = self.kube.request("PATCH", path, json={"webhooks": webhooks})
        assert response.ok, response.text
        broken = for_rival("trivial", application("broken", "", None, project="no-such-project"))
        wait_for(lambda: self.kube.request("POST", f"{APPLICATIONS}?dryRun=All", json=broken).ok)
