"""Tells which of several environments the cluster is. The others must not be judged against it."""

from collections import defaultdict
from collections.abc import Sequence

from gitops_check.check.result import Result
from gitops_check.state.applications import ApplicationIndex


def foreign(results: Sequence[Result], stored: ApplicationIndex) -> list[int]:
    """The indices of the roots that are deployed elsewhere. None, if the cluster holds nothing of any root."""
    claims: dict[str, list[int]] = defaultdict(list)
    likeness = [0] * len(results)
    for index, result in enumerate(results):
        for checked in result.applications:
            if live := stored.get(checked.id):
                claims[live.id].append(index)
                likeness[index] += live.fingerprint == checked.application.fingerprint
    # Environments share names, so each live Application goes to the root that is most like the cluster.
    here = {index for each in claims.values() for index in each if likeness[index] == max(likeness[i] for i in each)}
    return [index for index in range(len(results)) if here and index not in here]
