"""Projects and clusters that Applications name, where the files do not show all that exists."""

import pytest
import yaml

from tests.check.support import graded
from tests.lab.objects import application, dump, project, secret
from tests.plugin.support import CHART, app, workloads

EDGE = "https://edge.example.com"
LAB = dump(
    secret(
        "lab", "argocd", {"name": "lab", "server": "https://lab"}, labels={"argocd.argoproj.io/secret-type": "cluster"}
    )
)
NAMES = ("web", "db", "api")


@pytest.fixture
def report(repo, check):
    def run(files, *words):
        repo.write(workloads(*NAMES) | files)
        return check(*words).json

    return run


def on_cluster(name, cluster):
    return app(name, destination={"server": None, "name": cluster})


def hints(report):
    return [(finding["severity"], finding["hint"]) for finding in report["findings"]]


@pytest.mark.parametrize(("spec", "found"), [({}, []), ({"sourceRepos": []}, [("project-denies-source", "error")])])
def test_a_manifest_of_the_default_project_leaves_the_lists_that_it_omits(report, spec, found):
    default = project("default") | {"spec": {"description": "mine"} | spec}
    assert graded(report({"apps/web.yaml": app("web"), "apps/default.yaml": dump(default)}, "apps")) == found


@pytest.mark.parametrize(
    ("more", "severity"),
    [
        ({}, "error"),
        ({"README.md": f"argocd cluster add {EDGE}"}, "error"),
        ({"register.sh": "argocd cluster add $1"}, "unverified"),
        ({"terraform/edge.tf": f'cluster_endpoint = "{EDGE}"'}, "unverified"),
    ],
)
def test_one_cluster_secret_proves_the_list_whole_unless_something_else_adds_to_it(report, more, severity):
    files = {"apps/lab.yaml": LAB, "apps/web.yaml": app("web", destination={"server": EDGE})}
    assert graded(report(files | more, "apps")) == [("destination-invalid", severity)]


@pytest.mark.parametrize(
    ("sources", "found"), [(["*"], []), (["https://other.example.com/*"], [("project-denies-source", "error")])]
)
def test_an_application_is_judged_by_the_argo_cd_that_watches_its_namespace(report, sources, found):
    instance = {"apiVersion": "argoproj.io/v1beta1", "kind": "ArgoCD"}
    main = instance | {"metadata": {"name": "main", "namespace": "argocd"}}
    second = instance | {"metadata": {"name": "two", "namespace": "tenants"}, "spec": {"sourceNamespaces": ["shop"]}}
    shop = project("shop", namespace="tenants", sourceNamespaces=["shop"], sourceRepos=sources)
    files = {"apps/instances.yaml": dump(main, second, project("infra"), shop), "apps/db.yaml": app("db")}
    assert graded(report(files | {"apps/web.yaml": app("web", namespace="shop", project="shop")}, "apps")) == found


def test_a_project_in_the_values_of_a_chart_that_is_out_of_reach_counts_as_declared(report):
    values = {"extraObjects": [project("shop", destinations=[{"server": "*", "namespace": "shop"}])]}
    argocd = application("argocd", "https://charts.example.com", None, chart="argo-cd", helm={"valuesObject": values})
    files = {"apps/argocd.yaml": dump(argocd), "apps/web.yaml": app("web", project="shop")}
    errors = [finding for finding in graded(report(files, "apps")) if finding[1] == "error"]
    assert errors == [("project-denies-destination", "error")]


@pytest.mark.parametrize(
    "files",
    [
        {"install/values.yaml": "projects:\n  shop: {sourceRepos: ['*']}\n"},
        {"install/values.yaml": yaml.safe_dump({"extraObjects": [dump(project("shop"))]})},
        {"main.tf": 'resource "argocd_project" "a" {\n  metadata {\n    name = "shop"\n  }\n}\n'},
    ],
    ids=["values", "text", "terraform"],
)
def test_a_project_that_is_installed_by_other_means_counts_as_declared(report, files):
    apps = {"apps/web.yaml": app("web", project="shop"), "apps/other.yaml": dump(project("other"))}
    assert graded(report(apps, "apps")) == [("project-missing", "error")]
    assert graded(report(files, "apps")) == []


def test_a_project_that_a_rendered_chart_leaves_out_is_missing(report):
    files = {"chart/Chart.yaml": CHART, "chart/values.yaml": "projects: {shop: {sourceRepos: []}}\n"}
    files |= {"apps/chart.yaml": app("chart", "chart"), "apps/other.yaml": dump(project("other"))}
    assert graded(report(files | {"apps/web.yaml": app("web", project="shop")}, "apps")) == [
        ("project-missing", "error")
    ]


def test_a_slip_from_the_default_project_is_a_warning(report):
    assert hints(report({"apps/web.yaml": app("web", project="defualt")})) == [("warning", 'did you mean "default"?')]


def test_a_slip_from_a_much_used_project_is_a_warning_and_the_others_stay_unverified(report):
    projects = dict(zip(NAMES, ("addons", "addons", "adons"), strict=True))
    found = hints(report({f"apps/{name}.yaml": app(name, project=used) for name, used in projects.items()}))
    assert [severity for severity, _ in found] == ["warning", "unverified"]
    assert found[0][1] == 'did you mean "addons"?'


@pytest.mark.parametrize(("name", "found"), [("edge", []), ("egde", [("warning", 'did you mean "edge"?')])])
def test_a_cluster_that_has_a_folder_is_taken_to_exist_and_shows_how_it_is_spelt(report, name, found):
    assert hints(report({"clusters/edge/web.yaml": on_cluster("web", name)})) == found


@pytest.mark.parametrize(
    "files",
    [
        {f"apps/{name}.yaml": app(name, project=f"team-{name}") for name in NAMES},
        {"apps/web.yaml": on_cluster("web", "east"), "apps/db.yaml": app("db", destination={"server": EDGE})},
        {"root/Chart.yaml": CHART, "root/templates/web.yaml": app("web", "nowhere"), "top.yaml": app("db")},
    ],
    ids=["projects", "clusters", "roots"],
)
def test_the_setting_that_a_remedy_gives_can_be_pasted_and_settles_it(report, files):
    before = report(files)
    ((severity, hint),) = hints(before)
    after = report({".gitops-check.yaml": hint.partition("add to .gitops-check.yaml: ")[2]})
    assert severity == "unverified"
    assert "unverified" not in [severity for severity, _ in hints(after)]
    assert len(after["applications"]) == len(before["applications"])


@pytest.mark.parametrize(
    ("new", "found"),
    [
        (app("db", project="shop", destination={"server": None, "name": "east"}), {"unverified"}),
        (app("db", project="store"), {"warning"}),
        (on_cluster("db", "west"), {"warning"}),
    ],
    ids=["in use", "project", "cluster"],
)
def test_a_name_that_a_change_introduces_is_a_warning(repo, report, new, found):
    repo.commit(
        workloads(*NAMES) | {"apps/web.yaml": app("web", project="shop"), "apps/api.yaml": on_cluster("api", "east")}
    )
    assert {severity for severity, _ in hints(report({"apps/db.yaml": new}, "apps", "--base", "main"))} == found


def test_of_two_rare_spellings_of_a_project_the_one_that_a_folder_has_is_meant(report):
    files = {"cilium/web.yaml": app("web", project="cilium"), "cilium/db.yaml": app("db", project="cliium")}
    assert [hint for severity, hint in hints(report(files)) if severity == "warning"] == ['did you mean "cilium"?']
