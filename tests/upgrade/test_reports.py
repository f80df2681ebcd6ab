"""With release 0.1.0's configuration and snapshot, the plugin still reports what that release did."""

import json

import pytest

from tests.upgrade import scenario
from tests.upgrade.scenario import WRITTEN

OLD = json.loads((WRITTEN / "reports.json").read_text())
# These keys must stay, but their text is for people and may be reworded.
WORDING = {"message", "hint", "notes", "title"}

# The one result that was corrected: the old `tree` showed a hand-over as a conflict, although its `check` passed it.
_TREE = OLD["tree"]["json"]
_TREE["conflicts"] = [found for found in _TREE["conflicts"] if found["owners"] != ["gitops/giver", "gitops/taker"]]


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    return scenario.repository(tmp_path_factory.mktemp("upgrade") / "ops")


def limited_to(old, new):
    """`new` without the keys that were added since `old`, and with the wording of `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: old[key] if key in WORDING else limited_to(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list):
        return [*map(limited_to, old, new), *new[len(old) :]]
    return new


@pytest.mark.parametrize("name", OLD)
def test_the_exit_status_the_json_and_the_fingerprints_are_as_they_were(name, repo):
    old, new = OLD[name], scenario.report(repo, scenario.runs()[name])
    assert limited_to(old["json"], new["json"]) == old["json"]
    assert new["status"] == old["status"]
    assert new["fingerprints"] == old["fingerprints"]
