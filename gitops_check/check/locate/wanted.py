"""What a trace looks for in the user's files: a field of a rendered object, and the values at or under it."""

from itertools import islice
from typing import Any, NamedTuple

from gitops_check.base.failure import Failure, FieldPath
from gitops_check.facts.chart_values import scalars
from gitops_check.kubernetes.secrets import read_concealed
from gitops_check.manifests.manifest import Manifest
from gitops_check.manifests.shapes import dig

# A few values of a block are enough to recognise it.
_MOST_CLUES = 8


class Clue(NamedTuple):
    """A scalar of the rendered object, which some file must have given it."""

    path: FieldPath
    value: Any

    def has_value(self, other: Any) -> bool:
        """A Secret's value is concealed, so its key alone must do."""
        if isinstance(self.value, str) and read_concealed(self.value):
            return True
        return bool(self.value == other) and isinstance(self.value, bool) == isinstance(other, bool)


class Wanted(NamedTuple):
    """A field of a rendered object."""

    manifest: Manifest
    path: FieldPath
    # The field or, where it is missing, the nearest one around it that is there.
    present: FieldPath
    clues: tuple[Clue, ...]

    @classmethod
    def of(cls, manifest: Manifest, path: FieldPath) -> "Wanted":
        try:
            # The index holds labels and annotations, and reading it costs nothing.
            body = manifest.body if _is_scalar(dig(manifest.body, *path)) else manifest.whole()
        except Failure:
            body = manifest.body
        present = path
        while present and not _has(body, present):
            present = present[:-1]
        found = islice(scalars(dig(body, *present), present), _MOST_CLUES) if present else ()
        return cls(manifest, path, present, tuple(Clue(*scalar) for scalar in found))

    @property
    def scalar(self) -> Clue | None:
        """The field's own value, if it is neither missing nor a map or list."""
        return self.clues[0] if self.clues and self.clues[0].path == self.path else None


def keys_of(path: FieldPath) -> tuple[str, ...]:
    """Without the indexes, which change as lists are merged."""
    return tuple(step for step in path if isinstance(step, str))


def shared_ending(one: FieldPath, other: FieldPath) -> int:
    """How many keys two paths have in common, counted from their ends."""
    pairs = zip(reversed(keys_of(one)), reversed(keys_of(other)), strict=False)
    return next((count for count, pair in enumerate([*pairs, ("", None)]) if pair[0] != pair[1]), 0)


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str | int | float)


def _has(body: Any, path: FieldPath) -> bool:
    """A field that is written as null is there."""
    parent, step = dig(body, *path[:-1]), path[-1]
    return step in parent if isinstance(parent, dict) else dig(parent, step) is not None
