"""What rendered objects are called, and where they would go."""

import pytest

from tests.lab.objects import config_map, dump, project
from tests.plugin.support import CHART, app

ROLE = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "system:Reader"}}


def graded(outcome):
    return [(each["rule"], each["severity"]) for each in outcome.json["findings"]]


@pytest.mark.parametrize(
    ("objects", "severities"),
    [
        ([config_map("Web")], ["error"]),
        ([config_map("a", "Shop_EU"), config_map("b", "Shop_EU")], ["error"]),
        ([ROLE, config_map("web.v1"), config_map("${NAME}", "<path:namespace>")], []),
    ],
)
def test_names(repo, check, objects, severities):
    repo.commit({"apps/web.yaml": app("web"), "workloads/web/all.yaml": dump(*objects)})
    assert graded(check("apps")) == [("render-failed", each) for each in severities]


def test_a_generated_name_does_not_hide_a_missing_namespace(repo, check):
    unnamed = config_map("web") | {"metadata": {"generateName": "web-"}}
    repo.commit({"apps/web.yaml": app("web", destination={"namespace": None}), "workloads/web/a.yaml": dump(unnamed)})
    assert graded(check("apps")) == [("spec-invalid", "error"), ("object-invalid", "error")]


def test_helm_does_not_know_argo_cds_hook_types(repo, check):
    never_run = config_map("web", labels={"a": 1}, annotations={"helm.sh/hook": "PreSync"})
    repo.commit({"apps/web.yaml": app("web"), "workloads/web/a.yaml": dump(never_run)})
    assert graded(check("apps")) == []


def test_a_namespace_that_the_project_may_not_create_is_warned_of(repo, check):
    web = app("web", project="team", syncPolicy={"syncOptions": ["CreateNamespace=true"]})
    repo.commit({"apps/web.yaml": web, "apps/team.yaml": dump(project("team")), "workloads/web/README.md": ""})
    assert graded(check("apps")) == []
    repo.commit({"apps/team.yaml": dump(project("team", clusterResourceWhitelist=[]))})
    assert graded(check("apps")) == [("project-denies-resource", "warning")]


def test_with_no_cluster_a_chart_is_told_of_the_kinds_that_every_cluster_has(repo, check):
    name = '{{ .Capabilities.APIVersions.Has "%s" }}'
    names = "-".join(name % api for api in ("policy/v1/PodDisruptionBudget", "cert-manager.io/v1"))
    template = f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {names}\n"
    repo.commit({"apps/web.yaml": app("web", "web"), "web/Chart.yaml": CHART, "web/templates/map.yaml": template})
    assert check("apps").json["applications"][0]["resources"] == ["/ConfigMap:default/true-false"]
