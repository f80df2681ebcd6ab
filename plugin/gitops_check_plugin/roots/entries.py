"""The roots of a run, and the entries that they are made of."""

from collections.abc import Sequence
from dataclasses import dataclass

from gitops_check.check.inputs import Entry, FileEntry, Root, ToolEntry
from gitops_check.facts.files import shown
from gitops_check.sources.tree import Tree
from gitops_check_plugin.roots.candidates import Candidate


@dataclass(frozen=True)
class Planned:
    """A root, and how reports describe it."""

    root: Root
    # As reports show them.
    paths: Sequence[str]
    values: Sequence[str] = ()


@dataclass(frozen=True)
class Plan:
    """All the roots of a run."""

    roots: Sequence[Planned]
    # Files of Applications that no root leads to.
    unreached: Sequence[str] = ()
    # Each root may be another Argo CD's.
    alternatives: bool = True


def entry_of(tree: Tree, candidate: Candidate) -> Entry:
    if candidate.kind == "file":
        return FileEntry(shown(tree, candidate.path), tree.read(candidate.path), scanned=True)
    return ToolEntry(tree, candidate.folder, candidate.values, options=candidate.options)
