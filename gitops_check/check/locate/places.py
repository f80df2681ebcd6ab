"""Finds the file and line where an object, or one of its fields, is written."""

import functools
from dataclasses import dataclass

from gitops_check.base.failure import FieldPath
from gitops_check.base.text import as_text
from gitops_check.facts.declaration import Origin
from gitops_check.facts.files import objects_in, parsed, read, shown
from gitops_check.manifests.documents import Document
from gitops_check.manifests.lines import LINE_BREAK
from gitops_check.manifests.manifest import Manifest
from gitops_check.manifests.positions import Spot, locate, spots
from gitops_check.manifests.shapes import dig
from gitops_check.render.result import Rendered
from gitops_check.sources.tree import Tree


@dataclass(frozen=True)
class Place:
    """A line of a file, named as reports name it."""

    file: str
    line: int | None = None
    # The node and its document, when the very value that was asked for is written there.
    spot: Spot | None = None
    document: Document | None = None
    # False for a file that is not on the user's disk, such as one in a published chart.
    local: bool = True

    @property
    def inexact(self) -> "Place":
        """The same line, with no claim that the value is written there."""
        return Place(self.file, self.line, local=self.local)


def place_of(origin: Origin, path: FieldPath = ()) -> Place | None:
    """The nearest place on the user's disk: in the object's own file, or else in that of whatever made it."""
    if found := own_place(origin, path):
        return found
    if not (maker := origin.maker):
        return None
    if origin.rendered:
        return (found := place_of(maker, origin.field)) and found.inexact
    # An ApplicationSet's template has the shape of what it makes.
    found = place_of(maker, (*origin.field, *path))
    literal = dig(maker.manifest.body, *origin.field, *path) == dig(origin.manifest.body, *path)
    return found if literal or not found else found.inexact


def own_place(origin: Origin, path: FieldPath) -> Place | None:
    manifest, rendered = origin.manifest, origin.rendered
    if origin.data is not None and manifest.file:
        return written_at(manifest.file, origin.data, manifest, path)
    if not (rendered and (tree := rendered.tree) and tree.local):
        return None
    if manifest.file and manifest.line:
        return written_at(shown(tree, manifest.file), read(tree, manifest.file), manifest, path)
    if manifest.file:
        return _in_values(manifest, rendered, path) or in_template(tree, manifest, path)
    return _in_kustomization(tree, manifest, rendered, path)


def written_at(file: str, data: bytes, manifest: Manifest, path: FieldPath) -> Place:
    """For an object that a file holds as it is."""
    document = parsed(data).get(manifest.line or 0)
    spot = document and locate(document.text, (*manifest.prefix, *path), document.line)
    if not (document and spot):
        return Place(file, manifest.line)
    exact = dig(document.value, *manifest.prefix, *path) is not None
    return Place(file, spot.line, spot, document) if exact else Place(file, spot.line)


def in_template(tree: Tree, manifest: Manifest, path: FieldPath) -> Place | None:
    """Follows the path's keys down the template's lines, as far as they are written out."""
    file = manifest.file or ""
    if not (text := as_text(read(tree, file))):
        return None
    lines = [line.strip().removeprefix("- ") for line in LINE_BREAK.split(text)]
    kind, at = f"kind: {manifest.kind}", 0
    if lines.count(kind) == 1:
        at = lines.index(kind)
        for step in path:
            at = next((number for number in range(at, len(lines)) if lines[number].startswith(f"{step}:")), at)
    return Place(shown(tree, file), at + 1, local=bool(tree.local))


def _in_values(manifest: Manifest, rendered: Rendered, path: FieldPath) -> Place | None:
    """The one line of the value files that spells this field's value."""
    if not isinstance(value := dig(manifest.body, *path), str) or path[-1:] == ("name",):
        return None
    for file in reversed(rendered.value_files):
        if lines := _lines_by_text(read(file.tree, file.path)).get(value):
            return Place(shown(file.tree, file.path), lines[0]) if len(lines) == 1 and file.tree.local else None
    return None


@functools.lru_cache(maxsize=8)
def _lines_by_text(data: bytes) -> dict[str | None, list[int]]:
    """Cached, because one value file often describes hundreds of Applications."""
    found: dict[str | None, list[int]] = {}
    for document in parsed(data).values():
        for spot in spots(document.text, document.line):
            found.setdefault(spot.text, []).append(spot.line)
    return found


def _in_kustomization(tree: Tree, manifest: Manifest, rendered: Rendered, path: FieldPath) -> Place | None:
    """Kustomize does not say where an object came from, so this prefers the file that gives the field its value."""
    written = objects_in(tree, rendered.reads, manifest.kind)
    # A prefix or a suffix may have been added to the name.
    candidates = [
        found for found in written if found.name and found.name in manifest.name and found.kind == manifest.kind
    ]
    giving = [found for found in candidates if dig(found.body, *path) == dig(manifest.body, *path)]
    for found in giving or candidates:
        assert found.file
        place = written_at(shown(tree, found.file), read(tree, found.file), found, path)
        return place if giving else place.inexact
    return None
