"""A parent applies its objects in name order, so a child may arrive before its project or its cluster."""

from dataclasses import replace

from gitops_check.check.contexts import with_objects
from gitops_check.check.render import ApplicationRenderer
from gitops_check.facts.context import Context
from gitops_check.facts.doubt import Doubt
from gitops_check.facts.owners import Owners


def after_parents_sync(parent_id: str, renderer: ApplicationRenderer) -> Context:
    """The context as it will be when the parent has applied all its objects."""
    context, instance = renderer.context, renderer.context.instance
    parent = Owners(context, {}, {}, renderer.render_if_permitted).render_parent(parent_id)
    if not parent or parent.cluster.id not in context.home:
        return context
    # A rendered Secret has lost its credentials, so it must not replace the live one.
    objects = {
        key: resource.manifest
        for key, resource in parent.by_key.items()
        if resource.fate != "skipped" and not (key.kind == "Secret" and key in instance.objects)
    }
    coming = with_objects(instance, objects)
    coming = replace(coming, credentials=instance.credentials and coming.repositories == instance.repositories)
    if parent.complete:
        return replace(context, instance=coming)
    text = f"its parent {parent_id} could not be rendered, and may be about to change that"
    doubt = Doubt(f"unrendered {parent_id}", text, "retry the sync")
    unknowns = replace(context.unknowns, projects=doubt, clusters=doubt, global_projects=doubt, namespace=doubt)
    return replace(context, instance=coming, unknowns=unknowns)
