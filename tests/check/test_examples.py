"""Each rule's example fails by that rule, and its fix passes. The top of docs/rules.md says what they leave out."""

import re
import shlex
from pathlib import PurePath

import pytest
import yaml

from gitops_check.rules.catalogue import RULES
from tests.check.support import graded
from tests.lab.objects import application, config_map, dump, merged, namespace, project
from tests.lab.processes import wait_for
from tests.lab.webhook import Webhook

HOST = "https://git.example.com"
URL = f"{HOST}/shop/deploy.git"
IN_CLUSTER, ON_MAIN = "In the cluster", ", on main"


def command_of(rule):
    found = re.match(r"\$ (.*)", rule.example)
    return shlex.split(found[1] if found else "kubectl gitops-check --local apps")


LOCAL = [rule for rule in RULES.values() if "--local" in command_of(rule)]
LIVE = [rule for rule in RULES.values() if rule not in LOCAL]


def sections(rule, sign):
    """One side of the diff, by heading. A file with no line on that side is None."""
    texts = {"apps/web.yaml": "{}", "web/settings.yaml": dump(config_map("web"))}
    for heading, body in re.findall(r"^# (.*)\n((?:[-+ ].*\n)*)", rule.example, re.MULTILINE):
        heading = heading.removesuffix(", deleted")
        texts[heading] = "".join(line[1:] for line in body.splitlines(keepends=True) if line[0] in (" ", sign)) or None
    return {heading: text and completed(heading, text) for heading, text in texts.items()}


def completed(heading, text):
    if not (heading.startswith("apps/") or heading == IN_CLUSTER or text.startswith("kind: App")):
        return text
    name = PurePath(heading.removesuffix(ON_MAIN)).stem
    return dump(*(merged(usual(fragment, name), fragment) for fragment in yaml.safe_load_all(text)))


def usual(fragment, name):
    kind = fragment.get("kind", "Application")
    if kind == "Application":
        sources = {"sources": []} if "sources" in fragment.get("spec", ()) else {}
        return application(name, URL, "web", destination={"namespace": "shop"}, **sources)
    if kind == "AppProject":
        return project(name)
    return {"apiVersion": "argoproj.io/v1alpha1", "metadata": {"name": name, "namespace": "argocd"}}


@pytest.fixture
def lay_out(git_daemon, monkeypatch, tmp_path):
    """Makes the example's repository the current folder, and gives its objects for the cluster."""

    def make(rule, sign):
        # The tests' Git server stands in for the examples' host.
        repo = git_daemon.repo(f"{tmp_path.name}/shop/deploy")
        texts = {
            heading: text and text.replace(HOST, repo.url.removesuffix("/shop/deploy.git"))
            for heading, text in sections(rule, sign).items()
        }
        objects = list(yaml.safe_load_all(texts.pop(IN_CLUSTER, "")))
        on_main = {heading.removesuffix(ON_MAIN): texts.pop(heading) for heading in list(texts) if ON_MAIN in heading}
        repo.commit({file: text for file, text in (texts | on_main).items() if text})
        repo.write({file: text for file, text in texts.items() if text or on_main.get(file)})
        repo.git("remote", "add", "origin", repo.url)
        monkeypatch.chdir(repo.path)
        return objects

    return make


def assert_outcome(report, rule, sign):
    findings = [
        finding for finding in graded(report) if "--offline" not in command_of(rule) or finding[1] != "unverified"
    ]
    assert set(findings) == ({(rule.name, rule.severity)} if sign == "-" else set()), report["findings"]


@pytest.mark.parametrize("sign", ["-", "+"], ids=["fails", "is fixed"])
@pytest.mark.parametrize("rule", LOCAL, ids=lambda rule: rule.name)
def test_an_example(lay_out, cli, rule, sign):
    lay_out(rule, sign)
    assert_outcome(cli(*command_of(rule)[2:], "-o", "json").json, rule, sign)


@pytest.mark.parametrize("sign", ["-", "+"], ids=["fails", "is fixed"])
@pytest.mark.parametrize("rule", LIVE, ids=lambda rule: rule.name)
def test_an_example_with_a_cluster(lay_out, cli, kube, tmp_path, rule, sign):
    objects, command = lay_out(rule, sign), command_of(rule)
    kube.kubectl("delete", "applications", "--all", "--all-namespaces")
    kube.apply(namespace("shop"), *objects)
    if command[1] == "gitops-check":
        assert_outcome(cli(*command[2:], "--kubeconfig", kube.kubeconfig, "-o", "json").json, rule, sign)
        return
    with Webhook(kube, tmp_path / "webhook", {}):
        wait_for(lambda: (f"[{rule.name}]" in kube.kubectl(*command[1:]).stderr) == (sign == "-"))
