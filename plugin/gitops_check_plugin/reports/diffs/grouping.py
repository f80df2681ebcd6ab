"""The diff of a whole change, in which a change that repeats is held once."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field

from gitops_check.base.failure import Failure, FieldPath
from gitops_check.check.result import ObjectChange
from gitops_check_plugin.reports.diffs.folding import Fold, Folder
from gitops_check_plugin.reports.diffs.hunks import Hunk, hunks
from gitops_check_plugin.reports.diffs.masking import concealed, masked
from gitops_check_plugin.reports.diffs.yaml_lines import yaml_lines
from gitops_check_plugin.reports.wording import ACTIONS


@dataclass(eq=False)
class ObjectDiff:
    """The same lines changing in one or more objects. The context around them is the first object's."""

    hunks: Sequence[Hunk]
    # Why there are no hunks, if there are none.
    note: str = "only a hidden value differs"
    changes: list[ObjectChange] = field(default_factory=list)

    @property
    def first(self) -> ObjectChange:
        return self.changes[0]


@dataclass(eq=False)
class Diff:
    """Deletions come first."""

    objects: list[ObjectDiff] = field(default_factory=list)
    folded: Counter[Fold] = field(default_factory=Counter)
    # The objects in which everything that differs was folded, and those of them whose pods are replaced all the same.
    only_folded: list[ObjectChange] = field(default_factory=list)
    restarting: list[ObjectChange] = field(default_factory=list)


def compute_diff(changes: Iterable[ObjectChange], *, fold: bool = True) -> Diff:
    """An orphaned object stays as it is, so it has no diff. Nor has one that is known only by name."""
    diff = Diff()
    groups: dict[Hashable, ObjectDiff] = {}
    for change in sorted(changes, key=lambda change: (ACTIONS.index(change.action), change.application)):
        if change.action == "orphaned" or not (change.before or change.after):
            continue
        try:
            before, after = (concealed(side.whole()) if side else None for side in (change.before, change.after))
        except Failure as failure:
            groups[id(change)] = ObjectDiff((), f"it cannot be shown: {failure.message}", [change])
            continue
        folder = Folder(change.resource.kind, _volatile(change))
        if fold:
            before, after = folder.fold(before, after)
            diff.folded.update(kind for kind, _ in folder.folded)
        found = hunks(yaml_lines(masked(before or {})), yaml_lines(masked(after or {}, before)))
        if found or before != after:
            groups.setdefault(_identity(change, found), ObjectDiff(found)).changes.append(change)
        elif folder.folded:
            diff.only_folded.append(change)
            diff.restarting += [change] if folder.restarts_pods else []
    diff.objects = list(groups.values())
    return diff


def _volatile(change: ObjectChange) -> set[FieldPath]:
    """A field that is random on one side only has really changed."""
    return set(change.before.volatile) & set(change.after.volatile) if change.before and change.after else set()


def _identity(change: ObjectChange, found: Sequence[Hunk]) -> Hashable:
    """The namespace is left out, since it differs between environments and the list of places names it."""
    rows = (row for hunk in found for row in hunk.rows if row.sign != " " and row.field != "metadata.namespace")
    return change.action, change.resource.group, change.resource.kind, tuple(rows)
