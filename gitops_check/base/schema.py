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
    path: FieldPath
    problem: Literal["missing", "unknown", "type"]
    # The type that was wanted, or the field that an unknown one resembles.
    detail: str | None = None


def mismatches(value: Any, schema: Any, path: FieldPath = ()) -> Iterator[Mismatch]:
    wanted = (type(schema),) if isinstance(schema, list | dict) else schema if isinstance(schema, tuple) else (schema,)
    if type(value) not in wanted:
        if not (int in wanted and isinstance(value, float) and value.is_integer()):
            yield Mismatch(path, "type", " or ".join(_NAMES[each] for each in wanted))
    elif isinstance(schema, list):
        for index, item in enumerate(value):
            yield from mismatches(item, schema[0], (*path, index))
    elif isinstance(schema, dict):
        for key, item in value.items():
            inner = schema.get(key) or schema.get(f"{key}!") or schema.get(str)
            if inner is None:
                yield Mismatch((*path, key), "unknown", nearest(key, (each.rstrip("!") for each in schema)))
            elif item is not None and type(item) is not inner:
                yield from mismatches(item, inner, (*path, key))
        for key in schema:
            if key is not str and key[-1] == "!" and value.get(key[:-1]) is None:
                yield Mismatch((*path, key[:-1]), "missing")
