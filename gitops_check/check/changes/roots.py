"""Pairs each root after a change with what it was before, since a new file can rename or regroup roots."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from gitops_check.check.result import Result


def paired(before: Sequence[Result], after: Sequence[Result]) -> Iterator[tuple[Result, Result]]:
    """A root that is new is paired with an empty one, and so is a root that has gone."""
    old, new = ({result.root: result for result in side} for side in (before, after))
    unpaired = dict(old)
    for name, result in new.items():
        earlier = _counterparts(name, old, new)
        unpaired = {root: left for root, left in unpaired.items() if root not in earlier}
        yield _joined([old[root] for root in earlier], like=result), result
    for result in unpaired.values():
        yield result, _joined([], like=result)


def ids_in(results: Iterable[Result | None]) -> set[str]:
    return {checked.id for result in results if result for checked in result.applications}


def _counterparts(name: str | None, old: dict[str | None, Result], new: dict[str | None, Result]) -> list[str | None]:
    """The root with the same name, and those that it has taken Applications from."""
    ids = ids_in([new[name]])
    only_new_root = len(new.keys() - old.keys()) == 1 and name not in old
    return [
        root
        for root in old
        if root == name or (only_new_root and root not in new) or (ids_in([old[root]]) - ids_in([new.get(root)])) & ids
    ]


def _joined(results: Sequence[Result], like: Result) -> Result:
    return replace(
        results[0] if results else like,
        applications=tuple(checked for result in results for checked in result.applications),
        findings=tuple(finding for result in results for finding in result.findings),
        suppressed=tuple(finding for result in results for finding in result.suppressed),
        hidden=tuple(finding for result in results for finding in result.hidden),
    )
