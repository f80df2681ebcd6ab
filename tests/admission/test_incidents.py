"""Each incident is denied and its mended form admitted, and the plugin says what the webhook says."""

from dataclasses import dataclass, field

import pytest

from tests.admission.support import CHART, plugin, rules
from tests.lab.objects import application, config_map, dump, namespace, project
from tests.lab.servers import HelmRepository

pytestmark = pytest.mark.usefixtures("webhook")

MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: "
TEMPLATE = MAP + "{{ .Release.Name }}\n  labels:\n"
FILES = {
    "web/map.yaml": MAP + "web\n",
    "plain/bad/map.yaml": MAP + "plain\n  labels:\n    owner: 123456\n",
    "plain/good/map.yaml": MAP + 'plain\n  labels:\n    owner: "123456"\n',
    "chart/Chart.yaml": CHART,
    "chart/values.yaml": "labels: {team: web}\n",
    "chart/values-prod.yaml": "labels: {env: prod}\n",
    "chart/templates/map.yaml": TEMPLATE + "    {{- toYaml .Values.labels | nindent 4 }}\n",
    "bare/Chart.yaml": CHART,
    "bare/templates/map.yaml": TEMPLATE + "    inject: {{ .Values.inject }}\n",
    "quoting/Chart.yaml": CHART,
    "quoting/templates/map.yaml": TEMPLATE + "    inject: {{ .Values.inject | quote }}\n",
    "faithful/Chart.yaml": CHART,
    "faithful/values.yaml": "gone: here\n",
    "faithful/templates/map.yaml": MAP + '{{ kindOf .Values.a.b.on }}-{{ hasKey .Values "gone" }}-{{ .Values.word }}\n',
    "base/kustomization.yaml": "resources: [map.yaml]\n",
    "base/map.yaml": MAP + "base\n",
    "overlay/good/kustomization.yaml": "resources:\n- ../../base\n",
    "overlay/file/kustomization.yaml": "resources:\n- ../../base/map.yaml\n",
    "overlay/windows/kustomization.yaml": "resources:\n- ..\\..\\base\n",
    "overlay/case/kustomization.yaml": "resources:\n- ../../Base\n",
}


@dataclass
class Incident:
    rule: str
    says: str
    broken: dict
    mended: dict = field(default_factory=dict)


def helm(path="chart", **block):
    return {"path": path, "helm": block}


OWNER = {"name": "labels.owner", "value": "123456"}
INCIDENTS = {
    "mistyped project": Incident("project-missing", 'did you mean "default"', {"project": "defualt"}),
    "missing values file": Incident(
        "value-file-missing",
        "values-prod.yaml",
        helm(valueFiles=["values-prod.yml"]),
        helm(valueFiles=["values-prod.yaml"]),
    ),
    "mistyped folder": Incident("path-missing", '"web"', {"path": "wbe"}),
    "branch lacks the folder": Incident("path-missing", "default branch", {"targetRevision": "staging"}),
    "mistyped branch": Incident("revision-missing", '"staging"', {"targetRevision": "stagin"}),
    "wrong repository": Incident("repo-missing", "nowhere", {"url": "-nowhere.git"}),
    "number in values": Incident(
        "label-not-string",
        'owner: "123456"',
        helm(values="labels:\n  owner: 123456\n"),
        helm(values='labels:\n  owner: "123456"\n'),
    ),
    "boolean in valuesObject": Incident(
        "label-not-string",
        'inject: "true"',
        helm(valuesObject={"labels": {"inject": True}}),
        helm(valuesObject={"labels": {"inject": "true"}}),
    ),
    "number in a parameter": Incident(
        "label-not-string", "forceString", helm(parameters=[OWNER]), helm(parameters=[OWNER | {"forceString": True}])
    ),
    "number in a manifest": Incident(
        "label-not-string", 'owner: "123456"', {"path": "plain/bad"}, {"path": "plain/good"}
    ),
    "template drops the quotes": Incident(
        "label-not-string", "| quote", helm("bare", values='inject: "true"'), helm("quoting", values='inject: "true"')
    ),
    "file outside the overlay": Incident(
        "render-failed", "../../base", {"path": "overlay/file"}, {"path": "overlay/good"}
    ),
    "backslashes": Incident("render-failed", "only / separates", {"path": "overlay/windows"}, {"path": "overlay/good"}),
    "letter case": Incident("render-failed", "case", {"path": "overlay/case"}, {"path": "overlay/good"}),
}


@pytest.fixture(scope="module")
def shop(git_daemon):
    repo = git_daemon.repo("incidents")
    repo.commit({"README.md": "Nothing yet.\n"}, branch="staging")
    repo.commit(FILES)
    return repo


@pytest.fixture(autouse=True)
def _destination_exists(kube, name):
    kube.apply(namespace(name))


def make(name, shop, fields):
    fields = dict(fields)
    url, path = shop.url.removesuffix(".git") + fields.pop("url", ".git"), fields.pop("path", "web")
    return application(name, url, path, destination={"namespace": name}, **fields)


def both_deny(kube, webhook, app):
    """The denial, once it is shown to be the same with and without a dry run, and from the plugin."""
    dry, real = kube.apply(app, dry_run=True, check=False), kube.apply(app, check=False)
    assert (dry.returncode, real.returncode) == (1, 1)
    assert dry.stderr == real.stderr
    assert kube.get("application", app["metadata"]["name"]) is None
    parts = ("rule", "severity", "field", "message")
    from_plugin = [[each[part] for part in parts] for each in plugin(kube, manifests=[app])["findings"]]
    assert from_plugin == [[each[part] for part in parts] for each in webhook.denials()[-1]["findings"]]
    return real.stderr


