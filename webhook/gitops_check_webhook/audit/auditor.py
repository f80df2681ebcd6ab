"""Rechecks every Application now and then, since a commit or a deleted branch sends no admission request."""

import time
from collections import Counter
from dataclasses import dataclass

from gitops_check.base.findings import Finding
from gitops_check.check.checker import Checker
from gitops_check.state.api import Api, ApiError
from gitops_check.state.applications import StoredApplication
from gitops_check_webhook import logs, metrics
from gitops_check_webhook.admission.handler import Handler
from gitops_check_webhook.cluster import events
from gitops_check_webhook.cluster.cache import ClusterCache
from gitops_check_webhook.cluster.election import Election
from gitops_check_webhook.loop import Loop

# Only this many renders are in memory, or ahead of a review, at a time.
_BATCH = 8
# Reviews go first, but a steady stream of them must not stop the audit.
_YIELD_SECONDS = 1.0
_IDLE_SECONDS = 1.0


@dataclass(frozen=True, slots=True)
class _Seen:
    uid: str
    verdict: str
    # The rule, severity and subject of each finding.
    findings: frozenset[tuple[str, str, str]]


class Audit:
    def __init__(
        self,
        api: Api,
        lease: tuple[str, str],
        cache: ClusterCache,
        checker: Checker,
        handler: Handler,
        seconds: float,
    ) -> None:
        self._api, self._cache, self._checker, self._handler = api, cache, checker, handler
        self._seconds = seconds
        self._due = 0.0
        self._seen: dict[str, _Seen] = {}
        self._published: set[tuple[str, str, str]] = set()
        self._loop = Loop("audit", self._step)
        self._election = Election(api, *lease, elected=self._loop.wake)

    def start(self) -> None:
        metrics.AUDIT_LEADER.set_function(lambda: self._election.leading)
        self._election.start()
        self._loop.start()

    def stop(self) -> None:
        self._loop.stop()
        self._election.stop()

    def _step(self) -> float:
        if not self._election.leading:
            # Its results would go stale beside the new leader's.
            self._due, self._seen = 0, {}
            self._publish()
        elif time.monotonic() >= self._due and self._audit():
            self._due = time.monotonic() + self._seconds
        return min(_IDLE_SECONDS, self._seconds)

    def _audit(self) -> bool:
        """Whether it got to the end."""
        started, index = time.monotonic(), self._cache.store.applications
        if self._cache.problems():
            return False
        ids = sorted(live.id for live in index.all())
        for start in range(0, len(ids), _BATCH):
            patience = time.monotonic() + _YIELD_SECONDS
            while self._handler.busy and time.monotonic() < patience:
                time.sleep(0.05)
            if not self._election.leading or self._cache.problems():
                return False
            self._check({id: live for id in ids[start : start + _BATCH] if (live := index.get(id))}, started)
        self._seen = {id: seen for id, seen in self._seen.items() if index.get(id)}
        verdicts = self._publish()
        metrics.AUDIT_FINISHED.set_to_current_time()
        logs.info("audit finished", verdicts=verdicts, seconds=round(time.monotonic() - started, 1))
        return True

    def _check(self, batch: dict[str, StoredApplication], started: float) -> None:
        """Each branch is looked up once in an audit, and not taken from before it."""
        if not batch:
            return
        try:
            result = self._checker.audit(self._cache.store.instance(), list(batch), not_before=started)
        except Exception:  # One Application must not cost the rest their audit.
            if len(batch) > 1:
                for id in batch:
                    self._check({id: batch[id]}, started)
                return
            metrics.CRASHES.labels("audit").inc()
            logs.crash("crashed", task="audit", application=next(iter(batch)))
            return
        for checked in result.applications:
            if live := batch.get(checked.id):
                self._note(live, checked.verdict, [each for each in result.findings if each.application == live.id])

    def _note(self, live: StoredApplication, verdict: str, findings: list[Finding]) -> None:
        before = self._seen.get(live.id)
        known = before.findings if before and before.uid == live.uid else frozenset()
        now = {(each.rule, each.severity, each.subject): each for each in findings}
        new = [finding for identity, finding in now.items() if identity not in known]
        try:
            if new:
                events.report(self._api, live, new)
            elif verdict == "pass" and any(severity != "warning" for _, severity, _ in known):
                events.report_mended(self._api, live)
        except ApiError as error:
            logs.warning("event not recorded", application=live.id, reason=error.message)
        for each in new:
            logs.info(
                "audit finding", application=live.id, rule=each.rule, severity=each.severity, message=each.message
            )
        self._seen[live.id] = _Seen(live.uid, verdict, frozenset(now))

    def _publish(self) -> Counter[str]:
        """Changes the gauges in place, so that a scrape never finds them empty."""
        verdicts = Counter(seen.verdict for seen in self._seen.values())
        for verdict in ("pass", "fail", "unverified"):
            metrics.AUDIT_APPLICATIONS.labels(verdict).set(verdicts[verdict])
        counts = Counter((id, rule, severity) for id, seen in self._seen.items() for rule, severity, _ in seen.findings)
        for labels, count in counts.items():
            metrics.AUDIT_FINDINGS.labels(*labels).set(count)
        for labels in self._published - counts.keys():
            metrics.AUDIT_FINDINGS.remove(*labels)
        self._published = set(counts)
        return verdicts
