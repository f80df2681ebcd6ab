"""Walks a value and its schema together.

This is our own walker, not a JSON Schema library's, because most of what it decides is not JSON Schema: Go's decoding
of nulls and quantities, pruning, list keys, and what each way of applying makes of them. It also reads a schema only as
far as the value reaches, and imports in a millisecond, where jsonschema-rs takes most of the time of a small check.
"""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

from gitops_check.base.failure import FieldPath
from gitops_check.kubernetes.problems import Consequence, Problem, Reason, kept, shown, wrong_type
from gitops_check.kubernetes.schemas.builtin import builtin_type
from gitops_check.kubernetes.schemas.node import Definitions, Node
from gitops_check.kubernetes.structure.budget import Budget, size_of
from gitops_check.kubernetes.structure.constraints import check_constraints, comparable, constraint_steps
from gitops_check.kubernetes.structure.decoding import check_decoding
from gitops_check.kubernetes.structure.unknown_fields import unknown_field
from gitops_check.manifests.shapes import Json, map_at, text_at

_INT64 = 2**63
_BRANCH_STEPS = 8
# Guessing what was meant is slow, so it stops after this many problems.
_GUESSES = 100


class Dialect(Enum):
    """What kind of schema is walked, which decides what a null and an unknown field mean."""

    # A Go type: null is the zero value anywhere, and unknown fields are not kept.
    BUILT_IN = auto()
    # A CRD's schema, for a value that has its defaults already. Unknown fields are kept only where it says so.
    CUSTOM = auto()
    # JSON Schema, in which a null field counts as absent. Only `additionalProperties: false` refuses a field.
    PLAIN = auto()


