"""Groups the Applications of one check by the cluster that they deploy to."""

from collections.abc import Iterable
from dataclasses import replace

from gitops_check.check.contexts import with_objects
from gitops_check.check.render import ApplicationRenderer
from gitops_check.facts.destination import Destination
from gitops_check.facts.rendered import RenderedApplication
from gitops_check.state.applications import StoredApplication


def destinations_of(
    applications: Iterable[RenderedApplication], renderer: ApplicationRenderer
) -> dict[str, Destination]:
    """By the cluster's id."""

    def render(stored: StoredApplication) -> RenderedApplication:
        if stored.redacted:
            return RenderedApplication.not_attempted(stored.application, renderer.context)
        return renderer.render_if_permitted(stored.application)

    groups: dict[str, list[RenderedApplication]] = {}
    for rendered in applications:
        groups.setdefault(rendered.cluster.id, []).append(rendered)
    return {id: Destination(group[0].cluster, renderer.context, group, render) for id, group in groups.items()}


def with_stored_scopes(
    applications: Iterable[RenderedApplication], renderer: ApplicationRenderer
) -> ApplicationRenderer:
    """Learns whether a kind is cluster-scoped from its CRD, where only another Application in the cluster has that."""
    context = renderer.context
    unsure = [rendered for rendered in applications if rendered.unscoped_kinds] if context.instance.stored else []
    destinations = destinations_of(unsure, renderer)
    crds = {
        crd.key: crd
        for rendered in unsure
        for kind in rendered.unscoped_kinds
        for crd in (
            destinations[rendered.cluster.id].checked_crds(kind) or destinations[rendered.cluster.id].stored_crds(kind)
        )
    }
    return (
        replace(renderer, context=replace(context, instance=with_objects(context.instance, crds))) if crds else renderer
    )
