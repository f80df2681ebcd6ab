"""Which maps count as labels, and where a bad one is traced to."""

import pytest

from tests.lab.objects import config_map, dump
from tests.plugin.support import CHART, app

HEAD = "apiVersion: {}\nkind: {}\nmetadata:\n  name: web\n"
MAP = HEAD.format("v1", "ConfigMap")
LABELLED = MAP + "  labels:\n    {{- toYaml .Values.labels | nindent 4 }}\n"
# The objects here are fragments, which have other faults too.
ONLY_LABELS = "rules: {object-invalid: ignore, stays-out-of-sync: ignore}\n"


@pytest.fixture
def findings(repo, check):
    def run(files, *entries, **overrides):
        apps = "---\n".join([app("web", "web", **overrides), *map(dump, entries)])
        repo.write({".gitops-check.yaml": ONLY_LABELS})
        repo.commit({f"web/{name}": text for name, text in files.items()} | {"apps/web.yaml": apps})
        return check("apps").json["findings"]

    return run


@pytest.mark.parametrize(
    ("api", "kind", "spec", "rules"),
    [
        ("v1", "Service", "{selector: {app: 1}}", ["label-not-string"]),
        ("v1", "Pod", "{nodeSelector: {gpu: true}}", ["label-not-string"]),
        ("apps/v1", "Deployment", "{selector: {matchLabels: {app: 1}}}", ["label-not-string"]),
        ("apps/v1", "StatefulSet", "{volumeClaimTemplates: [{metadata: {labels: {a: 1}}}]}", ["label-not-string"]),
        (
            "batch/v1",
            "CronJob",
            "{jobTemplate: {spec: {template: {metadata: {annotations: {a: 1}}}}}}",
            ["annotation-not-string"],
        ),
        ("argoproj.io/v1alpha1", "Rollout", "{template: {metadata: {labels: {a: 1}}}}", ["label-not-string"]),
        ("example.com/v1", "Rule", "{labels: {severity: 1}, groups: [{annotations: {a: 1}}]}", []),
        ("example.com/v1", "Release", "{values: {nodeSelector: {a: true}}}", []),
        ("example.com/v1", "Maker", "{template: {metadata: {labels: {a: '{{ .name }}'}}}}", []),
        ("v1", "Service", "{selector: {app: two words}}", ["label-invalid"]),
        ("v1", "Pod", "{nodeSelector: [gpu]}", ["label-not-string"]),
        ("v1", "Pod", "{containers: [{nodeSelector: {gpu: true}}]}", []),
        ("apps/v1", "Deployment", "{nodeSelector: {gpu: true}}", []),
        ("apps/v1", "Deployment", "{selector: {matchExpressions: [{values: [a, 1]}]}}", ["label-not-string"]),
        ("example.com/v1", "Rule", "{selector: {matchExpressions: [{values: [1]}]}}", []),
    ],
)
def test_nested_maps(findings, api, kind, spec, rules):
    assert [each["rule"] for each in findings({"one.yaml": HEAD.format(api, kind) + f"spec: {spec}\n"})] == rules


@pytest.mark.parametrize(
    ("method", "field", "severity"),
    [
        ("annotation", "labels", "warning"),
        ("annotation", "annotations", "error"),
        ("label", "labels", "error"),
        ("label", "annotations", "warning"),
        ("annotation+label", "labels", "error"),
    ],
)
def test_a_null_is_an_error_only_where_tracking_writes(findings, method, field, severity):
    settings = config_map("argocd-cm", "argocd", {"application.resourceTrackingMethod": method})
    assert [each["severity"] for each in findings({"one.yaml": MAP + f"  {field}:\n    team:\n"}, settings)] == [
        severity
    ]


@pytest.mark.parametrize(
    ("api", "kind", "spec", "severity"),
    [
        ("apps/v1", "Deployment", "{template: %s}", "error"),
        ("batch/v1", "CronJob", "{jobTemplate: {spec: {template: %s}}}", "error"),
        ("batch/v1", "CronJob", "{jobTemplate: %s}", "warning"),
        ("apps/v1", "StatefulSet", "{volumeClaimTemplates: [%s]}", "warning"),
        ("argoproj.io/v1alpha1", "Rollout", "{template: %s}", "warning"),
    ],
)
def test_an_invalid_label_in_a_template_is_an_error_only_where_the_sync_fails(findings, api, kind, spec, severity):
    text = HEAD.format(api, kind) + "spec: " + spec % "{metadata: {labels: {a: two words}}}"
    assert [(each["rule"], each["severity"]) for each in findings({"one.yaml": text})] == [("label-invalid", severity)]


@pytest.mark.parametrize(
    ("hook", "severity"),
    [
        ("argocd.argoproj.io/hook: PostDelete", "warning"),
        ("helm.sh/hook: pre-delete", "warning"),
        ("helm.sh/hook: 'pre-delete,pre-install'", "error"),
        ("argocd.argoproj.io/hook: SyncFail", "error"),
    ],
)
def test_a_hook_that_no_sync_applies_gets_only_a_warning(findings, hook, severity):
    found = findings({"one.yaml": MAP + f"  labels: {{a: 1}}\n  annotations: {{{hook}}}\n"})
    assert [each["severity"] for each in found] == [severity]


