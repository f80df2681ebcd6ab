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


def environment_of(unit: EntryPoint) -> frozenset[str]:
    """web-dev.yaml and web-prod.yaml in one folder are neighbours. root-dev.yaml and root-prod.yaml are not."""
    candidate = unit.candidate
    if not unit.structured:
        return environment(candidate.folder)
    paths = (candidate.path, *candidate.values[-1:])
    return frozenset[str]().union(*(environment(path.removesuffix(".yaml").removesuffix(".yml")) for path in paths))


def instances(units: Iterable[EntryPoint]) -> list[list[EntryPoint]]:
    found = []
    for neighbours in _grouped(units, environment_of).values():
        shared, apart = _split(neighbours, _rivals(neighbours), 0)
        found += [shared, *apart]
    return [group for group in found if group]


def _grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _rivals(units: Sequence[EntryPoint]) -> dict[EntryPoint, set[EntryPoint]]:
    """For each unit, those that cannot be meant for the same instance."""
    rivals: dict[EntryPoint, set[EntryPoint]] = defaultdict(set)
    claims = _grouped(((name, unit) for unit in units for name in unit.names), lambda claim: claim[0])
    clashes = [[unit for _, unit in each] for each in claims.values() if len(each) > 1]
    clashes = [each for each in clashes if not _is_slip(each)]
    structured = {unit: _resources(unit) for unit in units if unit.structured}
    for (one, ours), (other, theirs) in combinations(structured.items(), 2):
        # A conflict takes an object or two from a neighbour. An alternative deploys much the same things.
        if one.candidate.path == other.candidate.path or len(ours & theirs) * 2 > max(len(ours), len(theirs)):
            clashes.append([one, other])
    for clash in clashes:
        for unit in clash:
            rivals[unit].update(clash)
    return rivals


def _resources(unit: EntryPoint) -> set[object]:
    applications = unit.result.applications if unit.result else ()
    return {(each.cluster, key) for each in applications for key in each.resources if key.group != "argoproj.io"}


def _is_slip(units: Sequence[EntryPoint]) -> bool:
    """Two plain files side by side with one name are a copy that was not renamed."""
    paths = [unit.candidate.path for unit in units]
    places = {(posixpath.dirname(path), environment(posixpath.basename(path))) for path in paths}
    if len(units) != 2 or len(places) != 1 or any(unit.structured for unit in units):
        return False
    # web.yaml and web-arm.yaml that deploy one thing to one place are variants to choose from.
    shorter, longer = sorted((posixpath.splitext(path)[0] for path in paths), key=len)
    return not longer.startswith(shorter) or _purpose(units[0]) != _purpose(units[1])


def _purpose(unit: EntryPoint) -> list[object]:
    applications = map(deployed, unit.candidate.content.applications)
    return [(each.spec.get("destination"), [(one.path, one.chart) for one in each.sources]) for each in applications]


def _split(
    units: list[EntryPoint], rivals: dict[EntryPoint, set[EntryPoint]], depth: int
) -> tuple[list[EntryPoint], list[list[EntryPoint]]]:
    """Those that go together, and the alternatives. Rivals part where their paths do, and take their folders along."""
    members = set(units)
    if all(rivals[unit] & members <= {unit} for unit in units):
        return units, []
    shared, apart = [], []
    for group in _grouped(units, lambda unit: _steps(unit)[depth : depth + 1]).values():
        inner, further = _split(group, rivals, depth + 1)
        outside = members.difference(group)
        if any(rivals[unit] & outside for unit in group):
            apart.append(inner)
        else:
            shared += inner
        apart += further
    return shared, apart


def _steps(unit: EntryPoint) -> tuple[str, ...]:
    return (*unit.candidate.path.split("/"), "", *unit.candidate.values[-1:])
