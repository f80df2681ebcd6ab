import json
import re
import sys

import pytest

from gitops_check import __version__
from tests.lab.processes import run
from tests.lab.webhook import render_chart
from tests.webhook.image import PROJECT, replay, stages


@pytest.mark.slow
def test_what_the_dockerfile_copies_is_enough_to_install_the_webhook(tmp_path):
    source, target = replay(tmp_path, run=False), tmp_path / "installed"
    offline = ("--no-index", "--no-deps", "--no-build-isolation")
    run(sys.executable, "-m", "pip", "install", *offline, f"--target={target}", ".", cwd=source)
    modules = {each.name for each in (PROJECT / "webhook").rglob("*.py")}
    assert {each.name for each in (target / "gitops_check_webhook").rglob("*.py")} == modules
    assert (
        run(target / "bin/gitops-check-webhook", "--version", env={"PYTHONPATH": target}).stdout.strip() == __version__
    )


def test_the_build_context_has_everything_that_is_copied():
    copied = {source for instruction, text in stages()[0] if instruction == "COPY" for source in text.split()[:-1]}
    assert copied == set(re.findall(r"^!(.*)", (PROJECT / ".dockerignore").read_text(), re.MULTILINE))


def test_the_image_and_the_chart_agree_on_the_user_and_the_command():
    final = dict(stages()[-1])
    (deployment,) = render_chart({}, "--show-only=templates/deployment.yaml")
    pod = deployment["spec"]["template"]["spec"]
    assert final["USER"] == "{runAsUser}:{runAsGroup}".format(**pod["securityContext"])
    assert json.loads(final["ENTRYPOINT"]) == pod["containers"][0]["command"]
