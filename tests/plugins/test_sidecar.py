"""Real sidecars choose the same plugins and give the same objects, and both front ends read them from the cluster."""

import json

import pytest

from tests.admission.support import plugin as ask_plugin
from tests.admission.support import rules
from tests.lab.objects import application, config_map, dump
from tests.lab.processes import run, wait_for
from tests.lab.webhook import Webhook
from tests.parity import judges
from tests.plugin.support import BAD_LABEL
from tests.plugins.support import KUSTOMIZATION, VALUES_CHART, definition, definitions_map, repo_server

PASSWORD = "hunter2"
SCRIPT = """
set -e
ARGS="--set-string size=${PARAM_SIZE:-7}"
if [ -f "$ARGOCD_ENV_STAGE.yaml" ]; then ARGS="$ARGS -f $ARGOCD_ENV_STAGE.yaml"; fi
if [[ -n $ARGOCD_ENV_KINDS ]]; then
  helm template "$ARGOCD_APP_NAME" . $ARGS --kube-version $KUBE_VERSION -a "$KUBE_API_VERSIONS"
elif [ "$PARAM_KUSTOMIZE_0" = yes ]; then
  helm template . --name-template=inner $ARGS > all.yaml && kustomize build
else
  helm template $ARGOCD_APP_NAME -n "$ARGOCD_APP_NAMESPACE" -f <(echo "$ARGOCD_ENV_VALUES") $ARGS .
fi
"""
PERL = r"perl -pe 's{\$(\{)?(\w+)(?(1)\})}{$ENV{$2} // $&}ge'"
GREP = r"""find . -maxdepth 1 -name '*.txt' | xargs -I {} grep "<path\|avp\.io" {} | grep ."""


def marked(name, **spec):
    """A plugin whose objects show that it was the one."""
    return definition(name, f"helm template by-{name} ../chart", **spec)


RUNNING = [
    definition("script", ["bash", "-c", SCRIPT], init="helm dependency build", version="v1"),
    definition("build", f"cd ./$ARGOCD_ENV_FOLDER && kustomize build | {PERL}", discover={"fileName": "./*.build"}),
    marked("a", discover={"fileName": "first.*", "find": {"glob": "**/ignored.txt"}}),
    marked("a-b", discover={"find": {"glob": "**/deep.{cue,kcl}"}}),
    marked("grep", find=GREP),
]
NOT_RUNNING = [
    marked("0-dead", discover={"fileName": "*"}),
    definition(
        "login", f"fetch --as admin {PASSWORD}", init=f"helm repo add a https://a.invalid --password {PASSWORD}"
    ),
]
MAP = {"map.yaml": dump(config_map("plain"))}


def named(name, **env):
    return {"name": name, "env": [{"name": key, "value": value} for key, value in env.items()]}


def own_namespace(name):
    """Several cases give an object of the same name."""
    return {"destination": {"namespace": name}, "syncPolicy": {"syncOptions": ["CreateNamespace=true"]}}


# Each folder's files, its source's plugin block, and the one object that it gives or None if it fails.
CASES = {
    "defaults": (VALUES_CHART, named("script-v1"), "defaults"),
    "values": (VALUES_CHART, named("script-v1", STAGE="prod", VALUES="{colour: blue, size: 2}"), "values"),
    "inline": (VALUES_CHART, named("script-v1", VALUES="colour: $ARGOCD_APP_NAME $$5 $UNSET"), "inline"),
    "kinds": (VALUES_CHART, named("script-v1", KINDS="1") | {"parameters": [{"name": "size", "string": "9"}]}, "kinds"),
    "both-tools": (
        VALUES_CHART | {"kustomization.yaml": "resources: [all.yaml]\nnamePrefix: k-"},
        named("script-v1") | {"parameters": [{"name": "kustomize", "array": ["yes"]}]},
        "k-inner",
    ),
    "variables": (
        {"x.build": "", "in/kustomization.yaml": "resources: [map.yaml]"}
        | {"in/map.yaml": dump(config_map("web", data={"a": "${ARGOCD_ENV_FOLDER}/$ARGOCD_APP_NAME/$other"}))},
        named("build", FOLDER="in"),
        "web",
    ),
    "named-but-refused": (KUSTOMIZATION, named("build"), None),
    "bad-chart": (VALUES_CHART | {"values.yaml": "a: ["}, named("script-v1"), None),
    "beats-kustomize": (KUSTOMIZATION | {"first.txt": ""}, None, "by-a"),
    "socket-order": (MAP | {"first.txt": "", "x/y/deep.cue": ""}, None, "by-a-b"),
    "glob-at-top": (MAP | {"deep.kcl": ""}, {}, "by-a-b"),
    "only-first-rule": (MAP | {"ignored.txt": "", "below/first.txt": ""}, None, "plain"),
    "grep-matches": (MAP | {"a.txt": "none", "b.txt": "a <path:b>"}, None, "by-grep"),
    "grep-does-not": (MAP | {"a.txt": "avp-io", "below/b.txt": "<path:b>"}, None, "plain"),
}


