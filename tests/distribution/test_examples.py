import json
import re
import shlex
import sys

import pytest

from tests.lab.environment import PROJECT
from tests.lab.processes import run

README = (PROJECT / "examples/README.md").read_text()


def test_the_examples_give_the_findings_that_their_readme_lists(published):
    commands = [shlex.split(line, comments=True) for line in re.findall(r"^kubectl .*", README, re.MULTILINE)]
    sound, everything = (json.loads(run(*each, "-ojson", cwd=published.path, check=False).stdout) for each in commands)
    assert [each["verdict"] for each in sound["applications"]] == ["pass"] * 3, sound["findings"]
    assert not sound["findings"]
    listed = re.findall(r"^\| `broken/.* \| `([a-z-]+)` \|$", README, re.MULTILINE)
    assert len(listed) == len(list((PROJECT / "examples/broken").iterdir()))
    found = [(each["rule"], each["severity"]) for each in everything["findings"]]
    assert sorted(found) == sorted((rule, "error") for rule in listed)


@pytest.mark.cluster
def test_the_demo_shows_kubectl_apply_refusing_a_broken_application_and_accepting_it_mended():
    output = run(sys.executable, "-m", "scripts.demo", cwd=PROJECT).stdout
    before, refused, accepted = output.split("$ kubectl apply -f examples/broken/numeric-label.yaml\n")
    assert "resource-shared" in before
    assert "denied the request" in refused
    assert "label-not-string" in refused
    assert accepted.startswith("application.argoproj.io/storefront-preview created")
