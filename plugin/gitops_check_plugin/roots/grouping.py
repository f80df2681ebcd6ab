"""Sorts entry points into Argo CD instances. Where they may be alternatives, they are kept apart."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import combinations
from typing import TypeVar

from gitops_check_plugin.roots.documents import deployed
from gitops_check_plugin.roots.names import environment
from gitops_check_plugin.roots.reachability import EntryPoint

_Key = TypeVar("_Key", bound=Hashable)
_Item = TypeVar("_Item")


def environment_of(entry: EntryPoint) -> frozenset[str]:
    """web-dev.yaml and web-prod.yaml in one folder are neighbours. root-dev.yaml and root-prod.yaml are not."""
    candidate = entry.candidate
    if not entry.structured:
        return environment(candidate.folder)
    paths = (candidate.path, *candidate.values[-1:])
    return frozenset[str]().union(*(environment(path.removesuffix(".yaml").removesuffix(".yml")) for path in paths))


def by_instance(entries: Iterable[EntryPoint]) -> list[list[EntryPoint]]:
    found = []
    for neighbours in _grouped(entries, environment_of).values():
        shared, apart = _split(neighbours, _rivals(neighbours), 0)
        found += [shared, *apart]
    return [group for group in found if group]


def _grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _rivals(entries: Sequence[EntryPoint]) -> dict[EntryPoint, set[EntryPoint]]:
    """For each entry point, those that cannot be meant for the same instance."""
    rivals: dict[EntryPoint, set[EntryPoint]] = defaultdict(set)
    claims = _grouped(((name, entry) for entry in entries for name in entry.names), lambda claim: claim[0])
    clashes = [[entry for _, entry in same] for same in claims.values() if len(same) > 1]
    clashes = [clash for clash in clashes if not _is_unrenamed_copy(clash)]
    structured = {entry: _resources(entry) for entry in entries if entry.structured}
    for (one, ours), (other, theirs) in combinations(structured.items(), 2):
        # A conflict takes an object or two from a neighbour. An alternative deploys much the same things.
        if one.candidate.path == other.candidate.path or len(ours & theirs) * 2 > max(len(ours), len(theirs)):
            clashes.append([one, other])
    for clash in clashes:
        for entry in clash:
            rivals[entry].update(clash)
    return rivals


def _resources(entry: EntryPoint) -> set[object]:
    owned = ((checked.cluster, key) for checked in entry.applications for key in checked.resources)
    return {(cluster, key) for cluster, key in owned if key.group != "argoproj.io"}


def _is_unrenamed_copy(entries: Sequence[EntryPoint]) -> bool:
    """Two plain files side by side with one name are a copy that was not renamed."""
    paths = [entry.candidate.path for entry in entries]
    places = {(posixpath.dirname(path), environment(posixpath.basename(path))) for path in paths}
    if len(entries) != 2 or len(places) != 1 or any(entry.structured for entry in entries):
        return False
    # web.yaml and web-arm.yaml that deploy one thing to one place are variants to choose from.
    shorter, longer = sorted((posixpath.splitext(path)[0] for path in paths), key=len)
    return not longer.startswith(shorter) or _purpose(entries[0]) != _purpose(entries[1])


def _purpose(entry: EntryPoint) -> list[object]:
    applications = map(deployed, entry.candidate.content.applications)
    return [
        (application.spec.get("destination"), [(source.path, source.chart) for source in application.sources])
        for application in applications
    ]


def _split(
    entries: list[EntryPoint], rivals: dict[EntryPoint, set[EntryPoint]], depth: int
) -> tuple[list[EntryPoint], list[list[EntryPoint]]]:
    """Those that go together, and the alternatives. Rivals are split where their paths differ, each with its folder."""
    members = set(entries)
    if all(rivals[entry] & members <= {entry} for entry in entries):
        return entries, []
    shared, apart = [], []
    for group in _grouped(entries, lambda entry: _steps(entry)[depth : depth + 1]).values():
        inner, further = _split(group, rivals, depth + 1)
        outside = members.difference(group)
        if any(rivals[entry] & outside for entry in group):
            apart.append(inner)
        else:
            shared += inner
        apart += further
    return shared, apart


def _steps(entry: EntryPoint) -> tuple[str, ...]:
    return (*entry.candidate.path.split("/"), "", *entry.candidate.values[-1:])
