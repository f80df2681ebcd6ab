"""Every review passes through here: it gets exactly one answer, which is counted and logged."""

import threading
import time
from typing import Any

from gitops_check.argocd.application import Application
from gitops_check.facts.config import WebhookConfig
from gitops_check_webhook import logs, metrics
from gitops_check_webhook.admission.applications import ApplicationValidator
from gitops_check_webhook.admission.decision import Decision
from gitops_check_webhook.admission.review import Review, encode
from gitops_check_webhook.cluster.cache import ClusterCache


class Handler:
    """Stands between the HTTP route and the validator."""

    def __init__(self, validator: ApplicationValidator, cache: ClusterCache, settings: WebhookConfig) -> None:
        self._validator, self._cache, self._settings = validator, cache, settings
        self._under_way: set[int] = set()

    @property
    def busy(self) -> bool:
        return bool(self._under_way)

    def answer(self, review: Review, seconds: float) -> str:
        started = time.monotonic()
        self._under_way.add(threading.get_ident())
        try:
            decision = self._decide(review, min(seconds, self._settings.deadline_seconds))
        except Exception:
            metrics.CRASHES.labels("admission").inc()
            logs.crash("crashed", task="admission", uid=review.uid, application=review.application)
            decision = self._unverified(review, f"the webhook met an error of its own; its log has it as {review.uid}")
        finally:
            self._under_way.discard(threading.get_ident())
        _record(review, decision, time.monotonic() - started)
        return encode(review.uid, decision.allowed, decision.message, decision.warnings)

    def _decide(self, review: Review, seconds: float) -> Decision:
        # What a replica has not loaded yet would look absent, and an owner that it has missed would go unnoticed.
        started = time.monotonic()
        while self._cache.problems() and _is_judged(review):
            if time.monotonic() - started > seconds / 2:
                return self._unverified(review, "this replica is not up to date with the cluster; try again shortly")
            time.sleep(0.05)
        return self._validator.decide(review, seconds - (time.monotonic() - started))

    def _unverified(self, review: Review, reason: str) -> Decision:
        text = f"gitops-check: unverified: {reason}"
        strict = (self._settings.mode, self._settings.unverified) == ("enforce", "deny")
        if strict and _is_judged(review):
            return Decision(allowed=False, message=text, outcome="denied")
        return Decision(allowed=True, warnings=(text,), outcome="unverified")


def _is_judged(review: Review) -> bool:
    if not review.object or review.object["metadata"].get("deletionTimestamp"):
        return False
    return not review.old_object or Application(review.object, "").essence != Application(review.old_object, "").essence


def _record(review: Review, decision: Decision, seconds: float) -> None:
    metrics.SECONDS.observe(seconds)
    metrics.ADMISSIONS.labels(review.operation, decision.outcome, str(review.dry_run).lower()).inc()
    if decision.allowed and not decision.warnings and not decision.findings:
        return
    findings: list[dict[str, Any]] = []
    for finding in decision.findings:
        metrics.FINDINGS.labels(finding.rule, finding.severity).inc()
        findings.append({name: getattr(finding, name) for name in ("rule", "severity", "field", "message", "hint")})
    logs.info(
        "admission",
        uid=review.uid,
        operation=review.operation,
        application=review.application,
        user=review.user,
        dry_run=review.dry_run,
        allowed=decision.allowed,
        outcome=decision.outcome,
        message=decision.message,
        warnings=decision.warnings,
        findings=findings,
        seconds=round(seconds, 4),
    )
