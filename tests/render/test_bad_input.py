"""Whatever a repository's files hold, a render gives a result and does not raise."""

import json
import random

import pytest

from tests.render.support import Bench, chart, config_map, target

ODD = [None, True, 1, 1.5, "", ".", "..", "/", "a\0b", "*", "[", "-x", "$", "a=b=c", "é\n: x", "file:///x", [], {}]
ODD += [[None], [[]], [{}], [1], {"a": None}, "x" * 300, "\ud800"]
KUSTOMIZATION = {
    "resources": ["a.yaml"],
    "components": [],
    "patches": [{"path": "a.yaml"}],
    "patchesStrategicMerge": ["a.yaml"],
    "configMapGenerator": [{"name": "made", "files": ["a.yaml"]}],
    "transformers": ["plugin.yaml"],
    "helmGlobals": {"chartHome": "../charts"},
    "helmCharts": [{"name": "sub", "releaseName": "a", "valuesFile": "a.yaml"}],
}
DEPENDENCY = {"name": "sub", "version": "1.0.0", "repository": "file://../charts/sub", "alias": "a", "tags": ["a"]}
HELM = {"valueFiles": ["a.yaml"], "parameters": [{"name": "a", "value": "b"}], "kubeVersion": "1.30", "values": "a: 1"}
HELM |= {"fileParameters": [{"name": "a", "path": "a.yaml"}], "apiVersions": ["v1"], "releaseName": "a"}
EDITS = {"images": ["a:1"], "commonLabels": {"a": "b"}, "components": ["a"], "patches": [{"path": "a.yaml"}]}
JSONNET = {"libs": ["lib"], "tlas": [{"name": "a", "value": "1", "code": True}]}
SOUND = {
    "kustomize/kustomization.yaml": KUSTOMIZATION,
    "kustomize/plugin.yaml": {"apiVersion": "builtin", "kind": "PatchTransformer", "path": "a.yaml"},
    "kustomize/.argocd-source.yaml": {"kustomize": EDITS},
    "helm/Chart.yaml": {"apiVersion": "v2", "name": "web", "version": "1.0.0", "dependencies": [DEPENDENCY]},
    "helm/Chart.lock": {"digest": "sha256:0", "dependencies": [DEPENDENCY]},
    "helm/.argocd-source.yaml": {"helm": HELM},
    "plain/.argocd-source.yaml": {"directory": {"include": "*", "recurse": True, "jsonnet": JSONNET}},
    "plain/b.json": {"apiVersion": "v1", "kind": "List", "items": [{"kind": "Secret", "metadata": {"name": "a"}}]},
}


def spoilt(value, chance):
    if not value or not isinstance(value, dict | list) or chance.random() < 0.15:
        return chance.choice(ODD)
    copy = value.copy()
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy[key] = spoilt(value[key], chance)
    return copy


@pytest.mark.parametrize("path", SOUND)
def test_a_file_of_any_shape_gives_manifests_or_a_failure_in_one_line(tmp_path, path):
    chance, folder = random.Random(path), path.partition("/")[0]
    render = Bench(tmp_path, offline=True)
    files = chart(folder="charts/sub") | {f"{folder}/a.yaml": config_map("a"), "plain/c.jsonnet": "function(a=1) []"}
    files["kustomize/kustomization.yaml"] = json.dumps(KUSTOMIZATION | {"transformers": []})
    files["helm/Chart.yaml"] = json.dumps(SOUND["helm/Chart.yaml"])
    if path == "kustomize/plugin.yaml":
        files["kustomize/kustomization.yaml"] = json.dumps(KUSTOMIZATION)
    for _ in range(10):
        text = json.dumps(spoilt(SOUND[path], chance))
        rendered = render(files | {path: text}, folder, on=target({"kustomize.buildOptions": "--enable-helm"}))
        message = rendered.failure.message if rendered.failure else ""
        assert rendered.tree, text
        assert not rendered.failure or rendered.failure.reason, text
        assert not any(noise in message for noise in ("\n", str(tmp_path))), text
