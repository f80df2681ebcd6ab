"""The validator for ApplicationSets."""

from collections.abc import Callable
from dataclasses import dataclass

from gitops_check.check.admission.request import LiveCluster
from gitops_check.check.checker import Checker
from gitops_check.check.guards.request import ApplicationSetRequest
from gitops_check.check.result import Answer
from gitops_check.manifests.manifest import Manifest
from gitops_check.manifests.shapes import dig
from gitops_check_webhook.admission.review import Review
from gitops_check_webhook.admission.validator import Terms


@dataclass(frozen=True)
class ApplicationSetValidator:
    """Decides the reviews of ApplicationSets. It always fails open."""

    checker: Checker
    cluster: Callable[[Review], LiveCluster]

    def judges(self, review: Review) -> bool:
        if review.terminating or not review.object:
            return False
        return not review.old_object or dig(review.object, "spec") != dig(review.old_object, "spec")

    def fails_closed(self, review: Review) -> bool:
        return False

    def answer(self, review: Review, terms: Terms) -> Answer:
        old = Manifest(review.old_object) if review.old_object else None
        request = ApplicationSetRequest(Manifest(review.subject), old, terms.sender, terms.deadline)
        return self.checker.admit(request, self.cluster(review))
