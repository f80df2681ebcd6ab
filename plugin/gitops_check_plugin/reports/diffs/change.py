"""One object that a change creates, modifies, deletes or leaves behind."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

from gitops_check.base.failure import FieldPath
from gitops_check.manifests.manifest import ResourceKey
from gitops_check.manifests.shapes import Json

Action = Literal["deleted", "orphaned", "modified", "created"]
# In the order in which a reviewer should see them.
ACTIONS: tuple[Action, ...] = ("deleted", "orphaned", "modified", "created")


@dataclass(frozen=True, eq=False)
class ObjectChange:
    """What Argo CD will do to one object. An orphaned one keeps running with no owner."""

    action: Action
    resource: ResourceKey
    # namespace/name
    application: str
    cluster: str
    # Each loads the whole object, since most formats need none. None where that side has no such object.
    before: Callable[[], Json] | None = None
    after: Callable[[], Json] | None = None
    # The fields that differ at each render, on both sides.
    volatile: Collection[FieldPath] = ()
    root: str | None = None
