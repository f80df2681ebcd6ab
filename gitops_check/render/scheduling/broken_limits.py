"""Remembers the renders that broke a limit, so that neither a retry, an audit nor a restart runs them again."""

import dataclasses
import json
import time

from gitops_check.base.cache import Cache, digest
from gitops_check.base.capacity import Capacity
from gitops_check.base.failure import Failure
from gitops_check.base.process import ProcessReason
from gitops_check.render.reasons import Reason

_KIND = "limits"
_HOUR = 3600
# For how long. The same input needs the same memory again, but it may have been slow because the node was busy.
_SECONDS: dict[str, int] = {
    ProcessReason.MEMORY_LIMIT: 7 * 24 * _HOUR,
    ProcessReason.OUTPUT_LIMIT: 7 * 24 * _HOUR,
    Reason.TOO_LARGE: 7 * 24 * _HOUR,
    ProcessReason.TIME_LIMIT: _HOUR,
    Reason.NO_MEMORY_LEFT: _HOUR // 6,
}


class BrokenLimits:
    """Kept in the cache folder. A change to the input, or to the container's limits, is tried at once."""

    def __init__(self, cache: Cache, capacity: Capacity) -> None:
        self._cache = cache
        self._limits = f"{capacity.cores} {capacity.memory_bytes}"

    def recall(self, key: str) -> Failure | None:
        if not (data := self._cache.get(_KIND, digest(self._limits, key))):
            return None
        until, fields = json.loads(data)
        return Failure.from_json(fields) if time.time() < until else None

    def note(self, key: str, failure: Failure) -> bool:
        """Whether the failure is one of a limit."""
        if seconds := _SECONDS.get(failure.reason):
            record = [time.time() + seconds, dataclasses.asdict(failure)]
            self._cache.put(_KIND, digest(self._limits, key), json.dumps(record).encode())
        return bool(seconds)
