"""Finds the words that changed within a changed line."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby

from gitops_check_plugin.reports.diffs.hunks import Row

# A line as stretches of text, each with whether it changed.
Marked = list[tuple[str, bool]]
# A version such as 1.4.2 is one word.
_WORD = re.compile(r"\w+(?:\.\d\w*)*|\s+|.")
# A longer line gets one mark, from its first difference to its last.
_MOST_WORDS = 120


def marked(rows: Sequence[Row]) -> Iterator[tuple[Row, Marked]]:
    """A removed line is compared with the added line of the same field that follows it."""
    for _, group in groupby(rows, key=lambda row: row.sign == " "):
        run = list(group)
        marks: list[Marked] = [[(row.text, False)] for row in run]
        removed: dict[str, list[int]] = {}
        for index in reversed(range(len(run))):
            if run[index].sign == "-":
                removed.setdefault(run[index].field, []).append(index)
        for index, row in enumerate(run):
            if row.sign == "+" and removed.get(row.field):
                partner = removed[row.field].pop()
                marks[partner], marks[index] = _compare(run[partner].text, row.text)
        yield from zip(run, marks, strict=True)


def _compare(before: str, after: str) -> tuple[Marked, Marked]:
    old, new = (_WORD.findall(text) for text in (before, after))
    if max(len(old), len(new)) > _MOST_WORDS:
        head = _shared_start(before, after)
        tail = _shared_start(before[head:][::-1], after[head:][::-1])
        return _middle(before, head, tail), _middle(after, head, tail)
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return (
        [("".join(old[start:end]), step != "equal") for step, start, end, _, _ in steps],
        [("".join(new[start:end]), step != "equal") for step, _, _, start, end in steps],
    )


def _shared_start(first: str, second: str) -> int:
    shortest = min(len(first), len(second))
    return next((index for index in range(shortest) if first[index] != second[index]), shortest)


def _middle(text: str, head: int, tail: int) -> Marked:
    end = len(text) - tail
    return [(text[:head], False), (text[head:end], True), (text[end:], False)]
