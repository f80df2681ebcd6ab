"""Roots that are written in Jsonnet."""

import pytest

from tests.plugin.support import URL, workloads

LIBRARY = """{
  application(name, path):: {
    apiVersion: 'argoproj.io/v1alpha1', kind: 'Application', metadata: {name: name, namespace: 'argocd'},
    spec: {
      project: 'default',
      source: {repoURL: 'HERE', path: path, targetRevision: std.extVar('GIT_BRANCH')},
      destination: {name: 'in-cluster', namespace: 'default'},
    },
  },
}""".replace("HERE", URL)


def program(**paths):
    calls = ", ".join(f"argo.application('{name}', '{path}')" for name, path in paths.items())
    return f"local argo = import 'argo.libsonnet';\n[{calls}]\n"


@pytest.fixture
def bare(repo, check):
    def run(files, *words):
        repo.write(workloads("web", "db", "api") | {"lib/argo.libsonnet": LIBRARY} | files)
        return check(*words)

    return run


@pytest.mark.parametrize("words", [(), ("clusters/home/root.jsonnet",)], ids=["found", "named"])
def test_a_root_is_run_with_the_libraries_and_the_branch_that_it_needs(bare, words):
    outcome = bare({"clusters/home/root.jsonnet": program(web="workloads/web", db="workloads/bd")}, *words)
    assert (outcome.roots, outcome.errors) == ({"clusters/home/root.jsonnet": ["db", "web"]}, ["path-missing"])


def test_a_root_that_does_not_parse_is_an_error(bare):
    assert bare({"root.jsonnet": program(web="workloads/web") + "]"}).errors == ["render-failed"]


def test_a_program_that_needs_an_argument_is_only_a_guess(bare):
    outcome = bare({"root.jsonnet": "function(environment)\n" + program(web="workloads/web")})
    assert (outcome.guessed, outcome.status) == (["root.jsonnet"], 0)


def test_a_program_that_makes_no_application_is_no_root(bare):
    files = {"apps.jsonnet": program(web="workloads/web"), "other.jsonnet": program()}
    assert bare(files).roots == {"apps.jsonnet": ["web"]}


def test_a_file_that_git_crypt_has_encrypted_is_unverified(bare):
    files = {"root.jsonnet": program(mail="mail"), "mail/main.jsonnet": "import 'secret.libsonnet'"}
    outcome = bare(files | {"mail/secret.libsonnet": "\0GITCRYPT\0abc"})
    assert [finding["hint"] for finding in outcome.findings("unverified")] == ["run git-crypt unlock first"]
    assert bare({"mail/secret.libsonnet": "\0abc"}).errors == ["render-failed"]


@pytest.fixture
def absent_submodule(repo):
    repo.commit({".gitmodules": '[submodule "gen"]\npath = vendor/gen\nurl = https://git.example.com/gen.git\n'})
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor/gen")
    (repo.path / "vendor/gen").mkdir(parents=True)


def test_an_import_from_an_absent_submodule_matters_only_if_it_is_evaluated(bare, absent_submodule):
    outcome = bare({"root.jsonnet": "local unused = import 'vendor/gen/a.libsonnet';\n" + program(web="workloads/web")})
    assert (outcome.roots, outcome.json["findings"]) == ({"root.jsonnet": ["web"]}, [])


def test_the_parts_of_a_root_that_cannot_be_evaluated_are_checked(bare, absent_submodule):
    parts = program(web="workloads/web", db="workloads/db", api="workloads/api", gone="nowhere")
    outcome = bare(
        {"root.jsonnet": "(import 'vendor/gen/a.libsonnet') + (import 'apps.jsonnet')", "apps.jsonnet": parts}
    )
    assert (outcome.roots, outcome.errors) == ({".": ["api", "db", "gone", "web"]}, ["path-missing"])
    assert "submodule vendor/gen" in outcome.findings("unverified")[0]["message"]
