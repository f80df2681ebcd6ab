"""--base."""

import pytest

from tests.lab.objects import FINALIZER
from tests.lab.repos import Repo
from tests.plugin.support import BAD_LABEL, URL, app, workloads

PRUNING = {"finalizers": [FINALIZER], "syncPolicy": {"automated": {"prune": True}}}


def umbrella(name):
    return app(name, "apps", destination={"namespace": "argocd"}, **PRUNING)


@pytest.fixture(params=[(), ("apps",)], ids=["bare", "named"])
def change(request, repo, check):
    def run(before, after):
        repo.commit(workloads("web", "db") | before)
        repo.write(after)
        return check("--base", "main", *request.param)

    return run


def test_an_old_fault_is_left_out_even_if_its_file_moves(change):
    gone = app("gone", "nowhere")
    outcome = change({"apps/gone.yaml": gone}, {"apps/gone.yaml": None, "apps/all.yaml": f"{app('web')}---\n{gone}"})
    assert (outcome.status, outcome.json["findings"], outcome.json["changes"]["existing"]) == (0, [], 1)


def test_an_old_syntax_error_is_left_out(change):
    assert change({"apps/bad.yaml": app("db") + " bad: [\n"}, {"apps/web.yaml": app("web")}).status == 0


def test_a_new_fault_is_reported_beside_an_old_one(change):
    before = {"apps/gone.yaml": app("gone", "nowhere"), "apps/web.yaml": app("web")}
    outcome = change(before, {"workloads/web/map.yaml": BAD_LABEL})
    assert [(each["rule"], each["file"]) for each in outcome.json["findings"]] == [
        ("label-not-string", "workloads/web/map.yaml")
    ]
    assert (outcome.status, outcome.json["changes"]["affected"]) == (1, ["argocd/web"])


def test_it_says_what_is_added_and_removed_and_what_changes_owner(change):
    before = {"apps/web.yaml": app("web"), "apps/db.yaml": app("db")}
    changes = change(before, {"apps/web.yaml": app("shop", "workloads/web")}).json["changes"]
    assert {key: changes[key] for key in ("base", "added", "removed", "affected", "moved", "existing")} == {
        "base": "main",
        "added": ["argocd/shop"],
        "removed": ["argocd/web"],
        "affected": [],
        "moved": [{"resource": "/ConfigMap:default/web", "before": "argocd/web", "after": "argocd/shop"}],
        "existing": 0,
    }


def test_a_path_that_the_base_lacks_is_all_new(change):
    assert change({}, {"apps/gone.yaml": app("gone", "nowhere")}).errors == ["path-missing"]


def test_renaming_a_self_managed_umbrella_is_caught_with_no_cluster(change):
    outcome = change(
        {"apps/top.yaml": umbrella("top"), "apps/web.yaml": app("web")}, {"apps/top.yaml": umbrella("new")}
    )
    assert (outcome.status, outcome.errors) == (1, ["umbrella-self-prune"])


def test_renaming_a_child_that_has_the_finalizer_warns_of_the_cascade(change):
    before = {"apps/top.yaml": umbrella("top"), "apps/web.yaml": app("web", **PRUNING)}
    outcome = change(before, {"apps/web.yaml": app("shop", "workloads/web", **PRUNING)})
    assert (outcome.status, [each["rule"] for each in outcome.json["findings"]]) == (0, ["cascade-delete"])


def test_a_fault_of_one_environment_is_new_in_another(repo, check):
    repo.commit(workloads("web") | {"dev/web.yaml": app("web", "nowhere"), "prod/web.yaml": app("web")})
    repo.write({"prod/web.yaml": app("web", "nowhere")})
    assert [each["file"] for each in check("--base", "main").findings("error")] == ["prod/web.yaml"]


def test_it_works_in_a_shallow_detached_checkout(git_daemon, tmp_path, monkeypatch, cli):
    origin = git_daemon.repo("plugin-base")
    files = {"apps/gone.yaml": app("gone", "nowhere"), "apps/web.yaml": app("web")}
    origin.commit(workloads("web") | {name: text.replace(URL, origin.url) for name, text in files.items()})
    origin.commit({"workloads/web/map.yaml": BAD_LABEL}, branch="change")
    clone = Repo(tmp_path / "ci")
    clone.git("remote", "add", "origin", origin.url)
    clone.git("fetch", "--quiet", "--depth=1", "origin", "change")
    clone.git("checkout", "--quiet", "--detach", "FETCH_HEAD")
    monkeypatch.chdir(clone.path)
    assert cli("--local", "--base", "origin/main", "-o", "json").errors == ["label-not-string"]


def test_a_base_that_does_not_exist_stops_the_run(repo, check):
    repo.commit(workloads("web") | {"apps/web.yaml": app("web")})
    outcome = check("--base", "mian")
    assert (outcome.status, 'did you mean "main"' in outcome.err) == (2, True)
