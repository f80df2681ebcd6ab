"""Runs the CI recipes of docs/ci.md on a pull request, in the shallow and detached checkout that CI makes."""

import json
import re
import sys

import pytest
import yaml

from tests.lab.environment import PROJECT, TOOLS
from tests.lab.processes import run
from tests.lab.repos import Repo

ACTION = yaml.safe_load((PROJECT / "action.yml").read_text())
FAULTY = "chart/prod values.yaml"
SHELL = ("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c")


def recipe(heading):
    """The first YAML block under that heading."""
    section = (PROJECT / "docs/ci.md").read_text().partition(f"\n## {heading}\n")[2]
    return re.search(r"```yaml\n(.*?)```", section, re.DOTALL)[1]


@pytest.fixture
def checkout(deploy, tmp_path):
    repo = Repo(tmp_path / "checkout")
    repo.git("remote", "add", "origin", deploy.url)
    repo.git("fetch", "--depth=1", "origin", "+change:refs/remotes/pull/1/merge")
    repo.git("checkout", "--detach", "pull/1/merge")
    return repo


def use_installed_tools(folder):
    """Lets scripts/install_tools.py find its work done, since a test may not download."""
    folder.mkdir()
    (folder / "tools").symlink_to(TOOLS)


@pytest.fixture
def action(source, checkout, env, tmp_path):
    """Runs the action's shell steps as a runner would, and returns the last."""
    env |= {
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_ACTION_PATH": str(source),
        "GITHUB_BASE_REF": "main",
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"),
    }

    def run_steps(**given):
        context = {"github.base_ref": "main", "steps.python.outputs.python-path": "python"}

        def expand(text):
            return re.sub(r"\$\{\{ (\S+) }}", lambda match: context[match[1]], text)

        for name, declared in ACTION["inputs"].items():
            context[f"inputs.{name}"] = given.get(name.replace("-", "_"), expand(declared["default"]))
        *preparing, last = [step for step in ACTION["runs"]["steps"] if "run" in step]
        for step in [*preparing, last]:
            variables = env | {name: expand(value) for name, value in step["env"].items()}
            folder = checkout.path / expand(step.get("working-directory", "."))
            done = run(*SHELL, step["run"], env=variables, cwd=folder, check=step is not last)
        return done

    return run_steps


def annotations(done):
    return re.findall(r"^::error file=(.*?),line=(\d+)", done.stdout, re.MULTILINE)


@pytest.mark.slow
def test_the_action_annotates_only_the_line_that_a_pull_request_breaks(action, checkout, tmp_path):
    for tool in ("helm", "kustomize"):
        (tmp_path / "programs" / tool).unlink()
    use_installed_tools(tmp_path / "gitops-check")
    done = action(sarif="out/check.sarif")
    assert (done.returncode, annotations(done)) == (1, [(FAULTY, "3")]), done.stdout + done.stderr
    assert "label-not-string" in (tmp_path / "summary.md").read_text()
    [result] = json.loads((checkout.path / "out/check.sarif").read_text())["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == 3


@pytest.mark.slow
def test_the_action_takes_its_inputs_as_text_and_with_no_base_reports_old_faults_too(action, checkout, tmp_path):
    odd = "apps/$(touch ran) *.yaml"
    (checkout.path / "apps/old.yaml").rename(checkout.path / odd)
    done = action(paths=f"{odd}\napps/web.yaml\n", base="", fail_on="warning", args="--local\n--offline")
    assert (done.returncode, {file for file, _ in annotations(done)}) == (0, {odd, FAULTY}), done.stdout + done.stderr
    assert not (checkout.path / "ran").exists()
    assert not (tmp_path / "gitops-check/tools").exists()


def test_no_expression_is_pasted_into_the_actions_scripts():
    assert not [step for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")]


def test_the_docs_list_the_actions_inputs():
    assert re.findall(r"^\| `([a-z-]+)` \|", (PROJECT / "docs/ci.md").read_text(), re.MULTILINE) == [*ACTION["inputs"]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("schema", "text"),
    [
        pytest.param("github-actions", (PROJECT / "action.yml").read_text(), id="action"),
        pytest.param("github-workflows", recipe("GitHub Actions"), id="workflow"),
        pytest.param("gitlab-ci", recipe("GitLab CI"), id="gitlab"),
    ],
)
def test_each_recipe_fits_its_schema(schema, text):
    done = run("check-jsonschema", f"--builtin-schema=vendor.{schema}", "--default-filetype=yaml", "-", input=text)
    assert done.stdout.startswith("ok")


def test_actionlint_accepts_the_workflow_and_the_action_that_it_uses(tmp_path):
    repo = Repo(tmp_path)
    workflow = recipe("GitHub Actions").replace("YOUR-ORG/gitops-check@main", "./")
    repo.write({".github/workflows/check.yaml": workflow, "action.yml": (PROJECT / "action.yml").read_text()})
    assert not run("actionlint", cwd=tmp_path).stdout


@pytest.mark.slow
def test_the_gitlab_job_reports_only_the_line_that_a_merge_request_breaks(published, checkout, env, tmp_path):
    job = yaml.safe_load(recipe("GitLab CI"))["gitops-check"]
    use_installed_tools(tmp_path / "opt")
    env |= job["variables"] | {"GITOPS_CHECK_URL": published.url, "GITOPS_CHECK_DIR": str(tmp_path / "opt")}
    env |= {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main", "CI_DEFAULT_BRANCH": "main"}
    done = run(*SHELL, "\n".join(job["before_script"] + job["script"]), env=env, cwd=checkout.path, check=False)
    assert done.returncode == 1, done.stdout + done.stderr
    reports = {kind: (checkout.path / name).read_text() for kind, name in job["artifacts"]["reports"].items()}
    assert [each["location"] for each in json.loads(reports["codequality"])] == [
        {"path": FAULTY, "lines": {"begin": 3}}
    ]
    assert "label-not-string" in reports["junit"]


@pytest.mark.slow
def test_the_pre_commit_hook_stops_a_commit_that_breaks_an_application(published, deploy, env, tmp_path):
    config = yaml.safe_load(recipe("pre-commit"))
    config["repos"][0] |= {"repo": published.url, "rev": published.git("rev-parse", "HEAD")}
    run("git", "clone", deploy.url, tmp_path / "work")
    work = Repo(tmp_path / "work")
    work.commit({".pre-commit-config.yaml": json.dumps(config)})
    run(sys.executable, "-m", "pre_commit", "install", cwd=work.path, env=env)

    def commit(labels):
        work.write({FAULTY: f"labels:\n  {labels}\n"})
        return run("git", "commit", "--all", "--message=Change", cwd=work.path, env=env, check=False)

    refused = commit("owner: 123456")
    assert refused.returncode == 1
    assert f"{FAULTY}:2" in refused.stderr
    accepted = commit('owner: "123456"')
    assert accepted.returncode == 0, accepted.stderr
