"""Keeps account of what each tenant has used lately, and puts turns in a fair order."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence

from gitops_check.render.scheduling.turn import Turn
from gitops_check.render.scheduling.turns import Tenant

# A project, a project's repository, or a folder in that.
Share = tuple[str, ...]

# Use is counted in whole slices, so that quick renders run to their end in the order in which they came.
_SLICE_SECONDS = 1.0
_HALF_LIFE_SECONDS = 20.0
# How long a repository counts as active after a request, and as greedy after a slow render.
_ACTIVE_SECONDS, _GREEDY_SECONDS = 10.0, 30.0


def _shares_of(tenant: Tenant) -> tuple[Share, ...]:
    return tenant[:1], tenant[:2], tenant[:3]


class Shares:
    """Not thread-safe: the scheduler calls it under its lock."""

    def __init__(self) -> None:
        self._used: dict[Share, float] = {}
        # Until when, by repository.
        self._active: dict[Share, float] = {}
        self._greedy: dict[Share, float] = {}

    def charge(self, tenant: Tenant, seconds: float) -> None:
        for share in _shares_of(tenant):
            self._used[share] = self._used.get(share, 0.0) + seconds

    def forget(self, seconds: float) -> None:
        """Lets that much time pass."""
        factor, now = 0.5 ** (seconds / _HALF_LIFE_SECONDS), time.monotonic()
        self._used = {share: used * factor for share, used in self._used.items() if used * factor > 0.01}
        self._active = {share: until for share, until in self._active.items() if until > now}
        self._greedy = {share: until for share, until in self._greedy.items() if until > now}

    def note_request(self, tenant: Tenant) -> None:
        self._active[tenant[:2]] = time.monotonic() + _ACTIVE_SECONDS

    def note_greed(self, tenant: Tenant) -> None:
        self._greedy[tenant[:2]] = time.monotonic() + _GREEDY_SECONDS

    def is_greedy(self, tenant: Tenant) -> bool:
        """Whether one of its repository's renders has lately been slow, or broken a limit."""
        return tenant[:2] in self._greedy

    def must_leave_a_core(self, turn: Turn) -> bool:
        """A request needs a core for more than its render: for git, for the rules and for its answer."""
        if not turn.demand.live:
            return bool(self._active)
        return self.is_greedy(turn.tenant) and not self._greedy.keys() >= self._active.keys()

    def in_order(self, turns: Sequence[Turn]) -> list[Turn]:
        """Requests first. Then one turn of each project, then a second, and so on, the lightest user first."""
        urgent = {turn: turn.urgent for turn in turns}
        queue = sorted(turns, key=lambda turn: (not turn.started, turn.arrived))
        return [
            *self._interleaved([turn for turn in queue if urgent[turn]]),
            *self._interleaved([turn for turn in queue if not urgent[turn]]),
        ]

    def _interleaved(self, turns: list[Turn]) -> Iterator[Turn]:
        # The folders of each repository are interleaved first, then the repositories of each project, then projects.
        turns.sort(key=lambda turn: turn.seconds // (2 * _SLICE_SECONDS))
        for depth in (3, 2, 1):
            seen: Counter[Share] = Counter()
            rank = {}
            for turn in turns:
                seen[share := turn.tenant[:depth]] += 1
                rank[turn] = (seen[share], self._used.get(share, 0.0) // _SLICE_SECONDS)
            turns.sort(key=rank.__getitem__)
        return iter(turns)
