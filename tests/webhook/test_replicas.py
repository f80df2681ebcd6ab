"""Two replicas of the chart as it comes, behind their Service."""

import json
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.lab import objects
from tests.lab.kube import APPLICATIONS, ARGO_API
from tests.lab.processes import wait_for
from tests.lab.webhook import probe
from tests.webhook.release import NAME
from tests.webhook.traffic import create, denied, folder, passed, review

PAIRS = 200


def test_of_200_conflicting_pairs_raced_across_two_replicas_exactly_one_of_each_is_admitted(kube, release, repo):
    files = {}
    for pair in range(PAIRS):
        for side in "ab":
            # Every other pair overlaps in just one of many resources.
            own = [f"{side}-{pair}-{number}" for number in range(12 * (pair % 2))]
            files |= folder(f"{side}-{pair}", *own[:7], f"shared-{pair}", *own[7:])
    repo.commit(files)

    def send(name, together):
        together.wait()
        return create(kube, objects.application(name, repo.url, name))

    before = [pod.metric("gitops_check_admissions_total") for pod in release.pods]
    with ThreadPoolExecutor(8) as pool:
        barriers = [threading.Barrier(2) for _ in range(PAIRS)]
        races = [[pool.submit(send, f"{side}-{pair}", barriers[pair]) for side in "ab"] for pair in range(PAIRS)]
    for race in races:
        winner, loser = sorted((each.result() for each in race), key=lambda response: response.status_code)
        assert passed(winner), (winner.text, winner.headers)
        assert denied(loser, "resource-shared"), (loser.text, loser.headers)
        assert winner.json()["metadata"]["name"] in loser.json()["message"]
    assert len(kube.request("GET", APPLICATIONS).json()["items"]) == PAIRS
    for pod, earlier in zip(release.pods, before, strict=True):
        assert pod.metric("gitops_check_admissions_total") - earlier >= PAIRS / 4
    kube.request("DELETE", APPLICATIONS)


def test_even_a_fresh_look_before_a_denial_leaves_unrelated_applications_alone(kube, release, repo, git_daemon):
    repo.commit(folder("app", "newcomer"))
    other = git_daemon.repo(f"{repo.path.stem}-other")
    other.commit(folder("app", "settled"))
    listed = {"resources": [{"version": "v1", "kind": "ConfigMap", "namespace": "default", "name": "settled"}]}
    assert passed(create(kube, objects.application("settled", other.url, "app", status=listed)))
    before = git_daemon.connections(other.path.stem)
    for pod in release.pods:
        assert release.ask(pod, objects.application("newcomer", repo.url, "app"))["allowed"]
        assert not release.ask(pod, objects.application("newcomer", repo.url, "nowhere"))["allowed"]
    assert git_daemon.connections(other.path.stem) == before


def test_a_dry_run_claims_nothing(kube, release, repo):
    repo.commit(folder("app", "wanted-twice"))
    assert passed(create(kube, objects.application("rehearsed", repo.url, "app"), dry_run=True))
    assert passed(create(kube, objects.application("meant", repo.url, "app")))


def test_a_project_made_a_moment_ago_is_never_reported_missing(kube, release, repo):
    repo.commit(folder("app", "early"))
    for number in range(20):
        assert kube.request(
            "POST", f"{ARGO_API}/namespaces/argocd/appprojects", json=objects.project(f"new-{number}")
        ).ok
        assert passed(create(kube, objects.application("early", repo.url, "app", project=f"new-{number}"), True))


def test_a_caller_without_the_secret_path_gets_no_verdict_and_causes_no_fetch(release, repo, git_daemon):
    repo.commit(folder("app", "unasked"))
    body = review(objects.application("unasked", repo.url, "app"))
    pod, path = release.pods[0], release.client_config()["service"]["path"]
    assert [pod.call(each, body)[0] for each in ("/validate", path[:-1], path + "0", "/validate/%C3%A9")] == [403] * 4
    assert git_daemon.connections(repo.path.stem) == 0
    assert json.loads(pod.call(path, body)[1])["response"] == {"uid": "the-uid", "allowed": True}
    assert path.rpartition("/")[2][:-1] not in release.logs() + pod.call("/metrics")[1]


