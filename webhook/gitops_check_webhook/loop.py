"""Background work that repeats, and outlives its own errors."""

import threading
from collections.abc import Callable

from gitops_check.state.api import ApiError
from gitops_check_webhook import logs, metrics

_FIRST_RETRY_SECONDS = 0.1
# Short, because a replica is not ready until its loops reach the API server again.
_LAST_RETRY_SECONDS = 2.0


class Loop:
    """Calls `step`, which returns how many seconds to rest before the next call."""

    def __init__(self, name: str, step: Callable[[], float]) -> None:
        self.stopped = False
        # Why the last step failed, if it did.
        self.problem: str | None = None
        self._name = name
        self._step = step
        self._woken = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._run, name=self._name, daemon=True).start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self.stopped = True
        self.wake()

    def _run(self) -> None:
        retry = _FIRST_RETRY_SECONDS
        while not self.stopped:
            try:
                rest = self._step()
                self.problem, retry = None, _FIRST_RETRY_SECONDS
            except Exception as error:
                self._report(error)
                rest, retry = retry, min(retry * 2, _LAST_RETRY_SECONDS)
            if self._woken.wait(rest):
                self._woken.clear()

    def _report(self, error: Exception) -> None:
        repeated, self.problem = self.problem == str(error), str(error)
        if self.stopped or repeated:
            return
        if isinstance(error, ApiError | OSError):
            logs.warning("retrying", task=self._name, reason=self.problem)
        else:
            metrics.CRASHES.labels(self._name).inc()
            logs.crash("crashed", task=self._name)
