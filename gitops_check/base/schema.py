"""Compares JSON data with a small schema.

A schema is a type, a tuple of types, [item], {str: value} for a free map, or {field: schema}; `!` after a field's
name makes it required. A null counts as absent, as in the API server.
"""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from gitops_check.base.failure import FieldPath
from gitops_check.base.suggest import nearest

_NAMES = {
    str: "a string",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    list: "a list",
    dict: "a map",
}


class Mismatch(NamedTuple):
    """One place where the data differs from the schema."""

    path: FieldPath
    problem: Literal["missing", "unknown", "type"]
    # For a wrong type, the types that would do.
    wanted: tuple[type, ...] = ()
    # For an unknown field, the known one that it resembles.
    resembles: str | None = None
    # For a missing field, the unknown one that was probably meant for it. That one is then not reported.
    misspelt_as: str | None = None

    @property
    def wanted_in_words(self) -> str:
        return " or ".join(_NAMES[kind] for kind in self.wanted)


def mismatches(value: Any, schema: Any, path: FieldPath = ()) -> Iterator[Mismatch]:
    wanted = (type(schema),) if isinstance(schema, list | dict) else schema if isinstance(schema, tuple) else (schema,)
    if type(value) not in wanted:
        if not (int in wanted and isinstance(value, float) and value.is_integer()):
            yield Mismatch(path, "type", wanted)
    elif isinstance(schema, list):
        for index, item in enumerate(value):
            yield from mismatches(item, schema[0], (*path, index))
    elif isinstance(schema, dict):
        yield from _in_map(value, schema, path)


def _in_map(value: dict[str, Any], schema: dict[Any, Any], path: FieldPath) -> Iterator[Mismatch]:
    required = (key[:-1] for key in schema if key is not str and key[-1] == "!")
    missing: dict[str, str | None] = {name: None for name in required if value.get(name) is None}
    for key, item in value.items():
        inner = schema.get(key) or schema.get(f"{key}!") or schema.get(str)
        if inner is None:
            meant = nearest(key, (name.rstrip("!") for name in schema))
            if meant in missing:
                missing[meant] = key
            else:
                yield Mismatch((*path, key), "unknown", resembles=meant)
        elif item is not None and type(item) is not inner:
            yield from mismatches(item, inner, (*path, key))
    for name, misspelling in missing.items():
        yield Mismatch((*path, name), "missing", misspelt_as=misspelling)
