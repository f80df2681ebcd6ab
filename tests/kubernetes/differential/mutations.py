"""Makes one mistake in a sound object, of the kinds that people make."""

import copy
import json
from typing import Any, NamedTuple

from gitops_check.base.failure import FieldPath, dotted
from gitops_check.kubernetes.schemas.builtin import builtin_schema
from gitops_check.manifests.shapes import dig

_ODD_TEXTS = (
    "Not Valid!",
    "a_b",
    "-a",
    "a-",
    "a.b",
    "a/b",
    "/a",
    "../a",
    "1",
    "0",
    "80",
    "150%",
    "*",
    "x" * 64,
    "x" * 254,
)
_ODD_NUMBERS = (-1, 0, 1, 2, 101, 512, 70000, 2**31, 1.5)
_BY_TYPE = {
    str: (1, True, 1.5, ["a"], {"a": "b"}),
    int: ("1", "a", True, [1]),
    float: ("1.5", True),
    bool: ("true", 1),
    list: ("a", {"a": "b"}),
    dict: ("a", ["a"]),
}


class Mutation(NamedTuple):
    name: str
    path: FieldPath
    body: Any

    def __str__(self):
        return f"{self.body['kind']} {dotted(self.path)}: {self.name}"


def places(value, path=()):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        # Other rules judge these. The rest of `status` is not written by an apply.
        if (*path, key) not in (("apiVersion",), ("kind",), ("metadata",), ("metadata", "namespace"), ("status",)):
            yield (*path, key)
        if (*path, key) != ("status",):
            yield from places(inner, (*path, key))


def _values(value, random):
    """Other values for one place, each with the name of its mistake."""
    if value is not None:
        yield "wrong type", random.choice(_BY_TYPE[type(value)])
        yield "null", None
    if isinstance(value, str | list | dict) and value:
        yield "empty", type(value)()
    if isinstance(value, bool):
        yield "negated", not value
    elif isinstance(value, int | float):
        for number in random.sample(_ODD_NUMBERS, 3):
            yield f"out of range, {number}", number
    elif isinstance(value, str) and value:
        yield "wrong case", random.choice([value.swapcase(), value[0].swapcase() + value[1:]])
        yield "value misspelt", _misspelt(value, random)
        yield "suffixed", value + random.choice(("x", " ", "B", "."))
        yield "negative", f"-{value}"
        for text in random.sample(_ODD_TEXTS, 2):
            yield f"odd text, {text[:12]}", text
    elif isinstance(value, list) and value:
        yield "entry repeated", [*value, copy.deepcopy(random.choice(value))]


def _misspelt(word, random):
    index = random.randrange(len(word))
    return word[:index] + random.choice(("", word[index] * 2)) + word[index + 1 :]


def _last_name(path):
    return next(step for step in reversed(path) if isinstance(step, str))


def _borrowed(value, path, seen, random):
    """What a field of the same name holds somewhere else, as when a block is copied from another manifest."""
    other = random.choice(seen[_last_name(path), type(value)])
    yield "value copied", other
    for name in random.sample(list(other), min(len(other), 3)) if isinstance(other, dict) else ():
        if name not in value:
            yield f"{name} copied in", value | {name: other[name]}


def _invented(node, name, seen, random, depth=0):
    """A value of the right type: an empty one, as a chart writes for an unset value, or one that might be meant."""
    kind = random.choice(sorted(node.python_types, key=str))
    if kind is dict and node.properties and depth < 3:
        names = random.sample(list(node.properties), random.randint(0, min(len(node.properties), 3)))
        return {inner: _invented(node.properties[inner], inner, seen, random, depth + 1) for inner in names}
    if kind is list and node.items and random.random() < 0.7:
        return [_invented(node.items, name, seen, random, depth + 1)]
    plausible = {str: ["a", "A b"], int: [1, -1], bool: [True]}.get(kind, [])
    return random.choice([kind(), *plausible, *random.choices(seen.get((name, kind), [kind()]), k=2)])


def _added(body, path, seen, random):
    """A field that the schema of a built-in kind has, and that the map at that place lacks."""
    value, schema = dig(body, *path), builtin_schema(body["apiVersion"], body["kind"])
    node = schema and schema.root
    for step in path:
        node = node and node.child(step)
    unused = [name for name in node.properties if name not in value] if node and isinstance(value, dict) else []
    for name in random.sample(unused, min(len(unused), 3)):
        added = _invented(node.properties[name], name, seen, random)
        yield f"{name} added, {json.dumps(added)[:80]}", value | {name: added}


def mutate(body, path, seen, random):
    """One mistake at that place. `seen` has the values of all objects, by their field's name and their type."""
    body = copy.deepcopy(body)
    holder, key = dig(body, *path[:-1]), path[-1]
    choices = [*_values(holder[key], random), *_borrowed(holder[key], path, seen, random), ("removed", None)]
    choices += _added(body, path, seen, random)
    if key and isinstance(key, str):
        choices.append(
            ("field misspelt", random.choice((_misspelt(key, random), key[0].swapcase() + key[1:], f"{key} x")))
        )
    name, value = random.choice(choices)
    if name == "removed":
        del holder[key]
    elif name == "field misspelt":
        holder[value] = holder.pop(key)
    else:
        holder[key] = value
    return Mutation(name, path, body)


def mutations(bodies, count, random):
    """Each kind gets its share by the square root of how many different places its objects have."""
    by_kind, seen = {}, {}
    for body in bodies:
        for path in places(body):
            shape = tuple(step for step in path if isinstance(step, str))
            by_kind.setdefault(body["kind"], {}).setdefault(shape, []).append((body, path))
            seen.setdefault((shape[-1], type(value := dig(body, *path))), []).append(value)
    kinds = [list(shapes.values()) for shapes in by_kind.values()]
    weights = [min(len(shapes), 1000) ** 0.5 for shapes in kinds]
    while count:
        mutation = mutate(*random.choice(random.choice(random.choices(kinds, weights)[0])), seen, random)
        # An object with no name is another rule's affair, and cannot be applied server-side at all.
        if mutation.body["metadata"].get("name") and isinstance(mutation.body["metadata"]["name"], str):
            count -= 1
            yield mutation
