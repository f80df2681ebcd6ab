"""Puts a repository's text into Markdown so that it stays text."""

import re
from collections.abc import Sequence

from gitops_check_plugin.cli.terminal import printable

_CHARACTERS = 600
# The most that a code span can take: each character may be four bytes, or a backtick that lengthens both its ends.
CODE_BYTES = 4 * _CHARACTERS + 10


def shortened(text: str) -> str:
    return text if len(text) <= _CHARACTERS else f"{text[:_CHARACTERS]}…"


def code(text: str) -> str:
    """Only in a code span is text safe from markup, and also from mentions, references and bare links."""
    if not (text := shortened(printable(text))):
        return ""
    ticks = _ticks(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def cell(markdown: str) -> str:
    """A bar ends a table's cell even inside a code span."""
    return re.sub(r"(\\*)\|", r"\1\1\\|", markdown)


def fenced(language: str, lines: Sequence[str]) -> str:
    text = "\n".join(lines)
    ticks = _ticks(text, 3)
    return f"{ticks}{language}\n{text}\n{ticks}"


def _ticks(text: str, least: int) -> str:
    return "`" * max(least, 1 + max(map(len, re.findall("`+", text)), default=0))
