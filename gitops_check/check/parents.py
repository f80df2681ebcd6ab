"""A parent applies its objects in name order, so a child may arrive before its project or its cluster."""

from dataclasses import replace

from gitops_check.check.learning import with_objects
from gitops_check.check.owners import Owners
from gitops_check.check.world import World
from gitops_check.rules.rule import Doubt


def with_parents_objects(world: World, parent: str) -> World:
    """The world as it will be when the parent's sync is through."""
    holding = Owners(world, (), {}, syncing=True).parent_holding(parent)
    if not holding or holding.cluster.id not in world.home:
        return world
    instance = world.instance
    # A rendered Secret has lost its credentials, so it must not replace the live one.
    objects = {
        key: each.manifest
        for key, each in holding.by_key.items()
        if each.fate != "skipped" and not (key.kind == "Secret" and key in instance.objects)
    }
    coming = with_objects(instance, objects)
    coming = replace(coming, credentials=instance.credentials and coming.repositories == instance.repositories)
    if holding.complete:
        return replace(world, instance=coming)
    doubt = Doubt(f"its parent {parent} could not be rendered, and may be about to change that", "retry the sync")
    unknowns = replace(world.unknowns, projects=doubt, clusters=doubt, global_projects=doubt, namespace=doubt)
    return replace(world, instance=coming, unknowns=unknowns)
