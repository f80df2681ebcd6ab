"""Spreads work that mostly waits for tools and servers."""

import contextvars
import os
import threading
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

T = TypeVar("T")

# More than the cores, as some wait for the network; the renderer bounds how many tools run.
_THREADS = 2 * (os.cpu_count() or 2) + 2
# Helper threads stay idle while at least this many items finish in this time, as cached ones do.
_QUICK_ITEMS, _QUICK_SECONDS = 3, 0.005


def _thread(work: Callable[[], None], name: str | None = None) -> threading.Thread:
    """It inherits the caller's context variables, which say whom the work is for."""
    return threading.Thread(target=contextvars.copy_context().run, args=[work], name=name, daemon=True)


class Background(Generic[T]):
    """Work in a thread of its own, which goes on if nobody waits for it and does not hold up the exit."""

    _value: T

    def __init__(self, work: Callable[[], T], name: str | None = None) -> None:
        self._error: Exception | None = None
        self._thread = _thread(lambda: self._run(work), name)
        self._thread.start()

    def ends_within(self, seconds: float) -> bool:
        self._thread.join(seconds)
        return not self._thread.is_alive()

    def result(self) -> T:
        """Waits for it, and raises what it raised."""
        self._thread.join()
        if self._error:
            raise self._error
        return self._value

    def _run(self, work: Callable[[], T]) -> None:
        try:
            self._value = work()
        except Exception as error:
            self._error = error


def each_in_threads(work: Callable[[T], None], items: Sequence[T], done: Callable[[], None] = lambda: None) -> None:
    """Unlike concurrent.futures, it costs nothing to import and does not hold up Ctrl-C."""
    pending, lock = iter(items), threading.Lock()
    errors: list[BaseException] = []
    finished, over = 0, threading.Event()

    def stand_by() -> None:
        """While items finish quickly, another thread would only compete for the interpreter's lock."""
        before = -_QUICK_ITEMS
        while finished - before >= _QUICK_ITEMS:
            before = finished
            over.wait(_QUICK_SECONDS)

    def drain(pause: Callable[[], None]) -> None:
        nonlocal finished
        try:
            pause()
            for item in pending:
                if errors:
                    break
                work(item)
                with lock:
                    finished += 1
                    done()
                pause()
        except BaseException as error:
            errors.append(error)
        over.set()

    others = [_thread(lambda: drain(stand_by)) for _ in range(min(_THREADS, len(items)) - 1)]
    for thread in others:
        thread.start()
    drain(lambda: None)
    for thread in others:
        if not errors:
            thread.join()
    if errors:
        raise errors[0]
