"""What a tag publishes. The workflows themselves are only linted."""

import sys

import pytest
import yaml

from tests.lab.processes import run


def test_actionlint_accepts_the_projects_workflows(source):
    assert {path.name for path in (source / ".github/workflows").iterdir()} >= {"test.yaml", "release.yaml"}
    assert not run("actionlint", cwd=source).stdout


@pytest.mark.slow
def test_every_file_of_a_release_has_the_version_that_was_set_and_the_repositorys_name(source, env):
    run("make", "set-version", "VERSION=7.8.9", cwd=source)
    assert run("make", "--silent", "version", cwd=source).stdout == "7.8.9\n"
    chart = yaml.safe_load((source / "charts/gitops-check/Chart.yaml").read_text())
    assert (chart["apiVersion"], chart["version"], chart["appVersion"]) == ("v2", "7.8.9", "7.8.9")

    names = ("--image=registry.example.com/shop/checks", "--url=https://example.com/v7.8.9")
    run(sys.executable, "scripts/build_release.py", *names, cwd=source, env=env)
    dist = source / "dist"
    assert {path.name for path in dist.iterdir()} == {
        "gitops_check-7.8.9-py3-none-any.whl",
        "gitops-check-7.8.9.tgz",
        "gitops-check.tar.gz",
        "gitops-check.yaml",
    }
    assert yaml.safe_load((dist / "gitops-check.yaml").read_text())["spec"]["version"] == "v7.8.9"
    rendered = run("helm", "template", dist / "gitops-check-7.8.9.tgz").stdout
    assert 'image: "registry.example.com/shop/checks:7.8.9"' in rendered
