"""Parses large renders in a process of their own, where they do not hold the interpreter's lock."""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from gitops_check.base.failure import Failure
from gitops_check.base.process import ProcessReason, Runner
from gitops_check.render.output.outcomes import Outcome
from gitops_check.render.output.parsing import Text, parse_here
from gitops_check.render.reasons import RULE, Reason


def parse_elsewhere(texts: Sequence[Text], whole: bool) -> Outcome | None:
    """None where Python cannot be started again."""
    env = {key: os.environ[key] for key in ("SYSTEMROOT", "LD_LIBRARY_PATH") if key in os.environ}
    env["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
    try:
        argv = [sys.executable, "-P", "-m", __name__]
        done = Runner().run(argv, rule=RULE, cwd=Path(sys.prefix), env=env, stdin=json.dumps([texts, whole]).encode())
    except Failure as failure:
        if failure.reason == ProcessReason.NOT_INSTALLED:
            return None
        raise Reason.TOO_LARGE.failure(f"the manifests were too large to read: {failure}", certain=False) from None
    return None if done.status else Outcome.decode(done.stdout)


if __name__ == "__main__":
    sys.stdout.buffer.write(parse_here(*json.load(sys.stdin.buffer)).encode())
