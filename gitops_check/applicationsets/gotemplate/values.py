"""Go's values as Python's. Plain dict, list, int and float are map[string]any, []any, int and float64."""

from collections.abc import Callable, Iterable
from typing import Any

from gitops_check.base import limits

# One value's bytes, counting each node as 10. An Application must fit etcd's 1.5 MB.
VALUE_BYTES = 5 * limits.MB

# By name: a letter for each argument's Go type, with a last `*` if that one repeats, and the function.
Functions = dict[str, tuple[str, Callable[..., Any]]]


class TemplateError(Exception):
    """A template fails, and would fail in Go too."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.hint = hint


class MissingParameter(TemplateError):
    """A template reads a key that is not there, under missingkey=error. `path` is the fields as they are written."""

    def __init__(self, path: tuple[str, ...], hint: str) -> None:
        super().__init__(f"there is no parameter .{'.'.join(path)}, and missingkey=error is set", hint)
        self.path = path


class Unsupported(Exception):
    """We cannot tell what Go would do. The message is a whole clause, and `function` names the function at issue."""

    def __init__(self, message: str, function: str = "") -> None:
        super().__init__(message)
        self.function = function


class Int64(int):
    """Go's int64, which arithmetic returns. Functions that want an int refuse it."""


class StringMap(dict[str, Any]):
    """Go's map[string]string, such as a cluster's labels or `values`. Functions that want a dict refuse it."""


class NilMap(dict[str, Any]):
    """Go's nil map, which reads as empty and is null in JSON."""


class Slice(list[Any]):
    """A list with an element type of its own. A nil one is null in JSON."""

    def __init__(self, items: Iterable[Any] = (), element: str = "string", *, nil: bool = False) -> None:
        super().__init__(items)
        self.element = element
        self.nil = nil


ANY = "interface {}"
_TYPES = {
    str: "string",
    bool: "bool",
    int: "int",
    Int64: "int64",
    float: "float64",
    list: f"[]{ANY}",
    dict: f"map[string]{ANY}",
    NilMap: f"map[string]{ANY}",
    StringMap: "map[string]string",
}


def type_of(value: Any) -> str:
    return f"[]{value.element}" if isinstance(value, Slice) else _TYPES.get(type(value), "<nil>")


def kind_of(value: Any) -> str:
    if isinstance(value, dict | list):
        return "map" if isinstance(value, dict) else "slice"
    return _TYPES.get(type(value), "invalid")


def is_nil(value: Any) -> bool:
    return value is None or isinstance(value, NilMap) or (isinstance(value, Slice) and value.nil)


def from_json(value: Any) -> Any:
    """A copy as Go decodes it, where every number is a float64."""
    if isinstance(value, dict):
        return {key: from_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [from_json(item) for item in value]
    return float(value) if type(value) is int else value


def deep_equal(one: Any, other: Any) -> bool:
    if type_of(one) != type_of(other) or is_nil(one) != is_nil(other):
        return False
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(deep_equal(item, other[key]) for key, item in one.items())
    if isinstance(one, list):
        return len(one) == len(other) and all(map(deep_equal, one, other))
    return bool(one == other)


def merge_into(target: dict[str, Any], source: dict[str, Any], *, overwrite: bool) -> None:
    """As the mergo library: maps merge, and without `overwrite` only an empty value gives way."""
    if isinstance(target, StringMap) and source and not isinstance(source, StringMap):
        raise Unsupported("merging a free-form map into `values` or labels may crash Argo CD's controller")
    for key, new in list(source.items()):
        old = target.get(key)
        if isinstance(new, dict) and isinstance(old, dict) and old:
            merge_into(old, new, overwrite=overwrite)
        elif overwrite or (not old and new is not None):
            target[key] = new


def encode(text: str) -> bytes:
    """Go counts and cuts strings in bytes."""
    return text.encode(errors="surrogateescape")


def decode(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def within_limit(size: int) -> None:
    if size > VALUE_BYTES:
        raise Unsupported(f"the template builds a value of more than {VALUE_BYTES // limits.MB} MB")


def weigh(value: Any) -> int:
    """A value's rough size in bytes. Raises Unsupported if it is too large, or contains itself."""
    pending, size = [value], 0
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            size += len(node)
        elif isinstance(node, dict | list):
            size += 10 * len(node)
            pending += [*node, *node.values()] if isinstance(node, dict) else node
        within_limit(size)
    return size
