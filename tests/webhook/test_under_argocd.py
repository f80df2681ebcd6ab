from tests.lab import objects
from tests.lab.kube import APPLICATIONS
from tests.lab.processes import wait_for
from tests.lab.webhook import CHART
from tests.webhook.release import NAME, Release


class Synced(Release):
    """Argo CD installs the chart, in place of helm."""

    def __init__(self, kube, folder, repo):
        super().__init__(kube, folder, {"replicas": 1})
        self.repo = repo

    def install(self):
        self.repo.commit({f"chart/{each.relative_to(CHART)}": each.read_bytes() for each in CHART.rglob("*.*")})
        own = objects.application(
            NAME,
            self.repo.url,
            "chart",
            helm={"valuesObject": self.values},
            destination={"namespace": "argocd"},
            syncPolicy={"automated": {"selfHeal": True, "prune": True}},
            finalizers=[objects.FINALIZER],
        )
        self.kube.apply(own)
        self.wait_for_sync()

    def wait_for_sync(self):
        def status():
            return self.kube.request("GET", f"{APPLICATIONS}/{NAME}").json()

        def done():
            now = status()
            return (
                "operation" not in now and now.get("status", {}).get("operationState", {}).get("phase") == "Succeeded"
            )

        wait_for(done, 120, explain=status)

    def uninstall(self):
        self.kube.request("DELETE", f"{APPLICATIONS}/{NAME}")
        wait_for(lambda: not self.kube.request("GET", f"{APPLICATIONS}/{NAME}").ok, 120)


def test_the_chart_stays_synced_when_argo_cd_deploys_it(kube, argocd, tmp_path, repo):
    with Synced(kube, tmp_path, repo) as release:
        before = release.client_config()
        status = argocd.refresh(NAME)["status"]
        assert [each for each in status["resources"] if each["status"] != "Synced"] == []
        assert (status["sync"]["status"], len(status["history"])) == ("Synced", 1)

        kube.request("PATCH", f"{APPLICATIONS}/{NAME}", json={"operation": {"sync": {}}})
        release.wait_for_sync()
        assert argocd.refresh(NAME)["status"]["sync"]["status"] == "Synced"
        assert release.client_config() == before
        assert release.metric("gitops_check_configuration_writes_total") == 1
