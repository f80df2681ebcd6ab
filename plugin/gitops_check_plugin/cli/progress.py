"""Shows on standard error that a long run is alive. A short one prints nothing."""

import contextlib
import sys
import threading
import time
from types import TracebackType

from gitops_check_plugin.cli.terminal import is_terminal, printable

_REDRAW_SECONDS = 0.5
# A log keeps every line, so it gets few.
_LOG_SECONDS = 5.0
_CLEAR = "\r\x1b[K"


class Progress:
    """The current task, which a thread of its own shows from time to time."""

    def __init__(self) -> None:
        self._task, self._counts = "starting", ""
        self._finished = threading.Event()
        self._thread = threading.Thread(target=self._show, daemon=True)

    def start(self, task: str) -> None:
        self._task, self._counts = task, ""

    def advance(self, done: int, total: int) -> None:
        self._counts = f", {done} of {total} Applications"

    def __enter__(self) -> "Progress":
        self._thread.start()
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._finished.set()
        self._thread.join()

    def _show(self) -> None:
        began, redraw, drawn = time.monotonic(), is_terminal(sys.stderr), False
        with contextlib.suppress(OSError):
            while not self._finished.wait(_REDRAW_SECONDS if redraw else _LOG_SECONDS):
                line = printable(f"{self._task}{self._counts} ({time.monotonic() - began:.0f} s)")
                # A line that wraps cannot be drawn over.
                print(f"{_CLEAR}{line[-79:]}" if redraw else f"{line}\n", end="", file=sys.stderr, flush=True)
                drawn = redraw
            if drawn:
                print(_CLEAR, end="", file=sys.stderr, flush=True)