def test_a_value_of_a_match_expression_is_fixed(findings, check, repo):
    text = HEAD.format("apps/v1", "Deployment") + "spec: {selector: {matchExpressions: [{values: [a, 1.10]}]}}\n"
    (finding,) = findings({"one.yaml": text})
    assert "values[1] is the number 1.10" in finding["message"]
    assert check("--fix", "apps").status == 0
    assert (repo.path / "web/one.yaml").read_text() == text.replace("1.10", '"1.10"')


@pytest.mark.parametrize(("kind", "rules"), [("Namespace", []), ("ConfigMap", ["label-invalid"])])
def test_the_label_that_the_api_server_overwrites_may_hold_any_text(findings, kind, rules):
    text = HEAD.format("v1", kind) + "  labels: {kubernetes.io/metadata.name: two words}\n"
    assert [finding["rule"] for finding in findings({"one.yaml": text})] == rules


def test_a_helm_test_is_never_applied_so_its_labels_do_not_matter(findings):
    assert findings({"one.yaml": MAP + "  labels: {a: 1}\n  annotations: {helm.sh/hook: test}\n"}) == []


@pytest.mark.parametrize(
    ("files", "place"),
    [
        ({"one.yaml": MAP + "  labels:\n    version: 1.10\n"}, ("web/one.yaml", 6)),
        ({"one.yaml": "x: &x\n  version: 1.10\n" + MAP + "  labels:\n    <<: *x\n"}, ("web/one.yaml", 2)),
        (
            {
                "Chart.yaml": CHART,
                "templates/one.yaml": LABELLED,
                "values.yaml": "other: 1.10\nlabels:\n  version: 1.10\n",
            },
            ("web/values.yaml", 3),
        ),
        (
            {"Chart.yaml": CHART, "templates/one.yaml": MAP + "  labels:\n    version: 1.10\n"},
            ("web/templates/one.yaml", 6),
        ),
        (
            {"Chart.yaml": CHART, "templates/one.yaml": "# a\u2028# b\n" + MAP + "  labels:\n    version: 1.10\n"},
            ("web/templates/one.yaml", 8),
        ),
        (
            {
                "kustomization.yaml": "resources: [base]\nnamePrefix: x-\n",
                "base/kustomization.yaml": "resources: [one.yaml]\n",
                "base/one.yaml": MAP + "  labels:\n    version: 1.10\n",
            },
            ("web/base/one.yaml", 6),
        ),
    ],
    ids=["manifest", "anchor", "values", "template", "line separator", "base"],
)
def test_the_literal_is_found_and_spelt_as_it_was_written(findings, files, place):
    (finding,) = findings(files)
    assert (finding["file"], finding["line"]) == place
    assert "the number 1.10," in finding["message"] and finding["hint"] == 'write version: "1.10"'


def test_the_strongest_value_is_the_one_blamed(findings, repo):
    files = {"Chart.yaml": CHART, "templates/one.yaml": LABELLED, "values.yaml": "labels: {owner: 7}\n"}
    (finding,) = findings(files, helm={"values": "# why\nlabels:\n  owner: 7\n"})
    assert (finding["file"], finding["field"]) == ("apps/web.yaml", "spec.source.helm.values")
    assert (repo.path / "apps/web.yaml").read_text().splitlines()[finding["line"] - 1].strip() == "owner: 7"


def test_one_value_in_many_objects_is_one_finding(findings):
    templates = {f"templates/{name}.yaml": LABELLED.replace("web", name) for name in "abc"}
    (finding,) = findings({"Chart.yaml": CHART, "values.yaml": "labels: {owner: 7}\n", **templates})
    assert "2 more places" in finding["message"]


def test_a_value_that_cannot_be_traced_points_at_its_template_and_names_the_object(findings):
    template = MAP + '  labels: {{ dict "sum" (add 1 2) | toJson }}\n'
    (finding,) = findings({"Chart.yaml": CHART, "templates/one.yaml": template})
    assert (finding["file"], finding["line"]) == ("web/templates/one.yaml", 5)
    assert finding["message"].startswith("ConfigMap default/web: label sum")


def test_the_values_of_a_chart_that_cannot_be_fetched_are_still_looked_at(findings):
    source = {"repoURL": "https://charts.example.com", "chart": "web", "targetRevision": "1.0.0", "path": None}
    values = "replicas: 2\nweb:\n  podLabels:\n    owner: 7\n  annotations:\n    scrape: true\n"
    found = findings({}, source=source, helm={"values": values})
    warnings = [each["rule"] for each in found if each["severity"] == "warning"]
    assert sorted(warnings) == ["annotation-not-string", "label-not-string"] and len(found) == 3