@pytest.mark.parametrize("title", INCIDENTS)
def test_the_incident_is_denied_and_its_mended_form_admitted(kube, webhook, shop, name, title):
    incident = INCIDENTS[title]
    denial = both_deny(kube, webhook, make(name, shop, incident.broken))
    assert rules(denial) == [incident.rule]
    assert incident.says in denial
    assert denial.count("\n") == 1 and "/tmp" not in denial

    mended = make(name, shop, incident.mended)
    assert plugin(kube, manifests=[mended])["findings"] == []
    assert [kube.apply(mended, dry_run=dry_run).stderr for dry_run in (True, False)] == ["", ""]


def test_a_number_in_the_values_of_a_chart_from_a_helm_repository_is_denied(kube, webhook, name, tmp_path):
    def chart(owner):
        fields = {"chart": "web", "targetRevision": "1.x", "helm": {"values": f"labels:\n  owner: {owner}\n"}}
        return application(name, charts.url, None, **fields)

    with HelmRepository(tmp_path) as charts:
        charts.add("web", "1.2.0", {"templates/map.yaml": FILES["chart/templates/map.yaml"]})
        denial = both_deny(kube, webhook, chart("123456"))
        assert rules(denial) == ["label-not-string"] and 'owner: "123456"' in denial
        assert kube.apply(chart('"123456"')).stderr == ""


def test_a_remote_base_with_no_scheme_is_explained(kube, repo, name):
    repo.commit({"web/kustomization.yaml": "resources:\n- git.example.com/acme/ops//base?ref=v1\n"})
    done = kube.apply(application(name, repo.url, "web"), dry_run=True, check=False)
    assert "https://git.example.com/acme/ops//base?ref=v1" in done.stderr
    assert "accumulat" not in done.stderr


def test_values_object_is_rendered_faithfully_and_values_beside_it_is_warned_of(kube, shop, name):
    block = {"values": "word: ignored", "valuesObject": {"a": {"b": {"on": False}}, "gone": None, "word": "yes"}}
    app = make(name, shop, helm("faithful", **block))
    report = plugin(kube, manifests=[app])
    assert report["applications"][0]["resources"] == [f"/ConfigMap:{name}/bool-false-yes"]
    assert [each["rule"] for each in report["findings"]] == ["values-ignored"]
    assert "[values-ignored]" in kube.apply(app, dry_run=True).stderr


def test_a_second_owner_is_denied(kube, webhook, shop, name):
    first = make(name, shop, {})
    second = first | {"metadata": {"name": f"{name}-second"} | {"namespace": "argocd"}}
    kube.apply(first)
    denial = both_deny(kube, webhook, second)
    assert rules(denial) == ["resource-shared"]
    assert f"ConfigMap {name}/web" in denial and f"argocd/{name}" in denial
    kube.apply(make(f"{name}-second", shop, {}))


def test_of_two_owners_in_one_apply_only_the_first_is_stored(kube, shop, name):
    pair = [application(f"{name}-{side}", shop.url, "web", destination={"namespace": name}) for side in "ab"]
    assert [each["application"] for each in plugin(kube, manifests=pair)["findings"]] == [f"argocd/{name}-b"]
    # A dry run stores nothing and claims nothing, so it judges each alone.
    kube.apply(*pair, dry_run=True)
    assert rules(kube.apply(*pair, check=False).stderr) == ["resource-shared"]
    assert [bool(kube.get("application", f"{name}-{side}")) for side in "ab"] == [True, False]


def test_the_plugin_finds_a_mistyped_project_in_a_child_before_it_arrives(kube, repo, shop, name):
    child = make(f"{name}-child", shop, {"project": "defualt"})
    repo.commit({"apps/child.yaml": dump(child)})
    parent = application(name, repo.url, "apps", destination={"namespace": "argocd"})
    (finding,) = plugin(kube, manifests=[parent])["findings"]
    assert (finding["rule"], finding["application"]) == ("project-missing", f"argocd/{name}-child")
    kube.apply(parent)
    assert rules(kube.apply(child, check=False, user="controller").stderr) == ["project-missing"]


def test_nothing_is_fetched_for_a_repository_that_the_project_forbids(kube, git_daemon, repo, name):
    repo.commit({"web/map.yaml": dump(config_map(name))})
    kube.apply(project(name, sourceRepos=["https://git.example.com/*"]))
    app = application(name, repo.url, "web", project=name)
    assert rules(kube.apply(app, check=False).stderr) == ["project-denies-source"]
    app["metadata"]["annotations"] = {"gitops-check/ignore": "project-denies-source"}
    assert "not fetched" in kube.apply(app).stderr
    assert git_daemon.connections(f"admission-{name}") == 0


@pytest.mark.parametrize("field", ["url", "path", "targetRevision"])
def test_nothing_in_an_application_reaches_the_webhooks_disk_or_a_tools_options(kube, shop, name, tmp_path, field):
    witness = tmp_path / "witness"
    values = {
        "url": [shop.path.as_uri(), str(shop.path), f"--upload-pack=touch {witness}"],
        "path": [str(shop.path / "web"), "../incidents.git/web", "--help"],
        "targetRevision": [f"--output={witness}"],
    }
    for value in values[field]:
        fields = {"url": shop.url, "path": "web", field: value}
        done = kube.apply(application(name, **fields), dry_run=True, check=False)
        assert done.stderr and "ConfigMap" not in done.stderr and "Traceback" not in done.stderr
    assert not witness.exists()
