"""Lists what the syncs after a change create, modify, delete and leave behind."""

from collections.abc import Iterator

from gitops_check.check.result import ObjectChange
from gitops_check.facts.change import Change
from gitops_check.facts.side import Address
from gitops_check.manifests.manifest import ResourceKey


def object_changes(change: Change) -> Iterator[ObjectChange]:
    """A stand-in may not exist, so it creates and deletes nothing."""
    for found in _all(change):
        owner = change.after.get(found.application) or change.before[found.application]
        if found.action == "modified" or not owner.declaration.made_up:
            yield found


def _all(change: Change) -> Iterator[ObjectChange]:
    """It is the outcome that counts: an object that another Application takes over is at most modified."""
    for write in change.writes:
        owner, before = write.owner, write.old.manifest if write.old else None
        key, after = write.resource.key, write.resource.manifest
        yield ObjectChange("modified" if before else "created", key, owner.cluster, owner.root, owner.id, before, after)
    removals = change.removals
    for (cluster, key), removal in removals.objects.items():
        if not removals.heir((cluster, key)):
            owner, before = removal.owner, removal.resource.manifest
            deleted = removal.deleted or (removal.resource.listed and _loses_namespace((cluster, key), change))
            yield ObjectChange("deleted" if deleted else "orphaned", key, cluster, owner.root, owner.id, before, None)
    for old in removals.abandoned:
        home, manifest = min(change.context.home), old.declaration.origin.manifest
        yield ObjectChange("orphaned", old.application.key, home, old.root, old.id, manifest, None)


def _loses_namespace(address: Address, change: Change) -> bool:
    cluster, key = address
    namespace = cluster, ResourceKey("", "Namespace", "", key.namespace)
    removal = change.removals.objects.get(namespace)
    return bool(removal and removal.deleted and not change.removals.heir(namespace))
