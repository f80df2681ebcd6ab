"""A small cache in memory that threads can share."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from cachetools import LRUCache

from gitops_check.base.flights import Flights

T = TypeVar("T")


class Recent(Generic[T]):
    """Keeps the values that were used last, up to a total weight. The newest stays whatever it weighs."""

    def __init__(self, capacity: int, weigh: Callable[[T], int] = lambda _: 1) -> None:
        self._lock = threading.Lock()
        self._values: LRUCache[Hashable, T] = LRUCache(capacity, lambda value: min(weigh(value), capacity))
        self._flights = Flights[T]()

    def get(self, key: Hashable) -> T | None:
        with self._lock:
            return self._values.get(key)

    def put(self, key: Hashable, value: T) -> T:
        with self._lock:
            self._values[key] = value
        return value

    def make(self, key: Hashable, build: Callable[[], T]) -> T:
        """The kept value, or else a new one. Threads that ask at the same time share one call of `build`."""
        return self.get(key) or self._flights.do(key, lambda: self.get(key) or self.put(key, build()))
