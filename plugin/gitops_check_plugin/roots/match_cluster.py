"""Tells which of several environments the cluster is. The others must not be judged against it."""

from collections import defaultdict
from collections.abc import Sequence

from gitops_check.check.result import Result
from gitops_check.state.applications import ApplicationIndex


def foreign(results: Sequence[Result], stored: ApplicationIndex) -> list[int]:
    """The indices of the roots that are deployed elsewhere. There are none if the cluster holds nothing of any root."""
    claims: dict[str, list[int]] = defaultdict(list)
    likeness = [0] * len(results)
    for index, result in enumerate(results):
        for checked in result.applications:
            if live := stored.get(checked.id):
                claims[live.id].append(index)
                likeness[index] += live.fingerprint == checked.application.fingerprint
    # Environments share names, so each live Application goes to the root that is most like the cluster.
    here = set[int]()
    for roots in claims.values():
        best = max(likeness[index] for index in roots)
        here.update(index for index in roots if likeness[index] == best)
    return [index for index in range(len(results)) if here and index not in here]
