"""The validator for Applications: which requests are judged at all, and what the engine is asked."""

from gitops_check.argocd.application import Application
from gitops_check.check.admission.request import Request
from gitops_check.check.checker import Checker
from gitops_check.check.result import Answer
from gitops_check.manifests.shapes import Json, text_at
from gitops_check.state.api import Api
from gitops_check.state.store import Store
from gitops_check_webhook.admission.claims import Claims
from gitops_check_webhook.admission.live_cluster import ReviewCluster
from gitops_check_webhook.admission.review import Review
from gitops_check_webhook.admission.validator import Terms
from gitops_check_webhook.cluster.indexer import Indexer


class ApplicationValidator:
    """Decides the reviews of Applications. It owns the claims and the indexer."""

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

    def judges(self, review: Review) -> bool:
        new, old = _application(review.object), _application(review.old_object)
        if not (new and old):
            return not review.terminating
        return not review.terminating and (old.essence, old.sync_options) != (new.essence, new.sync_options)

    def fails_closed(self, review: Review) -> bool:
        """Whatever becomes of the webhook, Applications can be deleted."""
        return self._settings.unverified == "deny" and review.operation != "DELETE"

    def answer(self, review: Review, terms: Terms) -> Answer:
        new, old = _application(review.object), _application(review.old_object)
        cluster = self.cluster(review)
        answer = self._checker.admit(Request(new, old, terms.sender, terms.deadline, terms.enforced), cluster)
        if answer.refusals and terms.enforced:
            cluster.withdraw_claim()
        return answer

    def cluster(self, review: Review) -> ReviewCluster:
        return ReviewCluster(self._api, self._store, self._claims, self._indexer, review.dry_run)


def _application(body: Json | None) -> Application | None:
    return Application(body, text_at(body, "metadata", "namespace")) if body else None
