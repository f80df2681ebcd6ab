"""Small repositories whose outcome was recorded from a real Argo CD. The rule names in them are model-labelled."""

from pathlib import Path

import pytest
import yaml

from tests.lab.repos import Repo

CASES = [
    case
    for file in sorted(Path(__file__).with_name("cases").glob("*.yaml"))
    for case in yaml.load_all(file.read_text(encoding="utf-8"), yaml.CSafeLoader)
]
NOT_STRINGS = [case for case in CASES if {"label-not-string", "annotation-not-string"} & set(case["errors"])]
# In one the template drops the quotes that the value has, and in the other a whole map is a string.
UNFIXABLE = {"l08", "r62"}


def sentence(case):
    return f"{case['id']}: {case['about']}"


def commit(repo, step):
    repo.git("rm", "-rqf", "--ignore-unmatch", ".")
    encodings = dict.fromkeys(step.get("utf16", ()), "utf-16")
    files = {name: text.encode(encodings.get(name, "utf-8")) for name, text in step["files"].items()}
    repo.commit(files, symlinks=step.get("symlinks"))


@pytest.fixture
def checkout(case, tmp_path, monkeypatch):
    origin = Repo(tmp_path / "origin")
    for step in case.get("history", ()):
        commit(origin, step)
        origin.git(*(("tag", "-a", "-m", "tag", step["tag"]) if "tag" in step else ("branch", step["branch"])))
    commit(origin, case)
    origin.git("clone", "--quiet", ".", "../clone")
    clone = Repo(tmp_path / "clone")
    clone.git("remote", "set-url", "origin", f"https://git.example.com/acme/{case['id']}.git")
    monkeypatch.chdir(clone.path)
    return clone


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=sentence)
def test_the_verdict_and_the_resources_agree_with_argo_cd(case, checkout, check):
    outcome = check("apps")
    errors = sorted(set(outcome.errors))
    assert errors if case["errors"] == ["*"] else errors == sorted(case["errors"]), outcome.json["findings"]
    assert outcome.status == bool(errors)
    assert set(case.get("warns", ())) <= {finding["rule"] for finding in outcome.findings("warning")}
    assert checkout.git("status", "--porcelain") == ""
    if not errors:
        assert outcome.findings("unverified") == []
        assert {each["name"]: sorted(each["resources"]) for each in outcome.json["applications"]} == case["resources"]


@pytest.mark.slow
@pytest.mark.parametrize("case", NOT_STRINGS, ids=sentence)
def test_fix_turns_a_fault_with_a_literal_cause_into_a_pass_and_touches_no_other(case, checkout, check):
    outcome = check("--fix", "apps")
    changed = bool(checkout.git("status", "--porcelain"))
    assert (outcome.status, changed) == ((1, False) if case["id"] in UNFIXABLE else (0, True)), outcome.json["findings"]
