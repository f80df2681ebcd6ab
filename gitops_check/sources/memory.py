"""What is remembered between calls: trees, which never change, and servers' answers, which age."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from gitops_check.base.failure import Failure
from gitops_check.base.flights import Flights

T = TypeVar("T")

# A burst of admissions shares one answer, and a steady stream never waits for the next.
FRESH_SECONDS = 2.0
USABLE_SECONDS = 10.0


class Recent(Generic[T]):
    """Keeps the values that were used last, up to a total weight. The newest stays whatever it weighs."""

    def __init__(self, capacity: int, weigh: Callable[[T], int] = lambda _: 1) -> None:
        self._room = capacity
        self._weigh = weigh
        self._lock = threading.Lock()
        self._values: OrderedDict[Hashable, tuple[T, int]] = OrderedDict()
        self._flights = Flights[T]()

    def get(self, key: Hashable) -> T | None:
        with self._lock:
            if key not in self._values:
                return None
            self._values.move_to_end(key)
            return self._values[key][0]

    def put(self, key: Hashable, value: T) -> T:
        weight = self._weigh(value)
        with self._lock:
            self._room += self._values.pop(key, (value, 0))[1] - weight
            self._values[key] = (value, weight)
            while self._room < 0 and len(self._values) > 1:
                self._room += self._values.popitem(last=False)[1][1]
        return value

    def make(self, key: Hashable, build: Callable[[], T]) -> T:
        return self.get(key) or self._flights.do(key, lambda: self.get(key) or self.put(key, build()))


@dataclass(eq=False, repr=False)
class _Answer(Generic[T]):
    value: T | Failure
    asked: float
    answered: float
    renewing: bool = False


class Answers(Generic[T]):
    """A server's answers, failures included. They last for the whole run unless they `age`."""

    def __init__(self, *, age: bool, capacity: int, weigh: Callable[[T], int] = lambda _: 1) -> None:
        self._age = age
        self._known = Recent[_Answer[T]](
            capacity, lambda answer: capacity // 1000 if isinstance(answer.value, Failure) else weigh(answer.value)
        )
        self._flights = Flights[_Answer[T]]()

    def get(self, key: Hashable, ask: Callable[[], T], not_before: float) -> T:
        now = time.monotonic()
        not_before = min(not_before, now)

        def serves(answer: _Answer[T] | None, seconds: float) -> bool:
            return bool(answer and answer.asked >= not_before and not (self._age and now - answer.answered > seconds))

        def renew() -> _Answer[T]:
            if (latest := self._known.get(key)) and serves(latest, FRESH_SECONDS):
                return latest
            asked = time.monotonic()
            try:
                value: T | Failure = ask()
            except Failure as failure:
                value = replace(failure)
            return self._known.put(key, _Answer(value, asked, time.monotonic()))

        answer = self._known.get(key)
        seconds = FRESH_SECONDS if answer and isinstance(answer.value, Failure) else USABLE_SECONDS
        # A question that is already on its way may be too old for this caller, who then shares the next one.
        while not answer or not serves(answer, seconds):
            answer = self._flights.do(key, renew)
        if not serves(answer, FRESH_SECONDS) and not answer.renewing:
            answer.renewing = True
            threading.Thread(target=self._flights.do, args=(key, renew), daemon=True).start()
        if isinstance(answer.value, Failure):
            raise replace(answer.value)
        return answer.value
