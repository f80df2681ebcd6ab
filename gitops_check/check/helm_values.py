"""The scalars that a Helm source gives its chart, and where each is written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from gitops_check.base.failure import FieldPath, dotted
from gitops_check.base.findings import Edit, Finding
from gitops_check.check.origins import Origin, Place, parsed, placed, quoting, read, shown
from gitops_check.manifests.lines import line_at
from gitops_check.manifests.positions import Spot, locate, spots
from gitops_check.manifests.scalars import resolve
from gitops_check.manifests.shapes import dig, list_at, map_at, text_at
from gitops_check.render.result import Rendered, TreeFile


@dataclass(frozen=True)
class Literal:
    """`path` is its place among the values. It is written in `file`, or else in the Application's `field`."""

    path: FieldPath
    value: Any
    field: FieldPath = ()
    file: TreeFile | None = None
    # Its place in the file, or in the text of helm.values.
    spot: Spot | None = None


def literals(rendered: Rendered) -> Iterator[Literal]:
    """Strongest first, leaving out those that a stronger one replaces."""
    seen: set[FieldPath] = set()
    for literal in _layers(rendered):
        if literal.path not in seen:
            seen.add(literal.path)
            yield literal


def _layers(rendered: Rendered) -> Iterator[Literal]:
    source = rendered.source
    helm = map_at(source.raw, "helm")
    for index, parameter in reversed(list(enumerate(list_at(helm, "parameters")))):
        text = text_at(parameter, "value")
        typed = re.fullmatch(r"(?i:true|false)|0|-?[1-9][0-9]{0,17}", text) and not dig(parameter, "forceString")
        path = tuple(step.replace("\\", "") for step in re.split(r"(?<!\\)\.", text_at(parameter, "name")))
        yield Literal(
            path, resolve(text.lower()) if typed else text, source.place("helm", "parameters", index, "value")
        )
    if helm.get("valuesObject") is not None:
        for path, value in _scalars(helm["valuesObject"]):
            yield Literal(path, value, source.place("helm", "valuesObject", *path))
    else:
        for spot in spots(text_at(helm, "values")):
            if spot.text is not None:
                yield Literal(spot.path, _value(spot), source.place("helm", "values"), spot=spot)
    for file in reversed(rendered.value_files):
        for document in list(parsed(read(file.tree, file.path)).values()):
            for spot in spots(document.text, document.line):
                if spot.text is not None:
                    yield Literal(spot.path, _value(spot), source.field, file, spot)


def _value(spot: Spot) -> Any:
    return spot.text if spot.style else resolve(spot.text or "")


def _scalars(value: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    if isinstance(value, dict | list):
        for step, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _scalars(each, (*path, step))
    else:
        yield path, value


def point_at(finding: Finding, literal: Literal, application: Origin) -> Finding:
    """The finding at the literal's line, with the edit that makes it a string if it is a number or a boolean."""
    finding = replace(finding, field=dotted(literal.field), path=literal.field)
    if literal.file and literal.spot:
        place = Place(shown(literal.file.tree, literal.file.path), literal.spot.line, literal.spot)
        return mended(finding, place, literal.value, local=bool(literal.file.tree.local))
    found = application.place(literal.field)
    if literal.field[-3:-2] == ("parameters",):
        if isinstance(literal.value, str):
            return placed(finding, found)
        return _forced(replace(finding, hint=f"add forceString: true to the parameter {dotted(literal.path)}"), found)
    if literal.spot:
        found = _inside(found, literal.spot)
        finding = _respelt(finding, literal.spot, literal.value)
    return mended(finding, found, literal.value) if found else finding


def mended(finding: Finding, place: Place, value: Any, *, local: bool = True) -> Finding:
    """The finding at a scalar that is written in a file."""
    finding = _respelt(finding, place.spot, value)
    if not local:
        return replace(finding, hint=f"{finding.hint} ({place.file}:{place.line})")
    return placed(finding, place, quoting(place.spot) if isinstance(value, int | float) else None)


def _respelt(finding: Finding, spot: Spot | None, value: Any) -> Finding:
    """Helm and Kustomize print 1.10 as 1.1, and quoting that would change its meaning."""
    if not (spot and spot.text and not spot.style and isinstance(value, int | float) and spot.path):
        return finding
    message = re.sub(r"(?<= is the )(number|boolean) [^ ,]+", lambda found: f"{found[1]} {spot.text}", finding.message)
    key = spot.path[-1]
    return replace(finding, message=message, hint=f'write {f"{key}: " if isinstance(key, str) else ""}"{spot.text}"')


def _inside(block: Place | None, inner: Spot) -> Place | None:
    """Where a scalar of helm.values stands in the file, if that is written as a | block."""
    if not (block and block.spot and block.document and block.spot.style == "|" and block.spot.text):
        return block and Place(block.file, block.line)
    line = block.spot.line + inner.line
    written = line_at(block.document.text, line - block.document.line)
    content = line_at(block.spot.text, inner.line - 1)
    if not written.endswith(content):
        return Place(block.file, block.line)
    return Place(block.file, line, replace(inner, line=line, column=len(written) - len(content) + inner.column))


def _forced(finding: Finding, place: Place | None) -> Finding:
    """Quotes do not help a parameter, which is a string already."""
    if not (place and place.spot and place.document):
        return placed(finding, place)
    document, spot = place.document, place.spot
    flag = locate(document.text, (*spot.path[:-1], "forceString"), document.line)
    if flag and flag.text and not flag.style:
        return placed(finding, Place(place.file, flag.line, flag), Edit(flag.text, "true"))
    line = line_at(document.text, spot.line - document.line)
    if not (key := re.search(r"\bvalue: +$", line[: spot.column - 1])):
        return placed(finding, place)
    newline = "\r\n" if "\r\n" in document.text else "\n"
    gap = newline + " " * key.start() if not line[: key.start()].strip(" -") else ", "
    if gap != ", " and line.rstrip().endswith((",", "}")):
        gap = "," + gap
    at = Place(place.file, spot.line, replace(spot, column=key.start() + 1))
    return placed(finding, at, Edit("value", f"forceString: true{gap}value"))
