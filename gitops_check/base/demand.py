"""Says who waits for the work that a thread is doing, so that a scheduler far below can put it in order.

It travels in a context variable, which the helpers in threads.py pass on to the threads that they start.
"""

import contextlib
import time
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

T = TypeVar("T")


@dataclass(eq=False)
class Demand:
    """One caller's wish for a result."""

    # When the caller stops waiting, by time.monotonic(). None for background work, which waits as long as it takes.
    due: float | None = None
    # Other callers that wait for the same work.
    others: list["Demand"] = field(default_factory=list)

    @property
    def live(self) -> bool:
        """Whether a request is waiting."""
        return (self.due is not None and time.monotonic() < self.due) or any(other.live for other in self.others)

    @property
    def abandoned(self) -> bool:
        """Whether nobody is waiting, not even background work."""
        return self.due is not None and time.monotonic() >= self.due and all(other.abandoned for other in self.others)


DEMAND = ContextVar("demand", default=Demand())  # noqa: B039 (the default is never changed)


@contextlib.contextmanager
def setting(variable: ContextVar[T], value: T) -> Iterator[T]:
    token = variable.set(value)
    try:
        yield value
    finally:
        variable.reset(token)


@contextlib.contextmanager
def live_until(deadline: float) -> Iterator[None]:
    """Marks the work that the block starts as a request's. What is left of it afterwards goes on, as abandoned."""
    with setting(DEMAND, Demand(deadline)) as demand:
        try:
            yield
        finally:
            demand.due = 0.0
