"""Where a value stands in its file. Worked out on demand, so that sound files never pay for it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from gitops_check.base.failure import FieldPath
from gitops_check.manifests.compose import YamlError, events, scalar
from gitops_check.manifests.scalars import as_key


@dataclass(frozen=True, slots=True)
class Spot:
    """A node's place; lines and columns start at 1. A map or list that has a key stands on the key's line."""

    path: FieldPath
    line: int
    column: int
    # A scalar's text, with no quotes; None for a map, a list or an alias.
    text: str | None = None
    # As in YAML: "" for plain, or one of ' " | >
    style: str = ""
    # The anchor that an alias names.
    alias: str | None = None
    anchor: str | None = None


def spots(text: str, first_line: int = 1) -> Iterator[Spot]:
    """Every value of the first document in file order, as far as it parses."""
    path: list[Any] = []  # per open collection: the next index, the current key, or None before a key
    key_mark = None
    with contextlib.suppress(YamlError, ValueError):
        for event in events(text, first_line):
            if isinstance(event, yaml.CollectionEndEvent):
                path.pop()
            elif path and path[-1] is None:
                if not isinstance(event, yaml.ScalarEvent):
                    return
                key = scalar(event)
                path[-1], key_mark = "null" if key is None else as_key(key), event.start_mark
                continue
            else:
                yield _spot(event, tuple(path), key_mark, first_line)
                if isinstance(event, yaml.CollectionStartEvent):
                    path.append(None if isinstance(event, yaml.MappingStartEvent) else 0)
                    continue
            if path:
                path[-1] = path[-1] + 1 if isinstance(path[-1], int) else None


def _spot(event: Any, path: FieldPath, key_mark: Any, first_line: int) -> Spot:
    start = event.start_mark
    if isinstance(event, yaml.AliasEvent):
        return Spot(path, first_line + start.line, start.column + 1, alias=event.anchor)
    if isinstance(event, yaml.CollectionStartEvent):
        mark = key_mark if path and isinstance(path[-1], str) else start
        return Spot(path, first_line + mark.line, mark.column + 1, anchor=event.anchor)
    line, column = start.line, start.column
    if event.anchor and not event.style:  # the node starts at its anchor, the literal after it
        line, column = event.end_mark.line, max(0, event.end_mark.column - len(event.value))
    return Spot(path, first_line + line, column + 1, event.value, event.style or "", anchor=event.anchor)


def locate(text: str, path: FieldPath, first_line: int = 1) -> Spot | None:
    """The value at `path`, through aliases and merges, or else its nearest ancestor that is written out."""
    written: dict[FieldPath, Spot] = {}
    targets: dict[FieldPath, FieldPath] = {}
    anchors: dict[str, FieldPath] = {}
    for spot in spots(text, first_line):
        written[spot.path] = spot
        if spot.anchor:
            anchors[spot.anchor] = spot.path
        if spot.alias in anchors:
            targets[spot.path] = anchors[spot.alias]

    def child(parent: FieldPath, step: str | int, hops: int = 0) -> FieldPath | None:
        parent = targets.get(parent, parent)
        if (*parent, step) in written:
            return targets.get((*parent, step), (*parent, step))
        merged = [each for each in written if each[: len(parent) + 1] == (*parent, "<<") and hops < 4]
        sources = (each for each in merged if len(each) <= len(parent) + 2)
        return next(filter(None, (child(each, step, hops + 1) for each in sources)), None)

    here: FieldPath = ()
    for step in path:
        if (below := child(here, step)) is None:
            break
        here = below
    return written.get(here)
