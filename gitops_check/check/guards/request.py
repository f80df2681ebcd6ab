"""What the webhook gives the engine for an AppProject or an ApplicationSet."""

from typing import NamedTuple

from gitops_check.facts.declaration import Sender
from gitops_check.manifests.manifest import Manifest


class ProjectRequest(NamedTuple):
    """A CREATE has no `old`, and a DELETE has no `new`."""

    new: Manifest | None
    old: Manifest | None
    # When the answer is due, by time.monotonic().
    deadline: float
    # Its namespace is being deleted, or may be.
    namespace_terminating: bool = False


class ApplicationSetRequest(NamedTuple):
    """A CREATE has no `old`. Deletions are not judged."""

    new: Manifest
    old: Manifest | None
    sender: Sender
    deadline: float
