"""Makes a tool die with this process, even if that is killed outright. A paused tool would otherwise stay for ever."""

import contextlib
import os
import signal
import sys


class Lifeline:
    """A pipe that the tool holds one end of. When our end closes, Linux sends the signal that was set on the other.

    The usual way, PR_SET_PDEATHSIG, follows the thread that started the tool, and reaches none of the tool's children.
    """

    def __init__(self) -> None:
        self._ends: tuple[int, ...] = ()

    @property
    def inherited(self) -> tuple[int, ...]:
        """The descriptors to pass to the tool."""
        return self._ends[:1]

    def open(self) -> None:
        if sys.platform == "linux":
            self._ends = os.pipe()

    def tie(self, group: int) -> None:
        if sys.platform == "linux":
            import fcntl

            # The tool may have ended already.
            with contextlib.suppress(OSError):
                fcntl.fcntl(self._ends[0], fcntl.F_SETOWN, -group)
                fcntl.fcntl(self._ends[0], fcntl.F_SETSIG, signal.SIGKILL)
                fcntl.fcntl(self._ends[0], fcntl.F_SETFL, os.O_ASYNC)

    def close(self) -> None:
        for end in self._ends:
            os.close(end)
