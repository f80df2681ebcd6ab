"""What the handler needs from the validator of each kind."""

from dataclasses import dataclass
from typing import Protocol

from gitops_check.check.admission.request import Sender
from gitops_check.check.result import Answer
from gitops_check_webhook.admission.review import Review


@dataclass(frozen=True)
class Terms:
    """What the handler has worked out about a review, whatever its kind."""

    sender: Sender
    # When the answer is due, by time.monotonic().
    deadline: float
    # False where a refusal only becomes a warning.
    enforced: bool


class Validator(Protocol):
    """Turns the reviews of one kind into questions for the engine."""

    def judges(self, review: Review) -> bool:
        """False for a request that changes nothing that bears on a verdict."""

    def fails_closed(self, review: Review) -> bool:
        """Whether the request is denied when this replica cannot judge it."""

    def answer(self, review: Review, terms: Terms) -> Answer:
        """Returns by the deadline."""
