"""A cache never changes a report, whatever is edited and whoever else uses it."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from gitops_check_plugin.main import main
from tests.lab.objects import application, config_map, dump, project
from tests.lab.processes import run
from tests.lab.repos import Repo
from tests.plugin import support
from tests.plugin.support import URL

CHART = "apiVersion: v2\nname: {}\nversion: 1.0.0\n"
MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {}\n  labels:\n    owner: {}\n"


def settings(**data):
    return dump(config_map("argocd-cm", "argocd", {key.replace("_", "."): value for key, value in data.items()}))


def app(name, **fields):
    return support.app(name, name, **fields)


# Each file's versions. The first are sound together, and None deletes.
LOCAL = {
    "apps/web.yaml": [
        app("web", helm={"valueFiles": ["/env.yaml"]}),
        app("web", helm={"valueFiles": ["/env.yaml"], "releaseName": "a"}),
        app("web", helm={"values": "owner: 7"}),
        app("web", helm={"parameters": [{"name": "owner", "value": "true"}]}),
        app("web", destination={"namespace": "shop"}),
    ],
    "apps/overlay.yaml": [app("overlay"), app("overlay", kustomize={"namePrefix": "x-"}), None],
    "apps/plain.yaml": [app("plain"), app("plain", directory={"recurse": True})],
    "apps/project.yaml": [
        dump(project("default")),
        dump(project("default", destinations=[{"server": "*", "namespace": "default"}])),
    ],
    "apps/settings.yaml": [
        settings(),
        settings(kustomize_buildOptions="--load-restrictor LoadRestrictionsNone"),
        settings(resource_exclusions="[{apiGroups: [''], kinds: [ConfigMap], clusters: ['*']}]"),
        settings(helm_enable="false"),
    ],
    ".gitops-check.yaml": [None, "version: 1\nrules: {label-not-string: warning}\n"],
    "env.yaml": ["owner: env", "owner: 1.10", None],
    "web/Chart.yaml": [
        CHART.format("web") + "dependencies: [{name: sub, version: 1.0.0, repository: 'file://../sub'}]",
        CHART.format("web"),
    ],
    "web/values.yaml": ["owner: web", "owner: 5", "owner: ["],
    "web/templates/map.yaml": [MAP.format("{{ .Release.Name }}", "{{ .Values.owner }}"), MAP.format("base", "x")],
    "web/.helmignore": [None, "templates/map.yaml"],
    "web/.argocd-source.yaml": [None, "helm: {parameters: [{name: owner, value: '9'}]}"],
    "sub/Chart.yaml": [CHART.format("sub"), None],
    "sub/templates/map.yaml": [MAP.format("sub", "x"), MAP.format("sub", "no")],
    "overlay/kustomization.yaml": ["resources: [../base]", "resources: [../base/map.yaml]"],
    "base/kustomization.yaml": ["resources: [map.yaml]", "resources: [map.yaml]\nnameSuffix: -b", None],
    "base/map.yaml": [MAP.format("base", "x"), MAP.format("a", "x"), None],
    "plain/map.yaml": [MAP.format("a", "x"), MAP.format("a", "1"), MAP.format("remote", "x")],
    "plain/deep/map.yaml": [MAP.format("deep", "x"), MAP.format("sub", "x")],
    "plain/made.jsonnet": ["{apiVersion: 'v1', kind: 'ConfigMap', metadata: import '../name.libsonnet'}", None],
    "name.libsonnet": ["{name: 'made'}", "{name: 'web'}", "{"],
}
REMOTE = {"app/map.yaml": [MAP.format("remote", "x"), MAP.format("remote", "2"), MAP.format("a", "x"), None]}


class Repositories:
    """A checkout, and a repository on a server that one of its Applications deploys."""

    def __init__(self, folder, git_daemon):
        self.local, self.remote = Repo(folder / "ops"), git_daemon.repo(folder.name)
        self.local.git("remote", "add", "origin", URL)
        self.remote.commit({"README.md": "", "app/map.yaml": REMOTE["app/map.yaml"][0]})
        sound = {path: versions[0] for path, versions in LOCAL.items() if versions[0]}
        self.local.commit(sound | {"apps/remote.yaml": dump(application("remote", self.remote.url, "app"))})
        self._versions = dict.fromkeys(LOCAL | REMOTE, 0)

    def edit(self, chance):
        """Many edits undo an earlier one, so that faults do not pile up and hide each other."""
        changed = [path for path, version in self._versions.items() if version]
        path = chance.choice(changed if changed and chance.random() < 0.4 else sorted(self._versions))
        versions = (LOCAL | REMOTE)[path]
        self._versions[path] = 0 if path in changed else chance.randrange(1, len(versions))
        (self.local.write if path in LOCAL else self.remote.commit)({path: versions[self._versions[path]]})
        return path


def words(cache):
    return ["--local", f"--cache-dir={cache}", "--output=json", "apps"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_cached_and_uncached_runs_agree_after_any_edit(tmp_path, git_daemon, monkeypatch, capsys, seed):
    def report(cache):
        main(words(tmp_path / cache))
        return json.loads(capsys.readouterr().out)

    chance, repositories = random.Random(seed), Repositories(tmp_path, git_daemon)
    monkeypatch.chdir(repositories.local.path)
    reports = [report("kept")]
    assert reports[0]["findings"] == []
    for step in range(15):
        edited = [repositories.edit(chance) for _ in range(2)]
        reports.append(report("kept"))
        assert reports[-1] == report(f"fresh-{step}"), (step, edited)
    assert len({json.dumps(each) for each in reports}) > 8


@pytest.mark.slow
def test_runs_that_share_a_cold_cache_at_once_agree_with_one_that_has_its_own(tmp_path, git_daemon):
    def report(cache):
        return json.loads(run("gitops-check", *words(tmp_path / cache), cwd=repositories.local.path).stdout)

    repositories = Repositories(tmp_path, git_daemon)
    with ThreadPoolExecutor(5) as pool:
        alone, *sharing = pool.map(report, ["own", *["shared"] * 4])
    assert [*sharing, report("shared")] == [alone] * 5
    assert [each["verdict"] for each in alone["applications"]] == ["pass"] * 4
