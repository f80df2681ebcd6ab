"""The validator for Applications: which requests are judged at all, and what the engine is asked."""

import time

from gitops_check.argocd.application import Application
from gitops_check.check.admission.request import Request, sender_of
from gitops_check.check.checker import Checker
from gitops_check.manifests.shapes import Json, text_at
from gitops_check.state.api import Api
from gitops_check.state.store import Store
from gitops_check_webhook.admission.claims import Claims
from gitops_check_webhook.admission.decision import Decision, decide
from gitops_check_webhook.admission.live_cluster import ReviewCluster
from gitops_check_webhook.admission.review import Review
from gitops_check_webhook.cluster.indexer import Indexer


class ApplicationValidator:
    """Decides the reviews of Applications. It owns the claims and the indexer, which only it needs."""

    def __init__(self, api: Api, store: Store, checker: Checker, namespace: str) -> None:
        self._api, self._store, self._checker = api, store, checker
        self._settings = checker.config.webhook
        self._claims = Claims(api, namespace, store.applications, self._settings.claim_seconds)
        self._indexer = Indexer(store, checker)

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
        if new and (new.terminating or (old and (old.terminating or old.essence == new.essence))):
            return Decision(allowed=True)
        application = new or old
        assert application
        sender = sender_of(review.user, application, self._store.instance(), self._settings)
        request = Request(new, old, sender, time.monotonic() + seconds, enforced=self._settings.mode == "enforce")
        cluster = ReviewCluster(self._api, self._store, self._claims, self._indexer, review.dry_run)
        decision = decide(application, self._checker.admit(request, cluster), enforced=request.enforced)
        if not decision.allowed:
            cluster.withdraw_claim()
        return decision


def _application(body: Json | None) -> Application | None:
    return Application(body, text_at(body, "metadata", "namespace")) if body else None
