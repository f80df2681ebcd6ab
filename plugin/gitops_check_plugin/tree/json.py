"""The tree for programs."""

from collections.abc import Sequence
from typing import TextIO

from gitops_check_plugin.reports.json import dump
from gitops_check_plugin.tree.graph import Graph


def write(graphs: Sequence[Graph], out: TextIO) -> None:
    applications = [
        {
            "root": graph.root,
            **dict(zip(("namespace", "name"), id.partition("/")[::2], strict=True)),
            "cluster": node.cluster,
            "parents": graph.parents[id],
            "children": graph.children[id],
            "applicationSet": node.application_set,
            "complete": node.complete,
            "terminating": node.terminating,
            "resources": [str(key) for key in node.resources],
        }
        for graph in graphs
        for id, node in graph.nodes.items()
    ]
    conflicts = [
        {"root": graph.root, "cluster": cluster, "resource": str(key), "owners": owners}
        for graph in graphs
        for (cluster, key), owners in graph.conflicts.items()
    ]
    cycles = [{"root": graph.root, "applications": cycle} for graph in graphs for cycle in graph.cycles]
    dump({"version": 1, "applications": applications, "conflicts": conflicts, "cycles": cycles}, out)
