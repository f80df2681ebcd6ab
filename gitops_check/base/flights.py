"""Does identical work once, however many threads ask for it."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from gitops_check.base.demand import DEMAND, Demand, setting

T = TypeVar("T")


class _Flight(Generic[T]):
    """Work that is under way, and what it ends with."""

    result: T

    def __init__(self) -> None:
        self.done = threading.Event()
        self.error: BaseException | None = None
        # It has no wish of its own: it is as urgent as the most urgent of its callers.
        self.demand = Demand(due=0.0)


class Flights(Generic[T]):
    """Callers that arrive while the work for a key is running share its result or its exception."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: dict[Hashable, _Flight[T]] = {}

    def do(self, key: Hashable, work: Callable[[], T]) -> T:
        mine: _Flight[T] = _Flight()
        with self._lock:
            flight = self._running.setdefault(key, mine)
            flight.demand.others.append(DEMAND.get())
        if flight is mine:
            try:
                with setting(DEMAND, flight.demand):
                    flight.result = work()
            except BaseException as error:
                flight.error = error
            with self._lock:
                del self._running[key]
            flight.done.set()
        flight.done.wait()
        if flight.error:
            raise flight.error
        return flight.result
