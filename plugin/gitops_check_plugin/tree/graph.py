"""Applications, the objects that they own, and where that goes wrong."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from gitops_check.argocd.application import GROUP
from gitops_check.argocd.secrets import IN_CLUSTER
from gitops_check.manifests.manifest import ResourceKey


@dataclass(frozen=True)
class Node:
    # namespace/name
    id: str
    cluster: str
    resources: tuple[ResourceKey, ...]
    # Those that are known to render it. Whoever lists it among its resources is a parent too.
    parents: tuple[str, ...] = ()
    application_set: str | None = None
    # Every source rendered, so `resources` is all that it owns.
    complete: bool = True
    terminating: bool = False


class Graph:
    """One Argo CD instance."""

    def __init__(self, root: str | None, nodes: Iterable[Node]) -> None:
        self.root = root
        self.nodes = {node.id: node for node in sorted(nodes, key=lambda node: node.id)}
        self.owners: dict[tuple[str, ResourceKey], list[str]] = defaultdict(list)
        for node in self.nodes.values():
            for key in dict.fromkeys(node.resources):
                self.owners[node.cluster, key].append(node.id)

    @cached_property
    def parents(self) -> dict[str, list[str]]:
        """An ApplicationSet's Applications hang from the Application that owns the set."""
        found = {}
        for node in self.nodes.values():
            namespace, _, name = node.id.partition("/")
            keys = [ResourceKey(GROUP, "Application", namespace, name)]
            if node.application_set:
                keys.append(ResourceKey(GROUP, "ApplicationSet", namespace, node.application_set.rpartition("/")[2]))
            owners = {owner for key in keys for owner in self.owners.get((IN_CLUSTER, key), ())}
            found[node.id] = sorted(owners.union(node.parents) & self.nodes.keys())
        return found

    @cached_property
    def children(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {id: [] for id in self.nodes}
        for child, parents in self.parents.items():
            for parent in parents:
                found[parent].append(child)
        return found

    @cached_property
    def conflicts(self) -> dict[tuple[str, ResourceKey], list[str]]:
        return {place: owners for place, owners in sorted(self.owners.items()) if len(owners) > 1}

    @cached_property
    def cycles(self) -> list[list[str]]:
        """Each set of Applications that own each other. One that owns only itself is fine."""
        above = {id: set(self.ancestors(id)) for id in self.nodes if self.children[id] and self.parents[id]}
        knots = {tuple(sorted(each for each in above[id] if id in above.get(each, ()))) for id in above}
        return [list(knot) for knot in sorted(knots) if len(knot) > 1]

    def in_cycle(self, *ids: str) -> bool:
        return any(set(ids) <= set(cycle) for cycle in self.cycles)

    def ancestors(self, id: str) -> list[str]:
        """Nearest first. It is among them if it owns itself."""
        found = list(self.parents[id])
        for each in found:
            found += [parent for parent in self.parents[each] if parent not in found]
        return found

    def tops(self) -> Iterator[str]:
        """Those with no parent, and one from each cycle that has none."""
        for id in self.nodes:
            above = set(self.ancestors(id)) - {id}
            if not above or (self.in_cycle(id, *above) and id < min(above)):
                yield id

    def leaves(self, id: str) -> Sequence[ResourceKey]:
        """Its resources, less the Applications that are drawn as its children."""
        children = set(self.children[id])
        resources = self.nodes[id].resources
        return sorted({key for key in resources if key[:2] != (GROUP, "Application") or _id(key) not in children})

    def rivals(self, id: str, key: ResourceKey) -> list[str]:
        return [owner for owner in self.conflicts.get((self.nodes[id].cluster, key), ()) if owner != id]


def _id(key: ResourceKey) -> str:
    return f"{key.namespace}/{key.name}"
