import pytest

from gitops_check.state.api import Api
from gitops_check_plugin.doctor import diagnose
from tests.lab.kube import APPLICATIONS
from tests.lab.processes import run, wait_for
from tests.webhook.release import NAME, Release

SLICES = "/apis/discovery.k8s.io/v1/namespaces/argocd/endpointslices"


def says(kube, *phrases, user="admin"):
    """Waits until doctor fails with all these phrases, and returns its report."""
    api = Api.connect(str(kube.kubeconfig_for(user)))

    def report():
        return "\n".join(each.text for each in diagnose(api, "argocd") if not each.ok)

    return wait_for(lambda: (text := report()) and all(each in text for each in phrases) and text, explain=report)


def doctor(kube):
    return run("kubectl", "gitops-check", "doctor", f"--kubeconfig={kube.kubeconfig}", check=False)


@pytest.fixture
def endpoint(kube):
    """Records a pod behind the Service, as the endpoint controller would. Nothing connects to its address."""

    def record(ready):
        kube.request("DELETE", f"{SLICES}/{NAME}")
        metadata = {"name": NAME, "labels": {"kubernetes.io/service-name": NAME}}
        endpoints = [{"addresses": ["192.0.2.1"], "conditions": {"ready": ready}}]
        assert kube.request(
            "POST", SLICES, json={"metadata": metadata, "addressType": "IPv4", "endpoints": endpoints}
        ).ok

    yield record
    kube.request("DELETE", f"{SLICES}/{NAME}")


def test_doctor_says_when_nothing_is_installed(kube):
    done = doctor(kube)
    assert done.returncode == 1
    assert "Install or upgrade the chart" in done.stdout


def test_doctor_says_when_its_user_may_not_try(kube):
    assert "was admitted" not in says(kube, "refused before the webhook judged it", user="nobody")


def test_doctor_follows_an_installation_from_broken_to_working_and_back(kube, tmp_path, endpoint):
    values = {"replicas": 1, "failurePolicy": "Ignore", "mode": "warn"}
    with Release(kube, tmp_path, values, start_pods=False) as release:
        says(kube, "was admitted", "No pod is behind", "no usable caBundle", "no /validate path")
        endpoint(ready=False)
        says(kube, "is ready")
        endpoint(ready=True)
        release.run_pods()
        says(kube, "only warns")

        release.values["mode"] = "enforce"
        release.helm("upgrade")
        release.restart()
        done = doctor(kube)
        assert (done.returncode, "denied a dry run" in done.stdout) == (0, True), done.stdout + done.stderr
        assert kube.request("GET", APPLICATIONS).json()["items"] == []

        release.helm("upgrade", "--set=namespaceSelector.matchLabels.team=blue")
        says(kube, "namespaceSelector", "leaves out argocd")

        release.remove_pod(release.pods[0])
        release.helm("upgrade")
        says(kube, "was admitted", "cannot reach the pods", "10250")
        release.helm("upgrade", "--set=failurePolicy=Fail")
        secret = release.client_config()["service"]["path"]
        assert secret not in says(kube, "cannot call the webhook")
        kube.kubectl("delete", "service", NAME)
        says(kube, "Service argocd/gitops-check does not exist")
