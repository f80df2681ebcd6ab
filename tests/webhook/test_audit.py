from tests.lab import objects
from tests.lab.kube import APPLICATIONS
from tests.lab.processes import wait_for
from tests.webhook.traffic import create, events, folder, passed

VALUES = {"auditSeconds": 1}


def leader(release):
    (pod,) = wait_for(lambda: [pod for pod in release.pods if pod.metric("gitops_check_audit_leader")])
    return pod


def wait_for_audits(pod, count):
    so_far = len(pod.events("audit finished"))
    wait_for(lambda: len(pod.events("audit finished")) >= so_far + count)


def test_a_commit_that_breaks_an_application_gives_one_event_and_its_mending_another(kube, release, repo):
    def broken():
        return release.metric("gitops_check_audit_findings", application="argocd/web", rule="path-missing")

    repo.commit(folder("web", "web") | folder("calm", "calm"))
    web = create(kube, objects.application("web", repo.url, "web"))
    assert passed(web)
    assert passed(create(kube, objects.application("calm", repo.url, "calm")))
    wait_for(lambda: release.metric("gitops_check_audit_applications", verdict="pass") == 2)

    repo.commit({"web/maps.yaml": None})
    wait_for(broken, 120, explain=release.logs)
    wait_for_audits(leader(release), 2)
    (event,) = events(kube, "web")
    assert (event["type"], event["reason"]) == ("Warning", "PathMissing")
    assert event["involvedObject"]["uid"] == web.json()["metadata"]["uid"]
    assert release.metric("gitops_check_audit_applications", verdict="fail") == 1

    repo.commit(folder("web", "web"))
    wait_for(lambda: not broken(), 120)
    assert [each["reason"] for each in events(kube, "web")] == ["PathMissing", "Passed"]
    assert events(kube, "calm") == []

    kube.request("DELETE", APPLICATIONS)
    wait_for(lambda: release.metric("gitops_check_audit_applications") == 0)


def test_only_one_replica_audits_and_the_other_takes_over_when_it_stops(release):
    first = leader(release)
    wait_for_audits(first, 2)
    (second,) = (pod for pod in release.pods if pod is not first)
    assert second.events("audit finished") == []
    assert release.remove_pod(first) == 0
    wait_for_audits(second, 1)
