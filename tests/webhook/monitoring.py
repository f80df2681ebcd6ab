"""The chart's own alerts and dashboard, on a Prometheus that scrapes a release's pods."""

import json

from tests.lab.prometheus import Prometheus
from tests.lab.webhook import render_chart
from tests.webhook.release import NAME

# What Grafana would put in their place.
_VARIABLES = {"$project": ".*", "$__range": "1h", "$__rate_interval": "1h"}


class Monitoring(Prometheus):
    def __init__(self, folder, release):
        rendered = render_chart({**release.values, "alerts": {"enabled": True}, "dashboard": {"enabled": True}})
        (rule,) = (found for found in rendered if found["kind"] == "PrometheusRule")
        (config_map,) = (found for found in rendered if "grafana_dashboard" in found["metadata"]["labels"])
        (dashboard,) = map(json.loads, config_map["data"].values())
        super().__init__(folder, rule["spec"])
        self.release = release
        self.rules = {alert["alert"]: alert["expr"] for alert in rule["spec"]["groups"][0]["rules"]}
        self.panels = {panel["title"]: [target["expr"] for target in panel["targets"]] for panel in dashboard["panels"]}

    def follow_pods(self, others=()):
        """With the labels that the Prometheus operator gives a ServiceMonitor's targets."""
        pods = {pod.port: {"namespace": "argocd", "service": NAME} for pod in self.release.pods}
        self.scrape(pods | {port: {} for port in others})

    def panel(self, title, index=0):
        expression = self.panels[title][index]
        for name, value in _VARIABLES.items():
            expression = expression.replace(name, value)
        return self.query(expression)

    def rows(self, title, *columns):
        return {tuple(labels[column] for column in columns) for labels, _ in self.panel(title)}
