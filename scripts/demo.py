"""Checks examples/ with the plugin, then shows the webhook at work in a throwaway API server."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.lab.environment import PROJECT, isolate
from tests.lab.kube import Kube
from tests.lab.objects import namespace
from tests.lab.repos import GitDaemon, Repo
from tests.lab.webhook import Webhook

EXAMPLE_URL = "https://git.example.com/shop/deploy.git"
BROKEN = "examples/broken/numeric-label.yaml"
FAULT, FIXED = "owner: 123456", 'owner: "123456"'


def say(text: str) -> None:
    print(f"\n# {text}", flush=True)


def show(command: str, cwd: Path, status: int = 0) -> None:
    print(f"$ {command}", flush=True)
    done = subprocess.run(shlex.split(command), cwd=cwd, stderr=subprocess.STDOUT)
    if done.returncode != status:
        sys.exit(f"The demo expected that to exit with {status}, not {done.returncode}.")


def publish_examples(git: GitDaemon) -> Repo:
    """The webhook reads from a Git server, so this puts the examples on one and points them at it."""
    repo = git.repo("deploy")
    for path in Path(shutil.copytree(PROJECT / "examples", repo.path / "examples")).rglob("*.yaml"):
        path.write_text(path.read_text().replace(EXAMPLE_URL, repo.url))
    repo.commit({})
    return repo


def show_plugin() -> None:
    say("The plugin needs no cluster. These Applications are sound:")
    show("kubectl gitops-check --local examples/apps", PROJECT)
    say("Kubernetes would store those in examples/broken too, and Argo CD would then fail on each:")
    show("kubectl gitops-check --local examples", PROJECT, status=1)


def show_webhook(scratch: Path) -> None:
    say("Starting a throwaway API server with the webhook.")
    with GitDaemon(scratch / "git") as git, Kube(scratch / "kube") as kube, Webhook(kube, scratch / "webhook"):
        os.environ["KUBECONFIG"] = str(kube.kubeconfig)
        kube.apply(namespace("shop-prod"), namespace("shop-preview"))
        checkout = publish_examples(git).path
        show("kubectl apply -f examples/apps/project.yaml -f examples/apps/storefront.yaml", checkout)
        say("It refuses a broken Application:")
        show(f"kubectl apply -f {BROKEN}", checkout, status=1)
        say(f"And accepts it with {FIXED} in place of {FAULT}:")
        (checkout / BROKEN).write_text((checkout / BROKEN).read_text().replace(FAULT, FIXED))
        show(f"kubectl apply -f {BROKEN}", checkout)


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="gitops-check-demo-") as scratch:
        isolate(Path(scratch, "home"))
        show_plugin()
        show_webhook(Path(scratch))
    say("The servers have stopped. To try the plugin on your own repository, put these first on your PATH:")
    print(os.pathsep.join(os.environ["PATH"].split(os.pathsep)[:2]))


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
