"""Keeps the judging of very large Applications, which takes Python's time, from slowing other requests."""

import contextlib
import sys
import threading
from collections.abc import Iterator
from weakref import WeakValueDictionary

from gitops_check.render.scheduling.turns import Tenant

# After every read or write, a thread waits this long before it can take the interpreter from a busy one. A request
# makes hundreds of them. With many threads and none of them busy for long, so short a time would only cost switches.
_SWITCH_SECONDS = 0.0001


class Lanes:
    """One lane for each repository of each project, in which its large Applications are judged one at a time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._lanes: WeakValueDictionary[tuple[str, ...], threading.Semaphore] = WeakValueDictionary()
        self._taken = 0
        self._usual_switch_seconds = 0.0

    @contextlib.contextmanager
    def taken(self, tenant: Tenant, seconds: float) -> Iterator[None]:
        """Raises TimeoutError if the lane does not come free in that time."""
        with self._lock:
            lane = self._lanes.setdefault(tenant[:2], threading.Semaphore())
        if not lane.acquire(timeout=max(0, seconds)):
            raise TimeoutError
        self._count(1)
        try:
            yield
        finally:
            self._count(-1)
            lane.release()

    def _count(self, change: int) -> None:
        with self._lock:
            # Read once, since each setting of it rounds it down.
            self._usual_switch_seconds = self._usual_switch_seconds or sys.getswitchinterval()
            self._taken += change
            sys.setswitchinterval(_SWITCH_SECONDS if self._taken else self._usual_switch_seconds)
