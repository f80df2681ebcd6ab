"""Makes what a tool or a server said fit to show."""

import re
from dataclasses import replace
from pathlib import Path

from gitops_check.argocd.urls import redact
from gitops_check.base.failure import Failure, FieldPath
from gitops_check.base.process import Output
from gitops_check.render.reasons import RULE, Reason
from gitops_check.render.tools.copy import REPOSITORY
from gitops_check.render.tools.secrecy import without_echoes

_LONGEST_ERROR = 20_000


def one_line(text: str, longest: int = 300) -> str:
    text = redact(" ".join(re.sub(r"[\x00-\x1f\x7f]", " ", text[:10_000]).split()))
    return text if len(text) <= longest else text[: longest - 3] + "..."


def as_fact(said: str) -> str:
    """A tool's own words without the line numbers and commits in them, which change while a fault stays the same."""
    return re.sub(r"(:|line )\d+|\b[0-9a-f]{7,40}\b", "", one_line(said))


def error_of(tool: str, done: Output, scratch: Path) -> str:
    """The tool's own error, with the repository's paths and no quoted value. Raises Failure if it has none."""
    text = done.stderr
    for root in (scratch / REPOSITORY, scratch):
        text = re.sub(re.escape(str(root)) + r"([/\\])?", lambda found: "" if found[1] else ".", text)
    found = re.search(r"^Error: (.*)", text, re.MULTILINE | re.DOTALL)
    if not found:
        message = f"{tool} ended with status {done.status}: {one_line(text.strip().partition(chr(10))[0])}"
        hint = f"check that `{tool} version` works in any folder"
        raise Reason.TOOL_BROKEN.failure(message, hint, facts=(tool,), certain=False)
    return without_echoes(found[1][:_LONGEST_ERROR])


def not_fetched(
    failure: Failure, what: str, *, field: FieldPath = (), file: str | None = None, line: int | None = None
) -> Failure:
    """Something that a render needs could not be fetched. That is as certain as the fetch's own failure."""
    return replace(failure, rule=RULE, message=f"{what}: {failure.message}", field=field, file=file, line=line)
