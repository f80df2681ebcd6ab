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
_FIELD_NAME = re.compile(r"[a-z][A-Za-z0-9]*|x-kubernetes-[-a-z]+")
_LEVELS = 2
# So many maps have these that finding one elsewhere says nothing.
_COMMON_NAMES = ("name", "namespace", "type", "kind", "apiVersion", "metadata", "spec", "selector", "value")
# Guessing is slow, so the many unknown fields of a map that is something else altogether get no guess.
_GUESSED_FIELDS = 100


def unknown_field(
    holder: Json, node: Node, path: FieldPath, name: str, consequence: Consequence, root: Node | None = None
) -> Problem:
    """A field that MAY_FAIL does fail if no newer Kubernetes would have it: a near miss, or a misplaced one."""
    suggestion = hint = None
    if len(holder) <= _GUESSED_FIELDS:
        unused = [field for field in node.properties if field not in holder]
        close = near_miss(name, unused) or near_miss(name, node.properties)
        below = None if close else _place_below(name, node)
        elsewhere = None if close or below or not root else _place_elsewhere(name, path, root)
        suggestion = close or (None if below or elsewhere else nearest(name, unused))
        hint = f'did you mean "{suggestion}"?' if suggestion else f"did you mean {dotted(below)}?" if below else None
        hint = f"it belongs under {dotted(elsewhere)}" if elsewhere else hint
        if consequence is Consequence.MAY_FAIL and (close or below or elsewhere or not _FIELD_NAME.fullmatch(name)):
            consequence = Consequence.FAILS
    hint = hint or "check its spelling and indentation, or remove it"
    where = (*path, name)
    return Problem(Reason.UNKNOWN_FIELD, where, "is not a known field", hint, None, consequence, suggestion=suggestion)


def _place_below(name: str, node: Node) -> FieldPath | None:
    """Where the field exists a little deeper: runAsUser in securityContext, or memoryLimit as resources.limits."""
    places = [place for place in _places(node, _LEVELS) if len(place) > 1]
    plural = f"{word[0].lower()}s" if (word := _LAST_WORD.search(name)) else None
    return next((place for wanted in (name, plural) for place in places if place[-1] == wanted), None)


def _place_elsewhere(name: str, path: FieldPath, root: Node) -> FieldPath | None:
    """An enclosing map that has the field, or a namesake of this map: the pod's securityContext for a container's."""
    enclosing: list[tuple[FieldPath, Node]] = []
    node: Node | None = root
    for depth, step in enumerate(path):
        if node is not None:
            enclosing.append((path[:depth], node))
            node = node.child(step)
    for place, outer in () if name in _COMMON_NAMES else reversed(enclosing):
        entries = [((*place, key, 0), inner.items) for key, inner in outer.properties.items() if inner.items]
        for holder_place, holder in [(place, outer), *entries]:
            if (namesake := holder.properties.get(str(path[-1]))) and name in namesake.properties:
                return (*holder_place, path[-1])
        if place and name in outer.properties:
            return place
    return None


def _places(node: Node, levels: int) -> Iterator[FieldPath]:
    for name, inner in node.properties.items():
        if name != "status":
            yield (name,)
            yield from ((name, *place) for place in (_places(inner, levels - 1) if levels > 1 else ()))
