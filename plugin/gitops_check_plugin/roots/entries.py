"""The roots of a run, and the entries that they are made of."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from gitops_check.check.inputs import Entry, FileEntry, Root, ToolEntry
from gitops_check.check.origins import shown
from gitops_check.sources.tree import Tree
from gitops_check.state.instance import Instance
from gitops_check_plugin.roots.scan import Candidate


@dataclass(frozen=True)
class Planned:
    root: Root
    # As reports show them.
    paths: Sequence[str]
    values: Sequence[str] = ()
    # Projects that another root renders, each with what that root knows of its instance.
    lendable: Mapping[str, Instance] = field(default_factory=dict)
    # Projects that this root does not declare, but that may well exist.
    projects_beside: Collection[str] = ()


@dataclass(frozen=True)
class Plan:
    roots: Sequence[Planned]
    # Files of Applications that no root leads to.
    unreached: Sequence[str] = ()
    # Each root may be another Argo CD's.
    alternatives: bool = True


def entry_of(tree: Tree, candidate: Candidate) -> Entry:
    if candidate.kind == "file":
        return FileEntry(shown(tree, candidate.path), tree.read(candidate.path), scanned=True)
    return ToolEntry(tree, candidate.path, candidate.values)
