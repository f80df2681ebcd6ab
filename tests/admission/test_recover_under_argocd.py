"""With no webhook, a real Argo CD ties the knots, and what `recover` prints unties them."""

import os

import pytest

from tests.admission.support import synced_app, umbrella
from tests.lab.kube import APPLICATIONS
from tests.lab.objects import config_map, dump, project
from tests.lab.processes import run

pytestmark = pytest.mark.usefixtures("argocd")


@pytest.fixture
def recover(kube, cluster):
    def shell(*argv, **options):
        return run(*argv, env=os.environ | {"KUBECONFIG": str(kube.kubeconfig)}, cwd=kube.folder, **options)

    def untie(*stuck):
        """Returns what it printed, and how many commands."""
        cluster.until(lambda: all(map(cluster.terminating, stuck)), *stuck)
        done = shell("kubectl", "gitops-check", "recover", check=False)
        assert done.returncode == 1, done.stdout + done.stderr
        assert all(map(cluster.terminating, stuck))
        commands = [line for line in done.stdout.splitlines() if line and not line.startswith("#")]
        # A person is slower than the controller: it gets its chance to do harm between any two commands.
        shell("sh", "-e", input="\nsleep 2\n".join(commands))
        cluster.until(lambda: not any(map(cluster.app, stuck)), *stuck)
        assert "No Application is stuck" in shell("kubectl", "gitops-check", "recover").stdout
        return " ".join(done.stdout.replace("#", "").split()), len(commands)

    return untie


def test_a_renamed_umbrella_is_released_and_its_successor_syncs(kube, argocd, cluster, repo, name, recover):
    old, new, child = f"{name}-old", f"{name}-new", f"{name}-web"
    files = {"apps/root.yaml": dump(umbrella(old, repo)), "apps/web.yaml": dump(synced_app(child, repo, "web"))}
    repo.commit(files | {"web/map.yaml": dump(config_map(name))})
    kube.apply(umbrella(old, repo))
    cluster.until_synced(old, child)
    uid = cluster.uid(name)
    repo.commit({"apps/root.yaml": dump(umbrella(new, repo))})
    argocd.refresh(old)

    text, commands = recover(old)
    assert f"argocd/{old} is stuck on itself" in text and commands == 1
    cluster.until(lambda: cluster.app(new), old)
    revision = repo.commit({"apps/more.yaml": dump(config_map(f"{name}-more", "default"))})
    argocd.refresh(new)
    cluster.until_synced(new, revision=revision)
    assert cluster.uid(name) == uid and not cluster.terminating(child)


@pytest.mark.parametrize(
    ("late", "expected"), [(False, 1), (True, 3)], ids=["one side is empty", "both have workloads"]
)
def test_two_umbrellas_that_own_each_other_are_released(kube, cluster, repo, name, recover, late, expected):
    a, b = umbrella(f"{name}-a", repo, "a"), umbrella(f"{name}-b", repo, "b")
    # A finalizer deletes the highest wave first, so a workload in a lower one outlasts the other umbrella.
    waves = {"a": "-1" if late else "0", "b": "-1"}
    maps = {
        side: config_map(f"{name}-{side}", "default", annotations={"argocd.argoproj.io/sync-wave": wave})
        for side, wave in waves.items()
    }
    repo.commit({"a/all.yaml": dump(b, maps["a"]), "b/all.yaml": dump(a, maps["b"])})
    kube.apply(a)
    cluster.until_synced(f"{name}-a", f"{name}-b")
    kube.request("DELETE", f"{APPLICATIONS}/{name}-a")
    cluster.until(lambda: cluster.terminating(f"{name}-b") and (late or not cluster.workload(f"{name}-a")), f"{name}-a")
    survivors = {each: cluster.uid(each) for each in [f"{name}-b", *[f"{name}-a"] * late]}
    assert all(survivors.values())

    text, commands = recover(f"{name}-a", f"{name}-b")
    assert "stuck on each other" in text and commands == expected
    repo.commit({"b/all.yaml": dump(maps["b"])})
    kube.apply(b)
    cluster.until_synced(f"{name}-b")
    assert {each: cluster.uid(each) for each in survivors} == survivors


def test_a_parent_that_waits_for_a_child_with_no_project_is_released_first(kube, cluster, repo, name, recover):
    child = synced_app(f"{name}-web", repo, "web", project=name)
    own = config_map(f"{name}-own", "default", annotations={"argocd.argoproj.io/sync-wave": "-1"})
    repo.commit({"apps/all.yaml": dump(child, own), "web/map.yaml": dump(config_map(name))})
    kube.apply(project(name), umbrella(name, repo))
    cluster.until_synced(name, f"{name}-web")
    uids = [cluster.uid(name), cluster.uid(f"{name}-own")]
    kube.kubectl("delete", "appproject", name)
    kube.request("DELETE", f"{APPLICATIONS}/{name}")

    text, commands = recover(name, f"{name}-web")
    assert f'its project "{name}" has been deleted' in text and commands == 2
    assert [cluster.uid(name), cluster.uid(f"{name}-own")] == uids
