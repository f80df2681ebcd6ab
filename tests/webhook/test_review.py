import json

import pytest

from gitops_check_webhook.admission.review import BadReview, Review, decode, encode
from tests.lab.webhook import PROBE
from tests.webhook.traffic import review


def nested(levels):
    return review({**PROBE, "spec": "HERE"}).replace('"HERE"', "[" * levels + "]" * levels)


def test_an_update_carries_its_user_and_both_objects():
    old = {**PROBE, "spec": {}}
    body = review(operation="UPDATE", oldObject=old, userInfo={"username": "someone"}, dryRun=False)
    assert decode(body.encode()) == Review("the-uid", "UPDATE", "someone", False, PROBE, old)


def test_a_delete_is_named_by_its_old_object():
    decoded = decode(review(None, operation="DELETE", oldObject=PROBE).encode())
    assert (decoded.object, decoded.application) == (None, "argocd/lab-probe")


def test_a_wide_object_is_not_taken_for_a_deep_one():
    wide = {**PROBE, "status": {"resources": [{"name": str(number)} for number in range(5000)]}}
    assert decode(review(wide).encode()).object == wide


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("", "not JSON"),
        ("\udcff\udcfe{", "not JSON"),
        ("[]", "not an AdmissionReview"),
        (review().replace("k8s.io/v1", "k8s.io/v1beta1"), "not an AdmissionReview of admission.k8s.io/v1"),
        ('{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}', "request must be an object"),
        (review(uid=7), "request.uid must be a string"),
        (review(operation="CONNECT"), "request.operation must be CREATE"),
        (review(dryRun="yes"), "request.dryRun must be true or false"),
        (review(userInfo=[]), "request.userInfo must be an object"),
        (review(None), "request.object must be an object"),
        (review({**PROBE, "metadata": "x"}), "request.object.metadata must be an object"),
        (review({**PROBE, "kind": "Pod"}), "request.object must be an Application"),
        (review(operation="UPDATE"), "request.oldObject must be an object"),
        (nested(300), "nested more than"),
        (nested(100_000), "nested more than"),
    ],
    ids=lambda value: ascii(value[-30:]),
)
def test_a_malformed_request_is_refused_with_the_reason(body, reason):
    with pytest.raises(BadReview, match=reason):
        decode(body.encode(errors="surrogateescape"))


def test_warnings_fit_what_the_api_server_passes_on_and_count_the_rest():
    sent = json.loads(encode("uid", True, "", ["two\nlines", *["x" * 300] * 40]))["response"]["warnings"]
    assert sent[0] == "two lines"
    assert sum(map(len, sent)) <= 4096
    assert sent[-1].startswith(f"and {41 - len(sent) + 1} more")
