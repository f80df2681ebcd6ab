"""Builds one YAML document from the parser's events, with no recursion and with bounded aliases."""

import base64
import binascii
import math
from collections.abc import Iterator
from typing import Any

import yaml

from gitops_check.base import limits
from gitops_check.manifests.scalars import as_key, resolve

_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TAG = "tag:yaml.org,2002:"
_NO_KEY, _MERGE = object(), object()


class YamlError(Exception):
    def __init__(self, cause: str, line: int | None = None, *, limit: bool = False) -> None:
        super().__init__(f"line {line}: {cause}" if line else cause)
        self.cause = cause
        self.line = line
        # One of our own limits was passed, so Argo CD may still read the file.
        self.limit = limit


def events(text: str, first_line: int = 1) -> Iterator[Any]:
    """The events of the nodes of the first document."""
    try:
        parser = _Parser(text)
        parser.get_event()
        if isinstance(parser.get_event(), yaml.DocumentStartEvent):
            while type(event := parser.get_event()) is not yaml.DocumentEndEvent:
                yield event
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        # An unclosed quote or a key with no colon is noticed late; the mistake is where it began.
        if error.context_mark and error.context in ("while scanning a quoted scalar", "while scanning a simple key"):
            line = error.context_mark.line
        lines = text.split("\n")
        line = min(line, len(lines) - 1)
        raise YamlError(_explain(error, lines[line]), first_line + line) from None
    except yaml.reader.ReaderError as error:
        before = text.encode(errors="replace")[: error.position]
        raise YamlError(error.reason, first_line + before.count(b"\n")) from None
    except UnicodeError:
        raise YamlError("the text is not valid Unicode", first_line) from None


def _explain(error: yaml.MarkedYAMLError, line: str) -> str:
    problem = error.problem or "not valid YAML"
    if "\t" in line[: len(line) - len(line.lstrip())]:
        return "a tab is used for indentation; use spaces"
    if error.context == "while scanning a quoted scalar" and "end of stream" in problem:
        return "a quote is never closed"
    if "expected key" in problem or "expected '-' indicator" in problem:
        return f"{problem}; check the indentation"
    if "mapping values are not allowed" in problem:
        return f"{problem}; check the indentation, and quote a value that holds ': '"
    return problem


def scalar(event: Any) -> Any:
    """The value of a scalar event. Raises ValueError if it does not fit its tag."""
    if event.tag is None:
        return event.value if event.style else resolve(event.value)
    kind = event.tag.removeprefix(_TAG)
    if kind == "binary":
        try:
            return base64.b64decode(event.value).decode(errors="replace")
        except binascii.Error:
            raise ValueError("a !!binary value is not base64") from None
    wanted = {"int": (int,), "float": (int, float), "bool": (bool,), "null": (type(None),)}.get(kind)
    if wanted is None:
        return event.value
    if type(value := resolve(event.value)) not in wanted:
        raise ValueError(f"a value does not fit its tag !!{kind}")
    return value


def compose(text: str, first_line: int = 1) -> Any:
    """The first document of `text` as JSON data. An alias shares its anchor's value, so treat it as read-only."""
    anchors: dict[str, tuple[Any, int, int] | None] = {}  # value, nodes, depth; None while still open
    stack: list[tuple[Any, Any, str | None, int, int]] = []
    top: list[Any] = []
    parent: Any = top
    key: Any = _NO_KEY
    nodes = aliased = deepest = 0
    event: Any = None
    try:
        for event in events(text, first_line):
            kind = type(event)
            nodes += 1
            if kind is yaml.ScalarEvent:
                value = scalar(event)
                if type(value) is float and not math.isfinite(value):
                    raise ValueError(f"{event.value} has no JSON form; quote it")
                if event.anchor:
                    anchors[event.anchor] = (value, 1 + len(event.value) // 100, 0)
                if value == "<<" and key is _NO_KEY and not event.style and type(parent) is dict:
                    key = _MERGE
                    continue
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                stack.append((parent, key, event.anchor, nodes, deepest))
                deepest = _within_nesting(len(stack), first_line + event.start_mark.line)
                if event.anchor:
                    anchors[event.anchor] = None
                parent, key = ({} if kind is yaml.MappingStartEvent else []), _NO_KEY
                continue
            elif kind is yaml.AliasEvent:
                if not (anchored := anchors.get(event.anchor)):
                    problem = "contains itself" if event.anchor in anchors else "is not defined"
                    raise ValueError(f"the anchor {event.anchor} {problem}")
                value, size, depth = anchored
                nodes += size
                aliased += size
                line = first_line + event.start_mark.line
                deepest = max(deepest, _within_nesting(len(stack) + depth, line))
                if aliased > limits.ALIAS_NODES:
                    raise YamlError(f"aliases expand to more than {limits.ALIAS_NODES:,} nodes", line, limit=True)
            else:
                value = parent
                parent, key, anchor, before, outer = stack.pop()
                if anchor and anchors[anchor] is None:
                    anchors[anchor] = (value, nodes - before, deepest - len(stack))
                deepest = max(deepest, outer)

            if type(parent) is list:
                parent.append(value)
            elif key is _NO_KEY:
                key = value if type(value) is str else _key(value)
            else:
                if key is _MERGE:
                    _merge(parent, value)
                else:
                    parent[key] = value
                key = _NO_KEY
    except ValueError as error:
        raise YamlError(str(error), first_line + event.start_mark.line) from None
    return top[0] if top else None


def _within_nesting(depth: int, line: int) -> int:
    if depth > limits.NESTING:
        raise YamlError(f"nested more than {limits.NESTING} levels deep", line, limit=True)
    return depth


def _key(value: Any) -> str:
    if value is None:
        raise ValueError("a key is null; quote it")
    if isinstance(value, dict | list):
        raise ValueError("a map or list is used as a key; quote a value that starts with {{")
    return as_key(value)


def _merge(target: dict[str, Any], value: Any) -> None:
    # Unlike the YAML specification, Argo CD's parser lets a merge replace the keys written above it.
    for each in reversed(value) if isinstance(value, list) else [value]:
        if not isinstance(each, dict):
            raise ValueError("<< needs a map or a list of maps")
        target.update(each)