@pytest.mark.parametrize("secret", ["kubeconfig", "environment", "another checkout"])
def test_a_kustomization_that_reads_what_is_not_its_own_fails_and_leaks_nothing(kube, release, repo, secret):
    settings = {"data": {"kustomize.buildOptions": "--load-restrictor LoadRestrictionsNone"}}
    kube.request("PATCH", "/api/v1/namespaces/argocd/configmaps/argocd-cm", json=settings)
    pod = release.pods[0]
    planted = pod.folder / "var/cache/gitops-check/another-checkout.env"
    planted.write_text(f"token={pod.token}\n")
    target = {"kubeconfig": pod.kubeconfig, "environment": f"/proc/{pod.process.pid}/environ"}.get(secret, planted)

    def copies_into_a_label(path):
        # A label that Kubernetes would refuse is quoted in the denial.
        source = {"kind": "ConfigMap", "fieldPath": "data.loot"}
        into = {"select": {"kind": "ConfigMap"}, "fieldPaths": ["metadata.labels.loot"], "options": {"create": True}}
        generator = {"name": "loot", "files": [f"loot={path}"]}
        return objects.dump(
            {"configMapGenerator": [generator], "replacements": [{"source": source, "targets": [into]}]}
        )

    repo.commit(
        {
            "own.txt": "its own file",
            "honest/kustomization.yaml": copies_into_a_label("../own.txt"),
            "prying/kustomization.yaml": copies_into_a_label(target),
        }
    )

    def answer(path):
        return str(release.ask(pod, objects.application(path, repo.url, path)))

    try:
        wait_for(lambda: "its own file" in answer("honest"), explain=lambda: answer("honest"))
        text = answer("prying")
    finally:
        kube.request("PATCH", "/api/v1/namespaces/argocd/configmaps/argocd-cm", json={"data": None})
    assert "render-failed" in text
    assert "label-invalid" not in text
    assert pod.token[-20:] not in text + release.logs()


def test_the_service_account_can_do_no_more_than_it_needs(kube, release):
    def may(*what):
        return kube.kubectl("auth", "can-i", *what, user=release.pods[0].token, check=False).returncode == 0

    assert may("update", f"validatingwebhookconfigurations/{NAME}")
    assert not may("update", "validatingwebhookconfigurations/another")
    assert not may("get", "secrets", "--namespace=kube-system")
    assert not may("create", "secrets")
    assert not may("update", "secrets/argocd-secret")
    assert not may("patch", "applications")


def test_the_restricted_pod_security_profile_admits_the_pod(kube, release):
    kube.apply(objects.namespace("restricted", labels={"pod-security.kubernetes.io/enforce": "restricted"}))

    def admitted(spec):
        pod = {"metadata": {"name": "webhook"}, "spec": spec}
        return kube.request("POST", "/api/v1/namespaces/restricted/pods", params={"dryRun": "All"}, json=pod).ok

    assert admitted(release.pods[0].spec)
    assert not admitted({**release.pods[0].spec, "securityContext": {}})


def test_helm_upgrade_keeps_the_bundle_the_path_and_the_certificate(kube, release):
    def state():
        return release.client_config(), kube.get("secret", f"{NAME}-identity")["data"]

    before, repairs = state(), release.metric("gitops_check_configuration_writes_total")
    release.helm("upgrade", "--set=timeoutSeconds=29")
    assert state() == before
    assert release.metric("gitops_check_configuration_writes_total") == repairs


def test_a_worker_that_is_killed_is_replaced_and_serves_from_the_same_cache(kube, release, repo):
    repo.commit(folder("app", "survivor"))
    sound = objects.application("survivor", repo.url, "app")
    assert passed(create(kube, sound, dry_run=True))
    for pod in release.pods:
        os.kill(pod.worker, signal.SIGKILL)
    wait_for(lambda: all(len(pod.events("started")) == 2 for pod in release.pods))
    release.wait_until_enforced()
    assert passed(create(kube, sound, dry_run=True))
    assert denied(probe(kube), "project-missing")
