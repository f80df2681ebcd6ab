"""Finds Applications whose deletion can never end, and a way to release them that deletes nothing more.

A finalizer deletes nothing while any object with its Application's marker is terminating. So releasing one
Application lets the one that tracks it go on deleting, and the order matters.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from gitops_check.argocd.application import Application
from gitops_check.manifests.manifest import ResourceKey
from gitops_check.state.instance import Instance

# Argo CD reads the project afresh before each round of deleting, and does nothing if there is none.
NO_PROJECT = "gitops-check-paused"


@dataclass(frozen=True)
class Step:
    application: Application
    # What its finalizers become, or None to pause it by giving it NO_PROJECT.
    finalizers: tuple[str, ...] | None


@dataclass(frozen=True)
class Knot:
    kind: Literal["self", "cycle", "project"]
    members: tuple[Application, ...]
    # Those whose own deletion waits for a member.
    waiting: tuple[Application, ...]
    steps: tuple[Step, ...]


def find_knots(instance: Instance, exists: Callable[[str, ResourceKey], bool]) -> list[Knot]:
    """`exists` says whether an object may still be on the cluster with that id."""
    assert instance.fleet
    applications = (each.application for each in instance.fleet.all())
    stuck = {each.id: each for each in applications if each.terminating and _ours(each)}
    stuck = {id: each for id, each in sorted(stuck.items()) if each.namespace not in instance.other_instances}
    trackers = {id: instance.tracker(each.body) for id, each in stuck.items()}
    knots: list[Knot] = []
    released: set[str] = set()
    for id, application in stuck.items():
        chain = [id]
        while (tracker := trackers[chain[-1]]) in stuck and tracker not in chain and stuck[tracker].cascades:
            chain.append(tracker)
        if id in released or not (tracker == id or _orphaned(application, instance)):
            continue
        # Each member is tracked by the next. Those at the end come loose first, or are already loose.
        above = [stuck[each] for each in reversed(chain) if each not in released]
        if tracker in chain and tracker not in released:
            ring = [stuck[each] for each in reversed(chain[chain.index(tracker) :])]
            steps = _untie(ring, instance, lambda each: _emptied(each, instance, set(stuck), exists))
            steps += [_release(each) for each in above if each not in ring]
            waiting = tuple(each for each in above if each not in ring)
            knots.append(Knot("self" if len(ring) == 1 else "cycle", tuple(ring), waiting, tuple(steps)))
        else:
            knots.append(Knot("project", (application,), tuple(above[:-1]), tuple(map(_release, above))))
        released.update(chain)
    return knots


def _untie(ring: list[Application], instance: Instance, emptied: Callable[[Application], bool]) -> list[Step]:
    """Each tracks the next, and the last the first."""
    if len(ring) == 1:
        return [_release(ring[0])]
    for index, each in enumerate(ring, 1):
        if _orphaned(each, instance):
            return [*map(_release, ring[index:] + ring[:index])]
    if len(ring) == 2:
        # One that has nothing left to delete may be let finish by itself.
        for idle, other in (ring, ring[::-1]):
            if emptied(idle):
                return [_release(other)]
    # Releasing the first would set its tracker deleting, so that one is paused beforehand.
    return [Step(ring[-1], None), *map(_release, ring)]


def _ours(application: Application) -> list[str]:
    return [each for each in application.finalizers if ".argocd.argoproj.io" in each]


def _release(application: Application) -> Step:
    # The garbage collector removes its own, and the API server refuses to put one back.
    gone = (*_ours(application), "foregroundDeletion", "orphan")
    return Step(application, tuple(each for each in application.finalizers if each not in gone))


def _orphaned(application: Application, instance: Instance) -> bool:
    return application.project not in instance.projects


def _emptied(
    application: Application, instance: Instance, stuck: set[str], exists: Callable[[str, ResourceKey], bool]
) -> bool:
    live = instance.live(application.id)
    if not live or not live.healthy or len(_ours(application)) > 1:
        return False
    cluster = instance.cluster_for(*live.destination).id
    keys = (ResourceKey.parse(each) for each in live.listed)
    return not any(
        exists(cluster, key) for key in keys if key.kind != "Application" or f"{key.namespace}/{key.name}" not in stuck
    )
