"""What is answered when the judge cannot be asked, or fails."""

import json
import logging
from types import SimpleNamespace

import pytest

from gitops_check.facts.config import WebhookConfig
from gitops_check_webhook import metrics
from gitops_check_webhook.admission.handler import Handler
from gitops_check_webhook.admission.review import Review
from tests.lab.webhook import PROBE

CREATE = Review("the-uid", "CREATE", "someone", False, PROBE, None)
STATUS_WRITE = Review("the-uid", "UPDATE", "someone", False, {**PROBE, "status": {}}, PROBE)
DELETE = Review("the-uid", "DELETE", "someone", False, None, PROBE)


def crash(review, seconds):
    raise KeyError("something private")


def answer(review, problems=(), **settings):
    admission = Handler(
        SimpleNamespace(decide=crash), SimpleNamespace(problems=lambda: problems), WebhookConfig(**settings)
    )
    return json.loads(admission.answer(review, 0.1))["response"]


def crashes():
    return metrics.REGISTRY.get_sample_value("gitops_check_crashes_total", {"part": "admission"}) or 0


def test_a_crash_is_a_counted_unverified_answer_whose_details_only_the_log_has(caplog):
    before = crashes()
    with caplog.at_level(logging.INFO):
        response = answer(CREATE)
    assert (response["uid"], response["allowed"]) == ("the-uid", True)
    assert "unverified" in response["warnings"][0]
    assert "something private" not in str(response)
    assert "something private" in caplog.text
    assert crashes() == before + 1


def test_a_cold_or_stale_replica_says_unverified_without_judging():
    before = crashes()
    assert "not up to date" in answer(CREATE, ["applications: loading"])["warnings"][0]
    assert crashes() == before


@pytest.mark.parametrize(
    ("review", "mode", "allowed"),
    [(CREATE, "enforce", False), (CREATE, "warn", True), (STATUS_WRITE, "enforce", True), (DELETE, "enforce", True)],
)
def test_denying_the_unverified_holds_for_a_crash_but_only_if_the_spec_changes(review, mode, allowed):
    assert answer(review, mode=mode, unverified="deny")["allowed"] == allowed
