"""The lab's own promises, on which the other tests rely."""

import subprocess
import sys

from tests.lab.environment import PROJECT
from tests.lab.objects import application, config_map, dump
from tests.lab.processes import free_port, listening, run, wait_for


def test_a_server_dies_with_the_process_that_started_it(tmp_path):
    port = free_port()
    server = ["git", "daemon", "--listen=127.0.0.1", f"--port={port}"]
    script = f"from tests.lab.processes import Process; p = Process({server}, {str(tmp_path / 'log')!r}); input()"
    with subprocess.Popen([sys.executable, "-c", script], cwd=PROJECT, stdin=subprocess.PIPE) as owner:
        wait_for(lambda: listening(port))
        owner.kill()
    wait_for(lambda: not listening(port))


def test_a_commit_to_another_branch_leaves_the_default_branch_alone(git_daemon):
    repo = git_daemon.repo("lab-branches")
    main = repo.commit({"a": "1"})
    other = repo.commit({"a": None, "b": b"2"}, branch="other")
    served = run("git", "ls-remote", repo.url).stdout.split()
    assert served == [main, "HEAD", main, "refs/heads/main", other, "refs/heads/other"]
    assert repo.git("ls-tree", "--name-only", "other") == "b"


def test_a_service_account_has_only_the_rights_granted_to_it_across_a_restart(kube):
    kube.kubectl("create", "serviceaccount", "reader")
    kube.kubectl("create", "role", "reader", "--verb=list", "--resource=configmaps")
    kube.kubectl("create", "rolebinding", "reader", "--role=reader", "--serviceaccount=argocd:reader")
    token = kube.token_for("reader")
    kube.restart_apiserver()
    assert "argocd-cm" in kube.kubectl("get", "configmaps", user=token).stdout
    assert kube.request("GET", "/api/v1/namespaces/argocd/secrets", user=token).status_code == 403


def test_argo_cd_deploys_and_prunes(kube, argocd, git_daemon):
    repo = git_daemon.repo("lab-sync")
    repo.commit({"app/all.yaml": dump(config_map("kept"), config_map("pruned"))})
    kube.apply(application("sync", repo.url, "app", syncPolicy={"automated": {"prune": True}}))
    wait_for(lambda: kube.get("configmap", "pruned", "default"), 120, explain=argocd.logs)
    commit = repo.commit({"app/all.yaml": dump(config_map("kept"))})
    assert argocd.refresh("sync")["status"]["sync"]["revision"] == commit
    wait_for(lambda: not kube.get("configmap", "pruned", "default"), 120)


def test_the_controller_does_not_serve_its_metrics(argocd):
    controller = argocd.processes["application-controller"].popen
    [port] = [word.partition("=")[2] for word in controller.args if word.startswith("--metrics-port")]
    argocd.kube.apply(application("running", "git://127.0.0.1:1/none.git", "app", project="none"))
    argocd.refresh("running")
    assert controller.poll() is None
    assert not listening(int(port))
