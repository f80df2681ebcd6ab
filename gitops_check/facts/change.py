"""One root before and after a change."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from gitops_check.facts.checked import CheckedApplication
from gitops_check.facts.context import Context
from gitops_check.manifests.manifest import ResourceKey


@dataclass(frozen=True)
class Move:
    """A resource that changes owner. The owners are namespace/name."""

    resource: ResourceKey
    cluster: str
    old: str
    new: str


@dataclass(frozen=True, eq=False)
class Change:
    """The Applications on both sides, by id, and the instance as the change leaves it."""

    before: Mapping[str, CheckedApplication]
    after: Mapping[str, CheckedApplication]
    context: Context

    @cached_property
    def added(self) -> list[str]:
        return [id for id in self.after if id not in self.before]

    @cached_property
    def removed(self) -> list[str]:
        """A child also vanishes from a check when its parent fails to render, which removes nothing."""
        return [
            id
            for id, old in self.before.items()
            if id not in self.after
            and all(self.after[parent].complete for parent in old.parents if parent in self.after)
        ]

    def moves_from(self, id: str) -> list[Move]:
        """The resources that an Application of the old side gives up to others."""
        old = self.before[id]
        return [
            Move(key, old.cluster, id, self._new_owners[old.cluster, key])
            for key in old.resources
            if (old.cluster, key) in self._new_owners and self._lets_go(old, key)
        ]

    @cached_property
    def _new_owners(self) -> dict[tuple[str, ResourceKey], str]:
        return {(new.cluster, key): new.id for new in self.after.values() for key in new.resources}

    def _lets_go(self, old: CheckedApplication, key: ResourceKey) -> bool:
        if not (new := self.after.get(old.id)):
            return True
        resource = new.rendered.by_key.get(key)
        return new.complete and (new.cluster != old.cluster or not (resource and resource.listed))
