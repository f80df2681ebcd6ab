"""Compares two manifests of one object, field by field, as the API server does on an update."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from gitops_check.base.failure import FieldPath, dotted
from gitops_check.kubernetes.normal_form import normal_form
from gitops_check.kubernetes.placeholders import holds_placeholder
from gitops_check.kubernetes.problems import shown
from gitops_check.kubernetes.schemas.node import Node
from gitops_check.kubernetes.secrets import read_concealed
from gitops_check.manifests.shapes import Json, dig, text_at


class Restriction(StrEnum):
    """Why a field cannot be updated."""

    # The field is fixed when the object is created.
    FIXED = "fixed"
    # A claim may grow, but not shrink.
    GROWS_ONLY = "grows-only"
    # The ConfigMap or Secret has `immutable: true`.
    MARKED_IMMUTABLE = "marked-immutable"
    # A binding's roleRef. kubectl fails on it, but Argo CD's `auth reconcile` makes the binding anew.
    RECONCILED = "reconciled"


@dataclass(frozen=True, slots=True)
class ImmutableChange:
    """The first difference inside one field that cannot be updated."""

    restriction: Restriction
    # Such as spec.template, and the place inside it, such as spec.template.spec.containers[0].image.
    field: FieldPath
    path: FieldPath
    # As written at `path`, and None where absent. A Secret's values are concealed.
    old: Any
    new: Any

    @property
    def message(self) -> str:
        scalars = not any(isinstance(side, dict | list) or read_concealed(side) for side in (self.old, self.new))
        if self.old is None or self.new is None:
            change = "is added" if self.old is None else "is removed"
        else:
            change = f"changes from {shown(self.old)} to {shown(self.new)}" if scalars else "changes"
        subject = "it" if self.path == self.field else dotted(self.field)
        why = {
            Restriction.GROWS_ONLY: "a claim cannot shrink",
            Restriction.MARKED_IMMUTABLE: "the object is marked immutable",
        }
        return f"{dotted(self.path)} {change}, but {why.get(self.restriction, f'{subject} cannot be updated')}"


@dataclass(frozen=True)
class Update:
    """Two manifests of one built-in object. Its methods take fields as dotted names, separated by spaces."""

    old: Json
    new: Json
    root: Node

    def fixed(self, fields: str, *, default: Any = None, but: str = "") -> Iterator[ImmutableChange]:
        """`but` names what may change inside the fields, by paths that have no list indexes."""
        for field in _paths(fields):
            node: Node | None = self.root
            for step in field:
                node = node.child(step) if node else None
            old, new = (self._normal(body, field, node, default) for body in (self.old, self.new))
            for path in _differences(old, new, field):
                names = tuple(step for step in path if isinstance(step, str))[len(field) :]
                if not any(names[: len(free)] == free for free in _paths(but)) and self._is_known(path):
                    yield ImmutableChange(Restriction.FIXED, field, path, dig(self.old, *path), dig(self.new, *path))
                    break

    def fixed_once_set(self, fields: str, *, removable: bool = False) -> Iterator[ImmutableChange]:
        """For a field that the cluster fills in: a manifest that adds it may be writing down what is there."""
        for change in self.fixed(fields):
            if dig(self.old, *change.field) is not None and (dig(self.new, *change.field) or not removable):
                yield change

    def _normal(self, body: Json, field: FieldPath, node: Node | None, default: Any) -> Any:
        normal = normal_form(dig(body, *field), node, str(field[-1]))
        return None if normal == default else normal

    def _is_known(self, path: FieldPath) -> bool:
        return not any(holds_placeholder(dig(body, *path), body) for body in (self.old, self.new))


def _paths(fields: str) -> list[FieldPath]:
    return [tuple(field.split(".")) for field in fields.split()]


def _differences(old: Any, new: Any, path: FieldPath) -> Iterator[FieldPath]:
    if old == new:
        return
    if isinstance(old, dict | None) and isinstance(new, dict | None):
        old, new = old or {}, new or {}
        for name in new | old:
            if (name in old) != (name in new) and old.get(name) == new.get(name):
                yield (*path, name)
            yield from _differences(old.get(name), new.get(name), (*path, name))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _differences(*pair, (*path, index))
    else:
        yield path


def custom_changes(old: Any, new: Any, node: Node | None, path: FieldPath) -> Iterator[ImmutableChange]:
    """A CRD marks a field with the rule `self == oldSelf`, which applies only where both sides have the field."""
    if node is None or old is None or new is None or old == new:
        return
    rules = (re.sub(r"\s", "", text_at(rule, "rule")) for rule in node.rules)
    if any(rule in ("self==oldSelf", "oldSelf==self") for rule in rules):
        # CEL compares a set or a keyed list without regard to order, and never sees an unknown field.
        for inner in _differences(normal_form(old, node), normal_form(new, node), ()):
            if not any(isinstance(step, int) for step in inner):
                yield ImmutableChange(Restriction.FIXED, path, (*path, *inner), dig(old, *inner), dig(new, *inner))
                break
    elif isinstance(old, dict) and isinstance(new, dict):
        for name in new:
            yield from custom_changes(old.get(name), new[name], node.child(name), (*path, name))
