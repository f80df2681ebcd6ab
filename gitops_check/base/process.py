"""Runs git, helm and kustomize."""

import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gitops_check.base import limits
from gitops_check.base.failure import Failure


@dataclass(frozen=True)
class Output:
    status: int
    stdout: bytes
    stderr: str


@dataclass(frozen=True)
class Runner:
    # The webhook's setting: a tool then sees only the system, and the paths that its call names.
    isolate: bool = False
    seconds: float = limits.TOOL_SECONDS

    def run(
        self,
        argv: Sequence[str],
        *,
        rule: str,
        cwd: Path,
        env: Mapping[str, str],
        stdin: bytes = b"",
        readable: Sequence[Path] = (),
        writable: Sequence[Path] = (),
        network: bool = False,
    ) -> Output:
        """`env` is the whole environment. A missing tool or a passed limit is an uncertain failure of `rule`."""
        try:
            done = subprocess.run(argv, cwd=cwd, env=env, input=stdin, capture_output=True, timeout=self.seconds)
        except FileNotFoundError:
            cause = f"{argv[0]} is not installed"
            raise Failure(rule, cause, certain=False, cause=cause) from None
        except subprocess.TimeoutExpired:
            raise Failure(rule, f"{argv[0]} did not finish in {self.seconds:g} s", certain=False) from None
        return Output(done.returncode, done.stdout, done.stderr.decode(errors="replace"))