@pytest.fixture(scope="module")
def repo(git_daemon):
    repo = git_daemon.repo("sidecars")
    folders = {name: files for name, (files, _, _) in CASES.items()} | {"chart": VALUES_CHART}
    folders["bad-label"] = KUSTOMIZATION | {"map.yaml": BAD_LABEL, "x.build": ""}
    repo.commit({f"{folder}/{name}": text for folder, files in folders.items() for name, text in files.items()})
    return repo


@pytest.fixture(scope="module")
def opinions(argocd, repo, tmp_path_factory):
    """Argo CD's, and the plugin's."""
    for wait in [argocd.add_sidecar(dump(found)) for found in RUNNING]:
        wait()
    names = [found["metadata"]["name"] for found in RUNNING]
    argocd.kube.apply(definitions_map(*RUNNING, *NOT_RUNNING), repo_server(*names, "login"))
    apps = {
        name: application(name, repo.url, name, **own_namespace(name), **({} if block is None else {"plugin": block}))
        for name, (_, block, _) in CASES.items()
    }
    argocd.kube.apply(*apps.values())
    judges.await_verdicts(argocd)
    folder = tmp_path_factory.mktemp("sidecars")
    with pytest.MonkeyPatch.context() as patch:
        # Here each Application is a case of its own.
        patch.setattr(judges, "case_of", str)
        ours = judges.ask_plugin(argocd.kube, folder / "plugin", {name: [app] for name, app in apps.items()}, "")
        return judges.ask_argocd(argocd), ours


@pytest.mark.parametrize("name", CASES)
def test_the_plugin_agrees_with_argocd(opinions, name):
    theirs, ours = (side[name] for side in opinions)
    if expected := CASES[name][2]:
        assert (theirs.errors, [body["metadata"]["name"] for body in theirs.bodies[name]]) == ([], [expected])
        assert (ours.errors, ours.unverified, ours.bodies[name]) == ([], [], theirs.bodies[name]), ours.said
    else:
        assert theirs.errors
        assert ours.errors == ["render-failed"]


def test_a_snapshot_keeps_the_definitions_but_not_what_may_be_secret(opinions, kube, repo, tmp_path):
    snapshot = run("gitops-check", "snapshot", "--kubeconfig", kube.kubeconfig).stdout
    assert PASSWORD not in snapshot
    assert len(json.loads(snapshot)["pluginMounts"]) == len(RUNNING) + 1
    (file := tmp_path / "snapshot.json").write_text(snapshot)
    apps = [
        application("grep-matches", repo.url, "grep-matches"),
        application("login", repo.url, "chart", plugin={"name": "login"}),
    ]
    report = ask_plugin(kube, f"--snapshot={file}", manifests=apps)
    assert [app["resources"] for app in report["applications"]] == [["/ConfigMap:default/by-grep"], []]
    assert ["left out of the snapshot" in finding["message"] for finding in report["findings"]] == [True]


def test_the_webhook_renders_known_shapes_runs_nothing_and_follows_the_config_map(opinions, kube, repo, tmp_path):
    def answer(path, name):
        return kube.apply(application("new", repo.url, path, plugin={"name": name}), dry_run=True, check=False)

    with Webhook(kube, tmp_path, {"webhook": {"deadlineSeconds": 25}}):
        denied = answer("bad-label", "build")
        assert (denied.returncode, rules(denied.stderr)) == (1, ["label-not-string"])
        admitted = answer("chart", "login")
        assert (admitted.returncode, "runs fetch" in admitted.stderr, PASSWORD in admitted.stderr) == (0, True, False)
        kube.apply(definitions_map() | {"data": {"note": "none"}})
        wait_for(lambda: "no definition" in answer("chart", "login").stderr)
