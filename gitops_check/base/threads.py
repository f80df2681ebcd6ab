"""Spreads work that mostly waits for tools and servers."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")

# More than the cores, as some wait for the network; the renderer bounds how many tools run.
_THREADS = 2 * (os.cpu_count() or 2) + 2


def each_in_threads(work: Callable[[T], None], items: Sequence[T], done: Callable[[], None] = lambda: None) -> None:
    """Unlike concurrent.futures, it costs nothing to import and does not hold up Ctrl-C."""
    pending, lock = iter(items), threading.Lock()
    errors: list[BaseException] = []

    def drain() -> None:
        try:
            for item in pending:
                if errors:
                    return
                work(item)
                with lock:
                    done()
        except BaseException as error:
            errors.append(error)

    others = [threading.Thread(target=drain, daemon=True) for _ in range(min(_THREADS, len(items)) - 1)]
    for thread in others:
        thread.start()
    drain()
    for thread in others:
        if not errors:
            thread.join()
    if errors:
        raise errors[0]
