"""Lines as YAML's parser counts them, which is neither split("\\n") nor splitlines()."""

import re

_BREAKS = "\r\n\x85\u2028\u2029"
LINE_BREAK = re.compile(f"\r\n|[{_BREAKS}]")


def count_breaks(text: str) -> int:
    return sum(map(text.count, _BREAKS)) - text.count("\r\n")


def line_at(text: str, index: int) -> str:
    """Counted from 0, and empty past the end."""
    return "".join(LINE_BREAK.split(text)[index : index + 1])
