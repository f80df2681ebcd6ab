"""Renders the stored Applications that neither a status nor a claim describes, so that the index has them too."""

import threading
import time

from gitops_check.argocd.application import Application
from gitops_check.check.checker import Checker
from gitops_check.state.applications import StoredApplication
from gitops_check.state.store import Store
from gitops_check_webhook import logs, metrics
from gitops_check_webhook.loop import Loop

# A hung Git server must not keep a replica out of service.
_START_SECONDS = 5.0
# With no controller to write a status, what Git has since changed is learnt this often.
_AGAIN_SECONDS = 120.0
_MOST_REPOSITORIES = 32
_MOST_INLINE = 10


class Indexer:
    def __init__(self, store: Store, checker: Checker) -> None:
        self._store, self._checker = store, checker
        self._loop = Loop("indexer", self._step)
        # One thread per repository, so that a server that hangs holds up only its own Applications.
        self._busy: set[str] = set()
        self._first_asked: float | None = None
        self._started = False
        self._again = time.monotonic() + _AGAIN_SECONDS

    def start(self) -> None:
        self._loop.start()

    def stop(self) -> None:
        self._loop.stop()

    @property
    def ready(self) -> bool:
        if not self._started and self._store.applications.unindexed(1):
            self._first_asked = self._first_asked or time.monotonic()
            self._started = time.monotonic() > self._first_asked + _START_SECONDS
            return self._started
        self._started = self._started or self._first_asked is not None
        return True

    def catch_up(self, application: Application) -> None:
        """Before judging it, indexes the stragglers from its own repository: they are its likeliest rivals."""
        if application.sources and (waiting := self._store.applications.unindexed(_MOST_INLINE)):
            url = application.sources[0].url
            if near := [each for each in waiting if each.url == url and each.id != application.id]:
                self._checker.index(self._store.instance(), near)

    def _step(self) -> float:
        stored = self._store.applications
        waiting = stored.unindexed()
        if time.monotonic() > self._again:
            self._again = time.monotonic() + _AGAIN_SECONDS
            waiting = [each for each in stored.all() if not each.reconciled]
        groups: dict[str, list[StoredApplication]] = {}
        for each in waiting if self._store.instance().discovery.kube_version else ():
            groups.setdefault(each.url, []).append(each)
        for url in groups.keys() - self._busy:
            if len(self._busy) < _MOST_REPOSITORIES:
                self._busy.add(url)
                threading.Thread(target=self._index, args=(url, groups[url]), name="index", daemon=True).start()
        return 0.2

    def _index(self, url: str, group: list[StoredApplication]) -> None:
        stored = self._store.applications
        for live in group:
            try:
                # A status or a claim may have come meanwhile.
                if stored.get(live.id) is live and not self._loop.stopped:
                    self._checker.index(self._store.instance(), [live])
            except Exception:
                metrics.CRASHES.labels("indexer").inc()
                logs.crash("crashed", task="indexer", application=live.id)
                stored.note(live.id, live.fingerprint, ())
        self._busy.discard(url)
