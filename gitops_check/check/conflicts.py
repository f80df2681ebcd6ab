"""Finds what an Application would take from another, and tells a fight from a hand-over."""

from collections.abc import Iterator
from dataclasses import dataclass

from gitops_check.argocd.application import Application
from gitops_check.argocd.secrets import IN_CLUSTER
from gitops_check.base.findings import Finding
from gitops_check.check.owners import Owners, Prospect
from gitops_check.check.policy import words
from gitops_check.check.world import Holding
from gitops_check.manifests.manifest import ResourceKey
from gitops_check.rules import ownership, umbrellas
from gitops_check.rules.rule import Doubt
from gitops_check.state.applications import StoredApplication

_CRD = "CustomResourceDefinition"


@dataclass(frozen=True)
class Arrival:
    """Who sends an Application, as far as that can be trusted."""

    # The ids of the Applications that are applying it.
    parents: tuple[str, ...] = ()
    from_application_set: bool = False


def conflicts(mine: Holding, owners: Owners, arrival: Arrival, *, markers: bool) -> Iterator[Finding]:
    cluster, id = mine.cluster.id, mine.application.id
    earlier: dict[str, tuple[Holding, list[ResourceKey]]] = {}
    live: dict[str, list[ResourceKey]] = {}
    for key in mine.by_key:
        # Of those being checked, each later one is told of the first.
        first = next(iter(owners.checked(cluster, key)), mine)
        if first.application.id != id and id in owners.nodes:
            earlier.setdefault(first.application.id, (first, []))[1].append(key)
        for each in owners.nominated(cluster, key):
            if each.id != id:
                live.setdefault(each.id, []).append(key)
    # A renamed umbrella's status may not list the new name yet.
    for parent in arrival.parents if id in mine.children else ():
        if parent != id and parent not in owners.nodes:
            live.setdefault(parent, [])
    for other, keys in earlier.values():
        yield from _fight(mine, other, keys, owners)
    for other_id, keys in sorted(live.items()):
        if stored := owners.world.instance.live(other_id):
            yield from _against_live(mine, stored, keys, owners, arrival)
    yield from _instance_labels(mine, owners)
    if markers:
        yield from _markers(mine, owners, {key for keys in live.values() for key in keys})


def _fight(mine: Holding, other: Holding, keys: list[ResourceKey], owners: Owners) -> Iterator[Finding]:
    """Both render the keys, and neither is on its way out."""
    old = other.application
    if old.paused and mine.application.paused:
        return
    if any(_adopts(*pair, owners) for pair in ((mine.application, old), (old, mine.application))):
        if _adopts(mine.application, old, owners):
            yield from _cascade(mine, old, keys)
        return
    if definitions := [key for key in keys if key.kind == _CRD]:
        yield ownership.tolerated(definitions, old, "the last to sync wins", "let one Application install the CRDs")
    keys = [key for key in keys if key.kind != _CRD]
    applied = [key for key in keys if mine.by_key[key].fate == "applied" and _fate(other, key) == "applied"]
    if passing := [key for key in keys if key not in set(applied)]:
        yield ownership.tolerated(passing, old, "as a hook or a skipped object it does no lasting harm", "rename one")
    if applied:
        renamed = mine.application.id in mine.children or old.id in other.children
        hint = umbrellas.safe_rename(old) if renamed and old.cascades and old.id in _twins(mine, other) else None
        if words(mine.application, ownership.ADOPT_FROM) and _names(mine.application, old):
            hint = f'{ownership.ADOPT_FROM} works only within one project, and {old.name} is in "{old.project}"'
        yield ownership.shared(applied, old, hint)


def _twins(mine: Holding, other: Holding) -> set[str]:
    """Two umbrellas over one folder, of which one is in it, are one umbrella half renamed."""
    ids = {mine.application.id, other.application.id}
    return ids if ids & mine.children.keys() & other.children.keys() else set()


def _fate(holding: Holding, key: ResourceKey) -> str:
    return holding.by_key[key].fate if key in holding.by_key else "applied"


