"""Guesses what was meant by a field that a schema lacks."""

import re
from collections.abc import Iterator

from gitops_check.base.failure import FieldPath, dotted
from gitops_check.base.suggest import nearest
from gitops_check.kubernetes.problems import Consequence, Problem, Reason
from gitops_check.kubernetes.schemas.node import Node
from gitops_check.kubernetes.spelling import near_miss
from gitops_check.manifests.shapes import Json

_LAST_WORD = re.compile(r"[A-Z]?[a-z]+$")
_LEVELS = 2
# Guessing is slow, so the many unknown fields of a map that is something else altogether get no guess.
_GUESSED_FIELDS = 100


def unknown_field(holder: Json, node: Node, path: FieldPath, name: str, consequence: Consequence) -> Problem:
    """A field that MAY_FAIL does fail if it is a near miss, since no newer Kubernetes would name a field so."""
    suggestion = hint = None
    if len(holder) <= _GUESSED_FIELDS:
        unused = [field for field in node.properties if field not in holder]
        close = near_miss(name, unused) or near_miss(name, node.properties)
        below = None if close else _place_below(name, node)
        suggestion = close or (None if below else nearest(name, unused))
        hint = f'did you mean "{suggestion}"?' if suggestion else f"did you mean {dotted(below)}?" if below else None
        if consequence is Consequence.MAY_FAIL and (close or below):
            consequence = Consequence.FAILS
    hint = hint or "check its spelling and indentation, or remove it"
    where = (*path, name)
    return Problem(Reason.UNKNOWN_FIELD, where, "is not a known field", hint, None, consequence, suggestion=suggestion)


def _place_below(name: str, node: Node) -> FieldPath | None:
    """Where the field exists a little deeper: runAsUser in securityContext, or memoryLimit as resources.limits."""
    places = [place for place in _places(node, _LEVELS) if len(place) > 1]
    plural = f"{word[0].lower()}s" if (word := _LAST_WORD.search(name)) else None
    return next((place for wanted in (name, plural) for place in places if place[-1] == wanted), None)


def _places(node: Node, levels: int) -> Iterator[FieldPath]:
    for name, inner in node.properties.items():
        if name != "status":
            yield (name,)
            yield from ((name, *place) for place in (_places(inner, levels - 1) if levels > 1 else ()))
