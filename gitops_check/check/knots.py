"""Finds umbrellas that would deadlock: on each other, or on themselves."""

from collections.abc import Iterator
from itertools import pairwise

from gitops_check.argocd.application import Application
from gitops_check.base.findings import Finding
from gitops_check.check.owners import Owners
from gitops_check.check.world import Holding
from gitops_check.rules import umbrellas
from gitops_check.rules.rule import Doubt


def knots(mine: Holding, owners: Owners) -> Iterator[Finding]:
    if mine.cluster.id in owners.world.home:
        yield from _cycle(mine, owners)
    yield from _self_prune(mine, owners)


def _cycle(mine: Holding, owners: Owners) -> Iterator[Finding]:
    """Climbs through its parents until it meets one that it renders."""
    id = mine.application.id
    if not mine.children.keys() - {id}:
        return
    chains, seen = [[id]], {id}
    for chain in chains:
        namespace, _, name = chain[0].partition("/")
        for parent in owners.parents(Application({"metadata": {"name": name}}, namespace)):
            if parent in seen:
                continue
            seen.add(parent)
            chains.append([parent, *chain])
            if parent in mine.children and (finding := _confirmed([id, parent, *chain[:-1]], owners)):
                yield finding
                return


def _confirmed(ids: list[str], owners: Owners) -> Finding | None:
    # Among those being checked, the last to be declared closes the cycle.
    order = [each for each in owners.nodes if each in ids]
    if order and order[-1] != ids[0]:
        return None
    doubt = None
    for parent, child in pairwise([*ids[1:], ids[0]]):
        holding = owners.parent_holding(parent)
        if not holding or holding.application.terminating or (holding.complete and child not in holding.children):
            return None
        stored = owners.world.instance.live(parent)
        if child not in holding.children and not (stored and stored.healthy):
            doubt = Doubt(f"{parent} could not be rendered to confirm that", f"check that it no longer has {child}")
    return umbrellas.cycle(ids, doubt)


def _self_prune(mine: Holding, owners: Owners) -> Iterator[Finding]:
    """A self-managed umbrella whose source no longer holds it."""
    application = mine.application
    if (
        not mine.complete
        or application.id in mine.children
        or not (stored := owners.world.instance.live(application.id))
    ):
        return
    live = stored.application
    adopted = any(each != application.id for each in owners.parents(application))
    if live.cascades and application.cascades and owners.world.instance.tracker(live.body) == live.id and not adopted:
        yield umbrellas.self_prune(application, "error" if application.prunes else "warning")