def _against_live(
    mine: Holding, stored: StoredApplication, keys: list[ResourceKey], owners: Owners, arrival: Arrival
) -> Iterator[Finding]:
    old = stored.application
    if old.terminating:
        yield from _cascade(mine, old, keys)
        return
    other = owners.holding(old, redacted=stored.redacted)
    if other.cluster.id != mine.cluster.id:
        return
    both = [key for key in mine.by_key if key in other.by_key]
    unseen = [] if other.complete else [key for key in keys if key not in other.by_key and key.kind != _CRD]
    # A failed render flags everything for pruning, and a broken source outdates the status.
    broken = any(each.failure and each.failure.certain for each in other.renders or ())
    vouched = (
        set(stored.listed) - set(stored.pruned)
        if stored.healthy
        else set(stored.rendered or () if stored.redacted else ())
    )
    both += [key for key in unseen if str(key) in vouched and not broken]
    unseen = [key for key in unseen if key not in set(both)]
    if not (both or unseen or old.id in arrival.parents):
        if left := [key for key in keys if str(key) in stored.listed and key.kind != _CRD]:
            yield ownership.marked(left, old.id)
        return
    prospect = owners.prospect(old)
    if prospect.successor:
        other = owners.holding(prospect.successor)
        if other.complete:
            both, unseen = [key for key in both + unseen if key in other.by_key and other.cluster == mine.cluster], []
    if handed := list(_hand_over(mine, old, both + unseen, prospect, arrival)):
        yield from filter(None, handed)
        return
    sibling = prospect.parent is not None and prospect.parent.id in arrival.parents
    if sibling and (prospect.fate == "unknown" or (prospect.successor and not other.complete)):
        both, unseen = [], both + unseen
    if both:
        yield from _fight(mine, other, both, owners)
    if unseen and not _adopts(mine.application, old, owners):
        reason = f"{old.name} or its parent could not be rendered to confirm that"
        yield ownership.shared(unseen, old, doubt=Doubt(reason, f"check that {old.name} no longer deploys it"))


def _hand_over(
    mine: Holding, old: Application, keys: list[ResourceKey], prospect: Prospect, arrival: Arrival
) -> Iterator[Finding | None]:
    """Yields nothing unless the old owner is on its way out, and None if that needs no word."""
    new, parent = mine.application, prospect.parent
    if prospect.fate == "leaves" and parent and parent.id == old.id and old.cascades:
        yield umbrellas.self_prune(old)
        return
    same_set = old.application_set and (old.namespace, old.application_set) == (new.namespace, new.application_set)
    if prospect.fate == "leaves" and (not parent or parent.prunes):
        yield None
    elif prospect.fate == "leaves" and parent and parent.id in arrival.parents:
        why, hint = f"{parent.name} no longer has {old.name}", f"sync {parent.name} with pruning"
        yield ownership.tolerated(keys, old, why, hint) if keys else None
    elif same_set and keys and (arrival.from_application_set or old.project == new.project):
        # A denial would stop the set from deleting the old one.
        hint = "if the set still generates both, make their sources or destinations differ"
        yield ownership.tolerated(keys, old, f"both come from ApplicationSet {old.application_set}", hint)
    else:
        return
    yield from _cascade(mine, old, keys)


def _cascade(mine: Holding, old: Application, keys: list[ResourceKey]) -> Iterator[Finding]:
    if old.cascades and (doomed := [key for key in keys if not mine.by_key[key].survives_deletion]):
        yield ownership.cascade(doomed, old)


def _names(new: Application, old: Application) -> bool:
    named = words(new, ownership.ADOPT_FROM)
    return old.id in named or (old.name in named and old.namespace == new.namespace)


def _adopts(new: Application, old: Application, owners: Owners) -> bool:
    return _names(new, old) and (new.project == old.project or owners.world.config.adopt_across_projects)


def _instance_labels(mine: Holding, owners: Owners) -> Iterator[Finding]:
    instance = owners.world.instance
    if instance.settings.tracking_method != "label":
        return
    named: dict[str, list[ResourceKey]] = {}
    for key, resource in mine.by_key.items():
        id = instance.tracker(resource.manifest.body)
        if id and id != mine.application.id and (id in owners.nodes or (instance.fleet and instance.fleet.get(id))):
            named.setdefault(id, []).append(key)
    for id, keys in named.items():
        yield ownership.labelled(keys, instance.settings.instance_label, id)


def _markers(mine: Holding, owners: Owners, settled: set[ResourceKey]) -> Iterator[Finding]:
    instance, id = owners.world.instance, mine.application.id
    if not (instance.read_metadata and instance.fleet and mine.cluster.server == IN_CLUSTER):
        return
    known = set(stored.listed) if (stored := instance.fleet.get(id)) else set()
    new = (key for key in mine.by_key if key not in settled and key.kind != _CRD and str(key) not in known)
    named: dict[str, list[ResourceKey]] = {}
    for key, metadata in instance.read_metadata(new).items():
        owner = instance.tracker({"metadata": metadata})
        if owner and owner != id:
            named.setdefault(owner, []).append(key)
    for owner, keys in named.items():
        yield ownership.marked(keys, owner)
