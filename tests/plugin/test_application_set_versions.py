"""One ApplicationSet that is met in more than one version."""

from tests.lab.objects import application, dump
from tests.plugin.support import URL, app, workloads


def application_set(*names):
    template = application("{{name}}", URL, "workloads/{{name}}")
    spec = {
        "generators": [{"list": {"elements": [{"name": name} for name in names]}}],
        "template": {"metadata": {"name": "{{name}}"}, "spec": template["spec"]},
    }
    return dump(template | {"kind": "ApplicationSet", "metadata": {"name": "all", "namespace": "argocd"}, "spec": spec})


def test_a_parent_replaces_the_version_that_was_applied_by_hand(repo, check):
    files = {"apps/set.yaml": application_set("a"), "apps/root.yaml": app("root", "sets")}
    repo.commit(workloads("a", "b") | files | {"sets/set.yaml": application_set("a", "b")})
    outcome = check("apps")
    assert outcome.json["findings"] == [] and outcome.roots == {"apps": ["a", "b", "root"]}


def test_two_parents_of_one_set_are_one_finding(repo, check):
    sets = {"one/set.yaml": application_set("a"), "two/set.yaml": application_set("a", "b")}
    repo.commit(workloads("a", "b") | sets | {f"apps/{name}.yaml": app(name, name) for name in ("one", "two")})
    assert check("apps").errors == ["resource-shared"]