@dataclass
class Walker:
    """One walk, and the problems that it has found so far."""

    dialect: Dialect
    # Server-side apply refuses an unknown field and a repeated list key. Otherwise the first is dropped.
    server_side: bool = False
    # Whether the schema is the destination's own.
    exact: bool = True
    # The object is a Secret, so a value that is not in its metadata must not be shown.
    secret: bool = False
    # The schema of the whole object, in which to look for where a misplaced field belongs.
    root: Node | None = None
    # Only a walk with a schema that is not ours needs one.
    budget: Budget | None = None
    problems: list[Problem] = field(default_factory=list)
    # The values that have CEL rules, which are evaluated only if all else is sound.
    ruled: list[tuple[Any, Node, FieldPath]] = field(default_factory=list)
    # The whole objects inside a custom resource.
    embedded: list[tuple[Json, FieldPath]] = field(default_factory=list)

    # How many of the values that the walk is inside keep unknown fields.
    _open_maps: int = 0

    def walk(self, value: Any, node: Node, path: FieldPath = ()) -> None:
        if value is None and (node.nullable or self.dialect is Dialect.BUILT_IN):
            return
        if type(value) not in node.python_types and not self._converts(value, node):
            secret = self.secret and path[:1] != ("metadata",)
            self.problems.append(wrong_type(path, value, node.types, secret=secret))
            return
        if self.budget:
            entries = len(value) if isinstance(value, dict | list) else 0
            compared = size_of(value) // 50 if node.is_set or node.list_keys else 0
            self.budget.spend(
                1
                + entries * (1 + len(node.list_keys))
                + compared
                + (constraint_steps(value, node) if node.constrained else 0)
            )
        self._open_maps += node.keeps_unknown
        if type(value) is dict:
            self._walk_map(value, node, path)
        elif type(value) is list:
            self._walk_list(value, node, path)
        self._open_maps -= node.keeps_unknown
        if node.constrained:
            if self.dialect is not Dialect.BUILT_IN:
                self.problems += check_constraints(value, node, path, self._problems_under)
            elif problem := check_decoding(value, node.format, path):
                # Server-side apply cuts a number that is too large down to 32 bits, and stores that.
                wraps = self.server_side and node.types == ("integer",) and node.format == "int32"
                self.problems.append(replace(problem, consequence=Consequence.DROPPED) if wraps else problem)
        if node.rules:
            self.ruled.append((value, node, path))

    def walk_metadata(self, value: Any, path: FieldPath) -> None:
        """Metadata is a Go type in every kind."""
        walker = Walker(Dialect.BUILT_IN, self.server_side)
        walker.walk(value, builtin_type("meta.v1.ObjectMeta"), path)
        self.problems += walker.problems

    def _converts(self, value: Any, node: Node) -> bool:
        if type(value) is float:
            # 2.0 is written as 2 on its way to the API server.
            return int in node.python_types and value.is_integer() and abs(value) < _INT64
        # Go also reads bytes from a list of numbers.
        is_bytes = self.dialect is Dialect.BUILT_IN and node.format == "byte" and type(value) is list
        return is_bytes and all(type(item) is int for item in value)

    def _walk_map(self, value: Json, node: Node, path: FieldPath) -> None:
        properties, values = node.properties, node.values
        is_object = self.dialect is Dialect.CUSTOM and (node.embedded or not path)
        for name, item in value.items():
            inner = properties.get(name) or values
            if is_object and name in ("apiVersion", "kind", "metadata"):
                self._walk_header(item, inner, (*path, name))
            elif inner is None:
                self._unknown(value, node, path, name)
            elif type(item) not in inner.plain_types and (item is not None or self.dialect is Dialect.CUSTOM):
                self.walk(item, inner, (*path, name))
        if is_object and path:
            self.embedded.append((value, path))
            missing = [name for name in ("apiVersion", "kind") if not value.get(name)]
            self.problems += [Problem(Reason.MISSING, (*path, name), "is missing") for name in missing]

    def _walk_header(self, value: Any, node: Node | None, path: FieldPath) -> None:
        """The fields that every object has, whatever its CRD says. The CRD can only narrow them."""
        if path[-1] != "metadata":
            self.walk(value, node or Definitions().node("string"), path)
            return
        self.walk_metadata(value, path)
        for name in ("name", "generateName"):
            if node and text_at(value, name) and (inner := node.properties.get(name)):
                self.walk(value[name], inner, (*path, name))

    def _unknown(self, value: Json, node: Node, path: FieldPath, name: str) -> None:
        if self.dialect is Dialect.PLAIN:
            if node.keywords.get("additionalProperties") is False:
                if self.budget:
                    self.budget.spend(len(node.properties) * _BRANCH_STEPS)
                self.problems.append(unknown_field(value, node, path, name, Consequence.FAILS))
            return
        if node.keeps_unknown or not node.types or (self.dialect is Dialect.BUILT_IN and not node.properties):
            return
        # Server-side apply takes a map with no declared fields to be free-form, and leaves it to be pruned.
        # So it does with everything below a map that keeps unknown fields.
        refused = self.server_side and node.properties and not self._open_maps
        failure = Consequence.FAILS if self.exact else Consequence.MAY_FAIL
        consequence = failure if refused else Consequence.DROPPED
        known, root = (node, self.root) if len(self.problems) < _GUESSES else (Definitions().node({}), None)
        self.problems.append(unknown_field(value, known, path, name, consequence, root))

    def _walk_list(self, value: list[Any], node: Node, path: FieldPath) -> None:
        if items := node.items:
            # A list that keeps unknown fields keeps those of its entries.
            items.keeps_unknown |= node.keeps_unknown
            for index, item in enumerate(value):
                if type(item) not in items.plain_types:
                    self.walk(item, items, (*path, index))
        if (node.list_keys or node.is_set) and (self.server_side or self.dialect is Dialect.CUSTOM):
            self._check_identities(value, node, path)

    def _check_identities(self, value: list[Any], node: Node, path: FieldPath) -> None:
        seen: dict[Any, int] = {}
        defaults = [getattr(node.items and node.items.child(key), "default", None) for key in node.list_keys]
        for index, item in enumerate(value):
            if item is None and self.dialect is Dialect.BUILT_IN:
                self.problems.append(wrong_type((*path, index), None, node.items.types if node.items else ("object",)))
                continue
            keys = [map_at(item).get(key, default) for key, default in zip(node.list_keys, defaults, strict=True)]
            if None in keys or (first := seen.setdefault(comparable(keys or item), index)) == index:
                continue
            repeated = keys[0] if keys else item
            complaint = f"is {shown(repeated)}, as in entry {first}"
            hint = "remove one of the two"
            if self.dialect is Dialect.BUILT_IN:
                complaint += ", and server-side apply refuses a repeat"
            where = (*path, index, *node.list_keys[:1])
            self.problems.append(Problem(Reason.DUPLICATE, where, complaint, hint, kept(repeated)))

    def _problems_under(self, value: Any, branch: Node, path: FieldPath) -> list[Problem]:
        """For a schema under allOf, anyOf, oneOf or not, which prunes nothing."""
        walker = Walker(Dialect.PLAIN, budget=self.budget)
        if self.budget:
            self.budget.spend(_BRANCH_STEPS)
        walker.walk(value, branch, path)
        return walker.problems


def check_schema(value: Any, schema: Json, path: FieldPath = ()) -> list[Problem]:
    """Holds any data to a JSON Schema, in which a null field counts as absent. `path` is put before each problem's.

    It reads the keywords that a CRD may use, a list of types, and `$ref` into `$defs`.
    """
    walker = Walker(Dialect.PLAIN)
    walker.walk(value, Definitions(map_at(schema, "$defs").get).node(schema), path)
    # A required field that is misspelt is one mistake.
    meant = {(*problem.path[:-1], problem.suggestion) for problem in walker.problems if problem.suggestion}
    return [problem for problem in walker.problems if problem.reason is not Reason.MISSING or problem.path not in meant]
