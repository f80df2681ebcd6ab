"""A real Prometheus, with rules to evaluate and targets that a test can change."""

import json
from contextlib import suppress

import requests

from tests.lab import objects
from tests.lab.environment import PROMETHEUS
from tests.lab.processes import Service, free_port


class Prometheus(Service):
    """`rules` is the spec of a PrometheusRule."""

    def __init__(self, folder, rules):
        super().__init__(folder)
        self._address = f"127.0.0.1:{free_port()}"
        self._rules = rules
        self._session = self.cleanup.enter_context(requests.Session())
        self._session.trust_env = False

    def start(self):
        job = {
            "job_name": "lab",
            "scheme": "https",
            "tls_config": {"insecure_skip_verify": True},
            # The lab's API server wants it for /metrics, and the webhook ignores it.
            "bearer_token": "admin",
            "file_sd_configs": [{"files": ["targets.json"], "refresh_interval": "1s"}],
        }
        every = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        config = {"global": every, "rule_files": ["rules.yaml"], "scrape_configs": [job]}
        (self.folder / "prometheus.yaml").write_text(objects.dump(config))
        (self.folder / "rules.yaml").write_text(objects.dump(self._rules))
        self.scrape({})
        self.spawn(
            "prometheus",
            *(PROMETHEUS, "--config.file=prometheus.yaml", f"--web.listen-address={self._address}"),
            # So that a query about a time to come still sees the latest samples.
            "--query.lookback-delta=60d",
        ).wait_until(self._ready)

    def scrape(self, labels_by_port):
        targets = [{"targets": [f"127.0.0.1:{port}"], "labels": labels} for port, labels in labels_by_port.items()]
        (self.folder / "next.json").write_text(json.dumps(targets))
        (self.folder / "next.json").replace(self.folder / "targets.json")

    def query(self, expression, time=None):
        """The labels and the value of each series."""
        result = self._get("query", query=expression, time=time)["result"]
        return [(series["metric"], float(series["value"][1])) for series in result]

    def alerts(self, name):
        """The labels of those that fire, or that will once their `for` has passed."""
        return [alert["labels"] for alert in self._get("alerts")["alerts"] if alert["labels"]["alertname"] == name]

    def _get(self, path, **params):
        response = self._session.get(f"http://{self._address}/api/v1/{path}", params=params, timeout=60)
        assert response.ok, response.text
        return response.json()["data"]

    def _ready(self):
        with suppress(OSError):
            return self._session.get(f"http://{self._address}/-/ready", timeout=10).ok
        return False
