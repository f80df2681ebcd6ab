"""tree, from files."""

import pytest

from tests.lab.objects import config_map, dump
from tests.plugin.support import app, workloads

ARGOCD = {"namespace": "argocd"}


@pytest.fixture
def tree(repo, cli):
    children = {"apps/web.yaml": app("web"), "apps/db.yaml": app("db"), "apps/shop.yaml": app("shop", "workloads/web")}
    repo.write(workloads("web", "db") | children | {"apps/top.yaml": app("top", "apps", destination=ARGOCD)})
    repo.write({"a/b.yaml": app("b", "b", destination=ARGOCD), "b/a.yaml": app("a", "a", destination=ARGOCD)})
    return lambda *words: cli("tree", "--local", "--offline", *words)


def test_the_terminal_tree_marks_conflicts_and_cycles(tree):
    assert tree("apps", "a").out == (
        "argocd/a [cycle]\n"
        "└── argocd/b [cycle]\n"
        "    └── argocd/a [cycle] [shown above]\n"
        "argocd/top [manages itself]\n"
        "├── argocd/db\n"
        "│   └── ConfigMap default/db\n"
        "├── argocd/shop\n"
        "│   └── ConfigMap default/web [conflict: also owned by argocd/web]\n"
        "└── argocd/web\n"
        "    └── ConfigMap default/web [conflict: also owned by argocd/shop]\n"
        "\n"
        "6 Applications, 1 conflict, 1 cycle\n"
    )


def test_json_lists_conflicts_and_cycles(tree):
    answer = tree("-o", "json").json
    assert [(each["resource"], each["owners"]) for each in answer["conflicts"]] == [
        ("/ConfigMap:default/web", ["argocd/shop", "argocd/web"])
    ]
    assert [each["applications"] for each in answer["cycles"]] == [["argocd/a", "argocd/b"]]


def test_mermaid_draws_a_contested_object_once_and_keeps_names_as_text(repo, tree):
    repo.write({"workloads/db/map.yaml": dump(config_map('x"] --> <b>'))})
    lines = tree("apps", "a", "-o", "mermaid").out.splitlines()
    assert lines[0] == "flowchart LR"
    assert [sum(mark in line for line in lines) for mark in ("default/web", "|conflict|", "|cycle|")] == [1, 2, 2]
    assert any('("ConfigMap default/x#34;#93; --#62; #60;b#62;")' in line for line in lines)


@pytest.mark.parametrize("name", ["ConfigMap/default/db", "configmaps/db", "cm/default/db", "/ConfigMap:default/db"])
def test_owner_of_names_the_owner_and_where_it_comes_from(tree, name):
    assert (
        tree("--owner-of", name).out
        == "ConfigMap default/db is owned by argocd/db\n  argocd/db comes from argocd/top\n"
    )


def test_owner_of_names_both_sides_of_a_conflict(tree):
    assert "is owned by argocd/shop and argocd/web [conflict]" in tree("--owner-of", "ConfigMap/default/web").out


def test_owner_of_an_object_that_nobody_owns_exits_with_1(tree):
    outcome = tree("--owner-of", "ConfigMap/other/db")
    assert (outcome.status, outcome.out) == (1, "")
    assert "no Application is known to own" in outcome.err
