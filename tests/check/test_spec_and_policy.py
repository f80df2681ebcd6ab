"""Faults of the file itself, conflicts between files, and the user's choices."""

import pytest

from tests.lab.objects import config_map, dump
from tests.plugin.support import URL, app, workloads


@pytest.fixture
def report(repo, check):
    def run(*texts, config=None, files=None):
        extra = {".gitops-check.yaml": config} if config else {}
        repo.commit(workloads("web", "api") | {"apps/all.yaml": "---\n".join(texts)} | extra | (files or {}))
        return check("apps")

    return run


def summary(outcome):
    return [(each["rule"], each["severity"]) for each in outcome.json["findings"]]


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("repoURL", "repoUrl", 'rename "repoUrl" to "repoURL"'),
        ("targetRevision: HEAD", "targetRevision: 1.10", 'write targetRevision: "1.10"'),
        ("name: web", "name: Web_1", "lower-case"),
        ("  project: default\n", "", "project: default"),
        ("kind: Application", "kind: Aplication", "kind: Application"),
        ("v1alpha1", "v1", "argoproj.io/v1alpha1"),
    ],
)
def test_a_slip_is_one_finding_with_its_remedy(report, old, new, says):
    (finding,) = report(app("web").replace(old, new), app("api")).json["findings"]
    assert (finding["rule"], finding["file"]) == ("spec-invalid", "apps/all.yaml") and says in finding["hint"]


def test_an_unknown_field_is_a_warning_unless_the_configuration_says_more(report):
    text = app("web", syncPolicy={"automated": {"selfheal": True}})
    (finding,) = report(text).json["findings"]
    assert (finding["severity"], finding["hint"]) == ("warning", 'did you mean "selfHeal"?')
    assert report(text, config="rules: {field-unknown: error}").errors == ["field-unknown"]


def test_source_is_ignored_beside_sources(report):
    both = app("web", spec={"sources": [{"repoURL": URL, "path": "workloads/api"}]})
    outcome = report(both)
    assert summary(outcome) == [("source-ignored", "warning")]
    assert outcome.json["applications"][0]["resources"] == ["/ConfigMap:default/api"]


def test_broken_yaml_gives_its_line_and_the_rest_is_checked(report):
    broken = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n\tname: x\n"
    outcome = report(app("web", "nowhere"), files={"apps/broken.yaml": broken})
    assert outcome.errors == ["path-missing", "spec-invalid"]
    (finding,) = (each for each in outcome.json["findings"] if each["rule"] == "spec-invalid")
    assert (finding["file"], finding["line"]) == ("apps/broken.yaml", 4) and "tab" in finding["message"]


def test_a_name_may_be_declared_twice_only_alike(report):
    assert summary(report(app("web"), app("web"))) == []
    assert summary(report(app("web"), app("web", "workloads/api"))) == [("application-duplicate", "error")]


def test_a_namespaced_object_needs_a_namespace_from_somewhere(report):
    assert summary(report(app("web", destination={"namespace": None}))) == [("spec-invalid", "error")]


def test_an_object_needs_a_name(report):
    nameless = {"workloads/web/map.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {}\n"}
    assert summary(report(app("web"), files=nameless)) == [("render-failed", "error")]


def test_ignore_switches_off_a_rule_and_a_mistyped_one_is_noticed(report):
    assert summary(report(app("web", "nowhere", annotations={"gitops-check/ignore": "path-missing"}))) == []
    typo = report(app("web", annotations={"gitops-check/ignore": "path-mising"}))
    assert typo.json["findings"][0]["hint"] == 'did you mean "path-missing"?'


def test_only_the_configuration_can_excuse_a_conflict(report):
    pair = app("web"), app("canary", "workloads/web", annotations={"gitops-check/ignore": "resource-shared"})
    assert report(*pair).errors == ["resource-shared"]
    assert summary(report(*pair, config="ownership: {allowIgnore: true}")) == []
    assert summary(report(*pair, config="exceptions: [{rule: resource-shared, application: 'we*'}]")) == []


def test_a_shared_hook_is_a_warning(report):
    hook = dump(config_map("web", annotations={"argocd.argoproj.io/hook": "PreSync"}))
    outcome = report(app("web"), app("twin", "workloads/web"), files={"workloads/web/map.yaml": hook})
    assert summary(outcome) == [("resource-shared", "warning")]


def test_under_label_tracking_a_label_that_names_another_application_is_warned_of(report):
    settings = dump(config_map("argocd-cm", "argocd", {"application.resourceTrackingMethod": "label"}))
    files = {"workloads/web/map.yaml": dump(config_map("web", labels={"app.kubernetes.io/instance": "api"}))}
    assert summary(report(app("web"), app("api"), files=files)) == []
    assert summary(report(app("web"), app("api"), settings, files=files)) == [("resource-shared", "warning")]


def test_a_cycle_is_reported_once(report):
    a, b = (app(name, name, destination={"namespace": "argocd"}) for name in "ab")
    assert summary(report(a, files={"a/b.yaml": b, "b/a.yaml": a})) == [("ownership-cycle", "error")]


def test_one_cause_of_doubt_is_reported_once_with_a_count(report):
    (finding,) = report(app("web", project="team"), app("api", project="crew")).json["findings"]
    assert finding["message"].startswith("2 Applications") and "projects" in finding["hint"]


@pytest.mark.parametrize(
    ("config", "says"),
    [
        ("version: 1\nprojcts: []\n", ':2: projcts is not a setting; did you mean "projects"?'),
        ("rules: {path-mising: ignore}", 'did you mean "path-missing"?'),
        ("rules: {path-missing: warn}", 'did you mean "warning"?'),
        ("settings: {kustomize.buildOption: x}", 'did you mean "kustomize.buildOptions"?'),
        ("version: 2", "needs a later gitops-check"),
        ("projects: addons", "projects must be a list"),
        ("- rules", "must be a map"),
    ],
)
def test_a_mistake_in_the_configuration_stops_the_run(report, config, says):
    outcome = report(app("web"), config=config)
    assert outcome.status == 2 and says in outcome.err


def test_what_is_past_one_of_our_limits_still_has_a_remedy(deploy, monkeypatch):
    monkeypatch.setattr("gitops_check.base.limits.GENERATIONS", 0)
    (finding,) = deploy(config_map("web"))["findings"]
    assert finding["severity"] == "unverified"
    assert "argocd app manifests" in finding["hint"]
