import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.admission.support import CHART
from tests.lab import objects
from tests.lab.kube import APPLICATIONS, ARGO_API
from tests.lab.processes import wait_for
from tests.lab.webhook import probe
from tests.webhook.traffic import create, denied, folder, passed, review

CLAIM_SECONDS = 5
VALUES = {"timeoutSeconds": 10, "drainSeconds": 3, "config": {"webhook": {"claimSeconds": CLAIM_SECONDS}}}


@pytest.fixture
def hung():
    """A Git server that takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0), backlog=256) as server:
        server.settimeout(60)
        yield server


def waiting_for(server, name):
    return objects.application(name, f"git://127.0.0.1:{server.getsockname()[1]}/{name}.git", "app")


def test_with_git_hung_there_is_an_answer_in_time_and_other_applications_are_still_judged(kube, release, repo, hung):
    repo.commit(folder("app", "unhindered"))
    with ThreadPoolExecutor(40) as pool:
        waiting = [pool.submit(create, kube, waiting_for(hung, f"stuck-{number}"), True) for number in range(40)]
        with hung.accept()[0]:
            assert passed(create(kube, objects.application("unhindered", repo.url, "app"), dry_run=True))
            assert denied(create(kube, objects.application("lost", repo.url, "nowhere"), dry_run=True), "path-missing")
            answers = [each.result() for each in waiting]
    # The webhook fails closed here, so a late answer would have been a refusal.
    assert all(each.ok and "unverified" in each.headers["Warning"] for each in answers)
    assert release.metric("gitops_check_admissions_total", outcome="unverified") == 40
    assert sum(each["outcome"] == "unverified" for pod in release.pods for each in pod.events("admission")) == 40


def test_a_large_render_does_not_stall_other_admissions(release, repo):
    def seconds(name):
        started = time.monotonic()
        assert release.ask(pod, objects.application(name, repo.url, name)) == {"uid": "the-uid", "allowed": True}
        return time.monotonic() - started

    keys = "{{ range until 100000 }}\n  key-{{ . }}: some-value{{ end }}\n"
    # It is skipped, since the API server would refuse a ConfigMap of this size.
    metadata = "metadata: {name: large, annotations: {argocd.argoproj.io/hook: Skip}}"
    template = f"apiVersion: v1\nkind: ConfigMap\n{metadata}\ndata:{keys}"
    repo.commit(folder("small", "small") | {"large/Chart.yaml": CHART, "large/templates/map.yaml": template})
    pod, others = release.pods[0], []
    seconds("small")
    with ThreadPoolExecutor() as pool:
        large = pool.submit(seconds, "large")
        while not large.done():
            others.append(seconds("small"))
    assert len(others) >= 10 and max(others) < large.result() / 3


def test_a_claim_whose_application_is_never_stored_binds_the_other_replica_until_it_expires(kube, release, repo):
    def claims():
        return kube.request("GET", "/apis/coordination.k8s.io/v1/namespaces/argocd/leases").json()["items"]

    repo.commit(folder("app", "claimed"))
    first, second = release.pods
    rival = objects.application("patient", repo.url, "app")
    assert release.ask(second, rival)["allowed"]
    started = time.monotonic()
    assert release.ask(first, objects.application("never-stored", repo.url, "app"), dryRun=False)["allowed"]
    wait_for(lambda: "never-stored" in str(release.ask(second, rival)) or time.monotonic() > started + CLAIM_SECONDS)
    wait_for(lambda: release.ask(second, rival) == {"uid": "the-uid", "allowed": True})
    assert time.monotonic() > started + CLAIM_SECONDS
    wait_for(lambda: not claims())


def test_sigterm_ends_readiness_but_a_review_under_way_is_answered(release, hung):
    pod, path = release.pods[0], release.client_config()["service"]["path"]
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(pod.call, f"{path}?timeout=6s", review(waiting_for(hung, "under-way")))
        with hung.accept()[0]:
            ended = pool.submit(release.remove_pod, pod)
            wait_for(lambda: pod.call("/readyz") == (503, "shutting down\n"))
            assert (answer.result()[0], ended.result()) == (200, 0)
    release.add_pod()
    release.wait_until_enforced()


def test_replicas_recover_from_an_api_server_restart_and_expired_watches_with_no_wrong_denial(kube, release, repo):
    repo.commit(folder("given-up", "given-up") | folder("taken", "taken"))
    assert passed(create(kube, objects.application("old-owner", repo.url, "given-up")))
    loads = [pod.metric("gitops_check_watch_loads_total", resource="applications") for pod in release.pods]

    kube.stop_apiserver()
    for pod in release.pods:
        pod.process.wait_until(lambda pod=pod: pod.call("/readyz")[0] == 503)
        assert pod.alive()

    # Frozen, the replicas miss these changes. A second restart then puts them out of any watch's reach.
    with release.frozen():
        kube.start_apiserver()
        wait_for(lambda: kube.request("DELETE", f"{APPLICATIONS}/old-owner").ok)
        assert kube.request("POST", f"{ARGO_API}/namespaces/argocd/appprojects", json=objects.project("unseen")).ok
        assert create(kube, objects.application("gitops-check", repo.url, "taken")).ok
        kube.restart_apiserver()
    release.wait_until_enforced()

    for pod, before in zip(release.pods, loads, strict=True):
        assert pod.metric("gitops_check_watch_loads_total", resource="applications") > before
    heir = objects.application("heir", repo.url, "given-up", project="unseen")
    rival = objects.application("rival", repo.url, "taken")
    for pod in release.pods:
        assert release.ask(pod, heir) == {"uid": "the-uid", "allowed": True}
        wait_for(lambda pod=pod: "resource-shared" in str(release.ask(pod, rival)))
    assert denied(probe(kube), "project-missing")
