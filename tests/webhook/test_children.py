"""`webhook.children: warn`, and what the project guard does by default."""

import pytest

from tests.lab import objects
from tests.lab.kube import ARGO_API
from tests.lab.processes import wait_for
from tests.lab.webhook import PROBE
from tests.webhook.traffic import create, denied, folder, passed

VALUES = {"replicas": 1, "config": {"webhook": {"children": "warn", "deadlineSeconds": 28}}}


@pytest.mark.parametrize("user", ["controller", "appset"])
def test_the_controllers_are_only_warned_while_a_person_is_denied(kube, release, user):
    warned = create(kube, PROBE, dry_run=True, user=user)
    assert warned.ok and "would deny: [project-missing]" in warned.headers["Warning"]
    assert denied(create(kube, PROBE, dry_run=True), "project-missing")


def test_by_default_deleting_a_project_in_use_is_only_warned_of(kube, release, repo):
    projects = f"{ARGO_API}/namespaces/argocd/appprojects"
    repo.commit(folder("web", "in-use"))
    assert passed(kube.request("POST", projects, json=objects.project("in-use")))
    assert passed(create(kube, objects.application("user", repo.url, "web", project="in-use")))
    wait_for(lambda: not passed(kube.request("DELETE", f"{projects}/in-use", params={"dryRun": "All"})))
    response = kube.request("DELETE", f"{projects}/in-use")
    assert response.ok and "still used by argocd/user" in response.headers["Warning"]
