"""--run-plugins."""

import socket
import sys

import pytest

from gitops_check.base import sandbox
from tests.lab.objects import config_map, dump
from tests.plugin.support import BAD_LABEL, app
from tests.plugins.support import KUSTOMIZATION, definition, definitions_map, graded, installed, only, repo_server

RUN = "--run-plugins"
FILES = {"map.in": dump(config_map("NAME"))}
confined = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has Landlock")


def naming(name, **spec):
    return definition("tool", f"sed s/NAME/{name}/ map.in", **spec)


def names(outcome):
    web = next(found for found in outcome.json["applications"] if found["name"] == "web")
    return [resource.rpartition("/")[2] for resource in web["resources"]]


def test_commands_run_in_a_copy_with_argocds_variables_and_none_of_the_users(render, repo, monkeypatch):
    monkeypatch.setenv("MINE", "leaked")
    script = 'sed "s/NAME/$ARGOCD_APP_NAME-$ARGOCD_ENV_A${MINE:-}/" made'
    options = {"init": "cp map.in made", "plugin": {"env": [{"name": "A", "value": "b"}]}}
    assert graded(render(script, FILES, **options)) == [("render-failed", "unverified")]
    outcome = render(script, FILES, RUN, **options)
    assert (graded(outcome), list(outcome.objects)) == ([], ["web-b"])
    assert not (repo.path / "web/made").exists()
    assert render(script, {"map.in": BAD_LABEL}, RUN, **options).errors == ["label-not-string"]


@pytest.mark.parametrize(
    ("script", "severity"),
    [
        ("sed s/a/b/ absent.yaml", "error"),
        ("sed 's/.*/[/' map.in", "error"),
        ("no-such-program", "unverified"),
        (["no-such-program"], "unverified"),
        ("no-such-program | sed s/a/b/", "unverified"),
        ("sed s/a/b/ /home/argocd/absent.yaml", "unverified"),
        ("sed s/a/b/ $FROM_THE_SIDECAR.yaml", "unverified"),
    ],
)
def test_a_failure_is_an_error_unless_this_machine_may_be_its_cause(render, script, severity):
    assert "/tmp" not in only(render(script, FILES, RUN), severity)["message"]


@confined
def test_a_command_cannot_touch_the_users_files(render, tmp_path):
    (private := tmp_path / "private.yaml").write_text(dump(config_map("private")))
    for script in (f"sed s/a/a/ {private}", f"touch {tmp_path}/made"):
        assert "Permission denied" in only(render(script, FILES, RUN), "unverified")["message"]
    assert not (tmp_path / "made").exists()


@confined
def test_a_command_has_no_network_where_the_kernel_can_forbid_it(render):
    with socket.create_server(("127.0.0.1", 0)) as server:
        script = f"sed -n p /dev/null && : > /dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        outcome = render(["bash", "-c", script], FILES, RUN)
    assert graded(outcome) == [("render-failed", "unverified")] * (sandbox.landlock_version() >= 4)


def test_a_find_command_is_run_too(repo, check):
    repo.write(installed(naming("found", find="sed -n /NAME/p map.in")) | {"apps/web.yaml": app("web", "web")})
    repo.write({f"web/{name}": text for name, text in (FILES | KUSTOMIZATION).items()})
    assert names(check("apps", RUN)) == ["found"]
    repo.write({"web/map.in": "nothing"})
    assert names(check("apps", RUN)) == ["k-web"]


def rendered(plugin):
    return {
        "apps/argocd.yaml": app("argocd", "argocd"),
        "argocd/all.yaml": dump(definitions_map(plugin), repo_server("tool")),
    }


@pytest.mark.parametrize("define", [installed, rendered])
def test_with_a_base_only_its_commands_run(repo, check, define):
    repo.commit(
        define(naming("base"))
        | {"apps/web.yaml": app("web", "web", plugin={"name": "tool"}), "web/map.in": FILES["map.in"]}
    )
    assert (graded(outcome := check("apps", RUN, "--base", "HEAD")), names(outcome)) == ([], ["base"])
    repo.write(define(naming("changed")))
    outcome = check("apps", RUN, "--base", "HEAD")
    assert (names(outcome), "as the base revision defines it" in only(outcome, "unverified")["message"]) == (
        ["base"],
        True,
    )
    assert names(check("apps", RUN)) == ["changed"]


@pytest.mark.parametrize("where", ["argocd/plugins.yaml", "../outside.yaml"])
def test_a_change_cannot_bring_a_plugin_or_a_find_command(repo, check, where):
    repo.commit(
        {"apps/web.yaml": app("web", "web"), **{f"web/{name}": text for name, text in (FILES | KUSTOMIZATION).items()}}
    )
    for plugin in (naming("brought", discover={"fileName": "*"}), definition("tool", "true", find="sed -n p map.in")):
        repo.write({where: dump(plugin), ".gitops-check.yaml": f"plugins: [{where}]"})
        outcome = check("apps", RUN, "--base", "HEAD")
        assert (names(outcome), outcome.json["applications"][0]["verdict"]) == ([], "unverified")


def test_a_configuration_outside_the_checkout_may_bring_one(repo, check, tmp_path):
    repo.commit({"apps/web.yaml": app("web", "web", plugin={"name": "tool"}), "web/map.in": FILES["map.in"]})
    repo.write({"../plugin.yaml": dump(naming("outside")), "../config.yaml": f"plugins: [{tmp_path}/plugin.yaml]"})
    assert names(check("apps", RUN, "--base", "HEAD", "--config", tmp_path / "config.yaml")) == ["outside"]
