"""Stands in for GitHub's runner: runs the action's shell steps for real, and plays the actions that it uses."""

import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tests.lab.environment import PROJECT
from tests.lab.processes import run

ACTION = yaml.safe_load((PROJECT / "action.yml").read_text())
SHELL = ("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c")
_TOKEN = re.compile(r"'[^']*'|cancelled\(\)|[a-z][\w.-]*|&&|\|\||!(?!=)")
_OPERATORS = {"&&": " and ", "||": " or ", "!": " not ", "cancelled()": "False"}


@dataclass
class Job:
    """One run of the action. `steps` has the finished process of each shell step that ran, by its name."""

    context: dict
    steps: dict = field(default_factory=dict)
    artifacts: dict = field(default_factory=dict)
    failed: bool = False

    def evaluate(self, expression):
        def as_python(token):
            word = token[0]
            return word if word.startswith("'") else _OPERATORS.get(word, repr(self.context.get(word, "")))

        return eval(_TOKEN.sub(as_python, expression).strip())

    def expand(self, text):
        return re.sub(r"\$\{\{(.*?)}}", lambda match: str(self.evaluate(match[1])), str(text))

    def wants(self, step):
        """After a failure, only a step that asks about the job's status still runs."""
        condition = step.get("if", "${{ 1 }}")
        return (not self.failed or "cancelled()" in condition) and self.evaluate(condition[3:-2])


class Runner:
    """The cache outlasts a job, and RUNNER_TEMP does not. `python` is what setup-python would install."""

    def __init__(self, folder, source, workspace, env):
        self.temp, self.summary = folder / "temp", folder / "summary.md"
        self.python = None
        self.context = {"github.base_ref": "main", "github.sha": "1", "github.token": "token"}
        self.env = env | {
            "RUNNER_TEMP": str(self.temp),
            "GITHUB_ACTION_PATH": str(source),
            "GITHUB_WORKSPACE": str(workspace),
            "GITHUB_BASE_REF": "main",
            "GITHUB_STEP_SUMMARY": str(self.summary),
            "GITHUB_OUTPUT": str(folder / "output"),
        }
        self.caches = folder / "caches"
        self.temp.mkdir(parents=True)

    def run(self, **inputs):
        job = Job(dict(self.context))
        for name, declared in ACTION["inputs"].items():
            job.context[f"inputs.{name}"] = inputs.get(name.replace("-", "_"), job.expand(declared["default"]))
        for step in ACTION["runs"]["steps"]:
            outcome = "skipped"
            if job.wants(step):
                outputs, outcome = self._script(job, step) if "run" in step else (self._action(job, step), "success")
                job.context |= {f"steps.{step.get('id')}.outputs.{name}": value for name, value in outputs.items()}
            job.context[f"steps.{step.get('id')}.outcome"] = outcome
        shutil.rmtree(self.temp)
        self.temp.mkdir()
        return job

    def _script(self, job, step):
        output = Path(self.env["GITHUB_OUTPUT"])
        output.write_text("")
        env = self.env | {name: job.expand(value) for name, value in step.get("env", {}).items()}
        folder = Path(env["GITHUB_WORKSPACE"], job.expand(step.get("working-directory", ".")))
        done = job.steps[step["name"]] = run(*SHELL, step["run"], env=env, cwd=folder, check=False)
        job.failed |= bool(done.returncode)
        outputs = dict(line.split("=", 1) for line in output.read_text().splitlines())
        return outputs, "failure" if done.returncode else "success"

    def _action(self, job, step):
        given = {name: job.expand(value) for name, value in step["with"].items()}
        match step["uses"].partition("@")[0]:
            case "actions/setup-python":
                return {"python-path": str(self.python)}
            case "actions/cache/save":
                if Path(given["path"]).exists():
                    shutil.copytree(given["path"], self.caches / given["key"], symlinks=True)
                return {}
            case "actions/cache/restore":
                patterns = [given["key"], *([f"{given['restore-keys']}*"] if "restore-keys" in given else [])]
                if found := [saved for pattern in patterns for saved in self.caches.glob(pattern)]:
                    shutil.copytree(found[0], given["path"], symlinks=True)
                    return {"cache-hit": str(found[0].name == given["key"]).lower()}
                return {}
            case "actions/upload-artifact":
                if (path := Path(given["path"])).exists():
                    job.artifacts[path.name] = path.read_text()
                    return {"artifact-url": f"https://github.example.com/artifacts/{path.name}"}
                return {}
        raise AssertionError(f"The tests cannot play {step['uses']}")
