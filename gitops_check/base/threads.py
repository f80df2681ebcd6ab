"""Spreads work that mostly waits for tools and servers."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")

# More than the cores, as some wait for the network; the renderer bounds how many tools run.
_THREADS = 2 * (os.cpu_count() or 2) + 2
_LOOK_SECONDS, _FLYING = 0.005, 3


def each_in_threads(work: Callable[[T], None], items: Sequence[T], done: Callable[[], None] = lambda: None) -> None:
    """Unlike concurrent.futures, it costs nothing to import and does not hold up Ctrl-C."""
    pending, lock = iter(items), threading.Lock()
    errors: list[BaseException] = []
    finished, over = 0, threading.Event()

    def stand_by() -> None:
        """While items fly, as cached ones do, another thread would only fight for the interpreter."""
        before = -_FLYING
        while finished - before >= _FLYING:
            before = finished
            over.wait(_LOOK_SECONDS)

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

    others = [
        threading.Thread(target=drain, args=[stand_by], daemon=True) for _ in range(min(_THREADS, len(items)) - 1)
    ]
    for thread in others:
        thread.start()
    drain(lambda: None)
    for thread in others:
        if not errors:
            thread.join()
    if errors:
        raise errors[0]
