"""The validator for AppProjects."""

from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote

from gitops_check.check.admission.request import LiveCluster
from gitops_check.check.checker import Checker
from gitops_check.check.guards.request import ProjectRequest
from gitops_check.check.result import Answer
from gitops_check.manifests.manifest import Manifest
from gitops_check.manifests.shapes import dig, text_at
from gitops_check.state.api import Api, ApiError
from gitops_check_webhook.admission.review import Review
from gitops_check_webhook.admission.validator import Terms

_NAMESPACE_SECONDS = 2.0


@dataclass(frozen=True)
class ProjectValidator:
    """Decides the reviews of AppProjects. It always fails open."""

    api: Api
    checker: Checker
    cluster: Callable[[Review], LiveCluster]

    def judges(self, review: Review) -> bool:
        # Labels choose the global projects that it inherits from.
        new, old = ((dig(body, "spec"), dig(body, "metadata", "labels")) for body in (review.object, review.old_object))
        return not review.terminating and (review.operation != "UPDATE" or new != old)

    def fails_closed(self, review: Review) -> bool:
        return False

    def answer(self, review: Review, terms: Terms) -> Answer:
        new, old = (Manifest(body) if body else None for body in (review.object, review.old_object))
        terminating = not new and self._may_be_terminating(text_at(review.subject, "metadata", "namespace"))
        return self.checker.admit(ProjectRequest(new, old, terms.deadline, terminating), self.cluster(review))

    def _may_be_terminating(self, name: str) -> bool:
        """A namespace whose projects could not be deleted would never go."""
        try:
            namespace = self.api.request(
                "GET", f"/api/v1/namespaces/{quote(name, safe='')}", timeout=_NAMESPACE_SECONDS
            )
        except ApiError:
            return True
        return bool(dig(namespace, "metadata", "deletionTimestamp"))
