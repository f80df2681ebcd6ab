"""Which requests the chart's matchConditions send to the webhook. None runs, so a request that is sent fails."""

from contextlib import contextmanager

import pytest

from tests.lab import objects
from tests.lab.kube import ARGO_API
from tests.lab.processes import wait_for
from tests.lab.webhook import probe
from tests.webhook.release import CONFIGURATION, Release

TRACKING = "argocd.argoproj.io/tracking-id"


def applications(namespace="argocd"):
    return f"{ARGO_API}/namespaces/{namespace}/applications"


def app(name, **overrides):
    return objects.application(name, "https://git.example.com/ops.git", "app", **overrides)


def tracked(name, instance, **overrides):
    return app(name, annotations={TRACKING: f"{instance}:argoproj.io/Application:argocd/{name}"}, **overrides)


SELF_TRACKING = [
    tracked("by-annotation", "by-annotation"),
    app("by-label", labels={"app.kubernetes.io/instance": "by-label"}),
    app("by-own-label", labels={"example.com/owner": "by-own-label"}),
    tracked("elsewhere", "default_elsewhere", namespace="default"),
    app("labelled-elsewhere", namespace="default", labels={"example.com/owner": "default_labelled-elsewhere"}),
]
OTHERS = [
    app("plain"),
    tracked("child", "parent"),
    tracked("web", "web-parent"),
    tracked("namesake", "namesake", namespace="default"),
    app("named", labels={"app.kubernetes.io/name": "named", "app.kubernetes.io/instance": "parent"}),
    tracked("leaving", "leaving", finalizers=[objects.FINALIZER]),
]


@pytest.fixture(scope="module")
def down(kube, tmp_path_factory):
    for each in [*SELF_TRACKING, *OTHERS, app("gitops-check")]:
        assert kube.request("POST", applications(each["metadata"]["namespace"]), json=each).ok
    kube.request("DELETE", f"{applications()}/leaving")
    values = {"instanceLabels": ["app.kubernetes.io/instance", "example.com/owner"]}
    with Release(kube, tmp_path_factory.mktemp("release"), values, start_pods=False) as release:
        wait_for(lambda: not probe(kube).ok)
        yield release
    kube.request("PATCH", f"{applications()}/leaving", json={"metadata": {"finalizers": None}})
    kube.request("DELETE", applications("default"))


def is_sent(kube, method, name=None, namespace="argocd", **options):
    path = applications(namespace) + (f"/{name}" if name else "")
    response = kube.request(method, path, params={"dryRun": "All"}, **options)
    assert response.ok or "failed calling webhook" in response.text, response.text
    return not response.ok


@contextmanager
def failing_closed(kube, index, is_refused):
    """Makes one of the webhooks that fail open show what is sent to it. `is_refused` tells when that holds."""

    def set_policy(policy):
        patch = [{"op": "replace", "path": f"/webhooks/{index}/failurePolicy", "value": policy}]
        kube.request("PATCH", CONFIGURATION, json=patch, headers={"Content-Type": "application/json-patch+json"})
        wait_for(lambda: is_refused() == (policy == "Fail"))

    set_policy("Fail")
    try:
        yield
    finally:
        set_policy("Ignore")


@pytest.mark.parametrize(
    ("change", "sent"),
    [
        ({"spec": {"project": "another"}}, True),
        ({"spec": {"source": {"helm": {"valuesObject": {"replicas": 2}}}}}, True),
        ({"spec": None}, True),
        ({"status": {"sync": {"status": "Synced"}}}, False),
        ({"operation": {"sync": {}}}, False),
        (
            {"metadata": {"finalizers": [objects.FINALIZER], "annotations": {"argocd.argoproj.io/refresh": "hard"}}},
            False,
        ),
    ],
)
def test_only_an_update_of_the_spec_depends_on_the_webhook(kube, down, change, sent):
    assert is_sent(kube, "PATCH", "plain", json=change) == sent


def test_a_terminating_application_can_always_be_changed_and_lose_its_finalizer(kube, down):
    assert not is_sent(kube, "PATCH", "leaving", json={"spec": {"project": "gone"}, "metadata": {"finalizers": None}})


def test_failing_closed_cannot_lock_out_the_webhooks_own_application(kube, down):
    assert not is_sent(kube, "PATCH", "gitops-check", json={"spec": {"source": {"targetRevision": "mended"}}})
    assert is_sent(kube, "POST", namespace="default", json=app("gitops-check", namespace="default"))
    assert is_sent(kube, "POST", json=app(None, metadata={"generateName": "gitops-check"}))


def test_deletes_fail_open(kube, down):
    assert not is_sent(kube, "DELETE", "by-annotation")


def test_only_deletes_of_applications_that_track_themselves_are_sent(kube, down):
    def sent(each):
        return is_sent(kube, "DELETE", each["metadata"]["name"], each["metadata"]["namespace"])

    with failing_closed(kube, 1, lambda: sent(SELF_TRACKING[0])):
        assert list(filter(sent, SELF_TRACKING + OTHERS)) == SELF_TRACKING


@pytest.mark.parametrize(("index", "plural"), [(2, "appprojects"), (3, "applicationsets")])
def test_projects_and_sets_fail_open_and_their_status_writes_are_never_sent(kube, down, index, plural):
    def sent(patch, name="guarded"):
        return not kube.request("PATCH", f"{collection}/{name}", json=patch, params=dry_run).ok

    dry_run = {"dryRun": "All"}
    collection, change = f"{ARGO_API}/namespaces/argocd/{plural}", {"spec": {"description": "new"}}
    body = objects.project("guarded") if plural == "appprojects" else objects.application_set("guarded", {}, app("row"))
    assert kube.request("POST", collection, json=objects.merged(body, {"metadata": {"finalizers": ["a.io/b"]}})).ok
    assert not sent(change)
    with failing_closed(kube, index, lambda: sent(change)):
        assert not sent({"status": {"conditions": []}, "metadata": {"annotations": {"a": "b"}}})
        assert plural == "appprojects" or not sent({"status": {"conditions": []}}, "guarded/status")
        assert sent({"metadata": {"labels": {"a": "b"}}}) == (plural == "appprojects")
    assert kube.request("DELETE", f"{collection}/guarded").ok
    with failing_closed(
        kube, index, lambda: kube.request("POST", collection, json=body, params=dry_run).status_code == 500
    ):
        assert kube.request("PATCH", f"{collection}/guarded", json=change | {"metadata": {"finalizers": None}}).ok


def test_an_object_selector_keeps_the_others_from_the_webhook(kube, down):
    down.helm("upgrade", "--set-string=objectSelector.matchLabels.checked=true")
    try:
        wait_for(lambda: not is_sent(kube, "POST", json=app("unlabelled")))
        assert is_sent(kube, "POST", json=app("labelled", labels={"checked": "true"}))
    finally:
        down.helm("upgrade")
        wait_for(lambda: not probe(kube).ok)
