from gitops_check.state.api import Api
from gitops_check_webhook.cluster import election
from gitops_check_webhook.cluster.election import Election
from tests.lab.processes import wait_for


def test_the_lease_of_a_replica_that_died_is_taken_over_whatever_its_clock_said(kube, monkeypatch):
    monkeypatch.setattr(election, "LEASE_SECONDS", 2)
    monkeypatch.setattr(election, "_RENEW_SECONDS", 0.1)
    spec = {"holderIdentity": "dead", "leaseDurationSeconds": 15, "renewTime": "2999-01-01T00:00:00.000000Z"}
    leases = "/apis/coordination.k8s.io/v1/namespaces/default/leases"
    assert kube.request("POST", leases, json={"metadata": {"name": "audit"}, "spec": spec}).ok
    candidate = Election(Api.connect(str(kube.kubeconfig)), "default", "audit", elected=lambda: None)
    candidate.start()
    wait_for(lambda: candidate.leading)
    assert kube.request("GET", f"{leases}/audit").json()["spec"]["holderIdentity"] != "dead"
    candidate.stop()
    assert not candidate.leading
