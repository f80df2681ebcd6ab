"""Definitions of plugins, and the folders that they are given."""

from tests.lab.objects import config_map, dump
from tests.plugin.support import CHART

KUSTOMIZATION = {"kustomization.yaml": "resources: [map.yaml]\nnamePrefix: k-\n", "map.yaml": dump(config_map("web"))}
VALUES_CHART = {
    "Chart.yaml": CHART,
    "values.yaml": "colour: red\nsize: 1\n",
    "prod.yaml": "colour: green\n",
    "templates/map.yaml": (
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }} }\ndata:\n"
        "  colour: {{ .Values.colour | quote }}\n  size: {{ .Values.size | quote }}\n"
        "  namespace: {{ .Release.Namespace }}\n"
        '  kinds: {{ .Capabilities.APIVersions.Has "apps/v1/Deployment" | quote }}\n'
    ),
}


def command(words):
    """A string is a script for sh."""
    return {"command": ["sh", "-c"], "args": [words]} if isinstance(words, str) else {"command": words}


def definition(name, generate, init=None, find=None, **spec):
    spec |= {"generate": command(generate)} | ({"init": command(init)} if init else {})
    spec |= {"discover": {"find": command(find)}} if find else {}
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "ConfigManagementPlugin",
        "metadata": {"name": name},
        "spec": spec,
    }


def definitions_map(*definitions):
    body = config_map("plugins", data={f"{found['metadata']['name']}.yaml": dump(found) for found in definitions})
    body["metadata"]["namespace"] = "argocd"
    return body


def repo_server(*names):
    """With a sidecar for each of those plugins."""
    mount = {"name": "definitions", "mountPath": "/home/argocd/cmp-server/config/plugin.yaml"}
    sidecars = [
        {"name": f"sidecar-{number}", "image": "busybox", "volumeMounts": [mount | {"subPath": f"{name}.yaml"}]}
        for number, name in enumerate(names)
    ]
    pod = {
        "containers": [{"name": "repo-server", "image": "argocd"}, *sidecars],
        "volumes": [{"name": "definitions", "configMap": {"name": "plugins"}}],
    }
    labels = {"app": "repo-server"}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "argocd-repo-server", "namespace": "argocd"},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}},
    }


def installed(*definitions):
    """Files that make the configuration list those plugins."""
    return {"argocd/plugins.yaml": dump(*definitions), ".gitops-check.yaml": "plugins: [argocd/plugins.yaml]\n"}


def graded(outcome):
    return [(finding["rule"], finding["severity"]) for finding in outcome.json["findings"]]


def only(outcome, severity):
    """The one finding, which has that severity."""
    (finding,) = outcome.json["findings"]
    assert finding["severity"] == severity, finding
    return finding
