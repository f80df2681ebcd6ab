"""Decides a review: which requests are judged at all, by when, and what the answer says."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gitops_check.argocd.application import Application
from gitops_check.base.findings import Finding
from gitops_check.base.threads import Background
from gitops_check.check.config import Config
from gitops_check.check.pipeline import Checker
from gitops_check.check.policy import apply_policy
from gitops_check.manifests.shapes import Json, text_at
from gitops_check.rules import rendering, umbrellas
from gitops_check.state.api import Api
from gitops_check.state.store import Store
from gitops_check_webhook.admission.claims import Claims
from gitops_check_webhook.admission.inquiry import Examiner, Inquiry
from gitops_check_webhook.admission.review import Review
from gitops_check_webhook.cluster.indexer import Indexer

# Work that outlived its request waits for a server that hangs. This bounds how much of it there is.
_MOST_INQUIRIES = 1000
# Argo CD shows a denial in its sync's message, which people read in one line.
_MOST_REASONS = 10


@dataclass(frozen=True)
class Decision:
    allowed: bool
    message: str = ""
    warnings: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    # admitted, unverified, denied, would-deny (in warn mode) or skipped.
    outcome: str = "skipped"


class Judge:
    def __init__(self, api: Api, store: Store, checker: Checker, config: Config, namespace: str) -> None:
        self._store, self._config = store, config
        self._claims = Claims(api, namespace, store.fleet, config.webhook.claim_seconds)
        self._indexer = Indexer(store, checker)
        self._examiner = Examiner(api, store, checker, self._claims, self._indexer)
        # Not a semaphore, whose lock makes concurrent reviews queue.
        self._working: set[int] = set()
        self._accounts = f"system:serviceaccount:{store.namespace}:"

    def start(self) -> None:
        self._claims.start()
        self._indexer.start()

    def stop(self) -> None:
        self._indexer.stop()
        self._claims.stop()

    @property
    def ready(self) -> bool:
        return self._claims.ready and self._indexer.ready

    def decide(self, review: Review, seconds: float) -> Decision:
        new, old = _application(review.object), _application(review.old_object)
        controller = review.user == (
            self._config.webhook.controller or f"{self._accounts}argocd-application-controller"
        )
        if not new:
            assert old
            return self._answer(old, self._deletion(old, controller), strict=False)
        if new.terminating or (old and (old.terminating or old.essence == new.essence)):
            return Decision(allowed=True)
        instance = self._store.instance()
        parent = instance.tracker(new.body) if controller else None
        generated = review.user.startswith(self._accounts) and review.user.endswith("applicationset-controller")
        inquiry = Inquiry(new, old, parent, generated, review.dry_run, time.monotonic() + seconds)
        findings, kept = self._in_time(inquiry)
        decision = self._answer(new, findings, kept, strict=self._config.webhook.unverified == "deny")
        if not decision.allowed and inquiry.claim:
            self._claims.withdraw(inquiry.claim)
        return decision

    def _deletion(self, application: Application, controller: bool) -> list[Finding]:
        own = self._store.instance().tracker(application.body) == application.id
        if not own or not application.cascades or application.terminating:
            return []
        finding = umbrellas.self_prune(application) if controller else umbrellas.deleted_by_hand(application)
        return list(apply_policy([replace(finding, application=application.id)], application, self._config))

    def _in_time(self, inquiry: Inquiry) -> tuple[Sequence[Finding], Sequence[Finding]]:
        """Work that is late goes on, so that a retry finds it cached."""

        def work() -> tuple[list[Finding], list[Finding]]:
            self._working.add(threading.get_ident())
            try:
                return self._examiner.examine(inquiry)
            finally:
                self._working.discard(threading.get_ident())

        if len(self._working) < _MOST_INQUIRIES:
            examining = Background(work, "inquiry")
            if examining.ends_within(inquiry.deadline - time.monotonic()):
                return examining.result()
        return list(apply_policy([rendering.too_slow(inquiry.suspected)], inquiry.new, self._config)), []

    def _answer(
        self, application: Application, findings: Sequence[Finding], kept: Sequence[Finding] = (), *, strict: bool
    ) -> Decision:
        unverified = [each for each in findings if each.severity == "unverified"]
        reasons = [each for each in findings if each.severity == "error"] or (unverified if strict else [])
        warnings = [_line(each) for each in findings if each not in reasons]
        warnings += [f"already so before this change: {_line(each)}" for each in kept]
        lines = [_line(each) for each in reasons[:_MOST_REASONS]]
        if rest := sorted({each.rule for each in reasons[_MOST_REASONS:]}):
            lines.append(f"and {len(reasons) - _MOST_REASONS} more: {', '.join(rest)}")
        if not reasons:
            outcome = "unverified" if unverified else "admitted"
        elif self._config.webhook.mode == "warn":
            outcome, warnings = "would-deny", [*(f"would deny: {each}" for each in lines), *warnings]
        else:
            outcome = "denied"
        gap = " " if len(lines) == 1 else "\n- "
        message = f"Application {application.id}:{gap}{gap.join(lines)}" if outcome == "denied" else ""
        warned = tuple(f"gitops-check: {application.name}: {each}" for each in warnings)
        return Decision(outcome != "denied", message, warned, (*findings, *kept), outcome)


def _application(body: Json | None) -> Application | None:
    return Application(body, text_at(body, "metadata", "namespace")) if body else None


def _line(finding: Finding) -> str:
    label = "unverified " if finding.severity == "unverified" else ""
    field = f"{finding.field}: " if finding.field and finding.field not in finding.message else ""
    return f"{label}[{finding.rule}] {field}{finding.message}" + (f"; {finding.hint}" if finding.hint else "")
