"""The ownership tree, as the page draws it."""

import operator
from collections import defaultdict
from typing import NamedTuple

from gitops_check.manifests.manifest import ResourceKey
from gitops_check_plugin.reports.report import Report
from gitops_check_plugin.tree.graph import Graph, Node


class Branch(NamedTuple):
    """An Application with what it owns."""

    node: Node
    # Each object with the other Applications that claim it.
    objects: list[tuple[ResourceKey, list[str]]]
    children: list["Branch"]
    # It has another parent, or is in a cycle, and is drawn in full elsewhere.
    repeated: bool = False


def ownership(report: Report) -> dict[str | None, list[Branch]]:
    """The top Applications of each root."""
    nodes: dict[str | None, list[Node]] = defaultdict(list)
    for entry in report.applications:
        resources = tuple(map(ResourceKey.parse, entry.resources))
        nodes[entry.root].append(
            Node(entry.id, entry.cluster or "", resources, entry.parents, entry.application_set, entry.complete)
        )
    return {root: _tops(Graph(root, members, report.rivals.get(root, operator.ne))) for root, members in nodes.items()}


def _tops(graph: Graph) -> list[Branch]:
    drawn: set[str] = set()

    def branch(id: str) -> Branch:
        if id in drawn:
            return Branch(graph.nodes[id], [], [], repeated=True)
        drawn.add(id)
        objects = [(key, graph.rivals(id, key)) for key in graph.leaves(id)]
        return Branch(graph.nodes[id], objects, [branch(child) for child in graph.children[id] if child != id])

    return [branch(top) for top in graph.tops()]
