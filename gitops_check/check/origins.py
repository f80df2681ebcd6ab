"""Where an object was declared, and so which file and line a finding points at."""

import functools
import os
from dataclasses import dataclass, replace
from typing import NamedTuple

from gitops_check.base.failure import Failure, FieldPath
from gitops_check.base.findings import Edit, Finding
from gitops_check.manifests.documents import Document, documents
from gitops_check.manifests.lines import LINE_BREAK
from gitops_check.manifests.manifest import Manifest, manifests_in
from gitops_check.manifests.positions import Spot, locate, spots
from gitops_check.manifests.shapes import dig
from gitops_check.render.result import Rendered
from gitops_check.sources.tree import Tree


class Place(NamedTuple):
    file: str
    line: int | None = None
    # The node and its document, when the very value that was asked for is written there.
    spot: Spot | None = None
    document: Document | None = None


@dataclass(frozen=True)
class Origin:
    manifest: Manifest
    # The content of the entry file that holds it.
    data: bytes | None = None
    rendered: Rendered | None = None
    # The Application or ApplicationSet that made it, and the field of that which did.
    maker: "Origin | None" = None
    field: FieldPath = ()

    def place(self, path: FieldPath = ()) -> Place | None:
        """The nearest place on the user's disk: its own file, or else its maker's."""
        if found := self.own_place(path):
            return found
        if not self.maker:
            return None
        # An ApplicationSet's template has the shape of what it makes.
        found = self.maker.place(self.field if self.rendered else (*self.field, *path))
        same = found and not self.rendered and self.maker.value((*self.field, *path)) == self.value(path)
        return found if same or not found else Place(found.file, found.line)

    def value(self, path: FieldPath) -> object:
        return dig(self.manifest.body, *path)

    def own_place(self, path: FieldPath) -> Place | None:
        manifest = self.manifest
        if self.data is not None and manifest.file:
            return written_at(manifest.file, self.data, manifest, path)
        tree = self.rendered.tree if self.rendered else None
        if not (self.rendered and tree and tree.local):
            return None
        if manifest.file and manifest.line:
            return written_at(shown(tree, manifest.file), read(tree, manifest.file), manifest, path)
        if manifest.file:
            return self._in_values(self.rendered, path) or self._in_template(tree, manifest.file, path)
        # Kustomize does not say where an object came from. Prefer the file that gives this field its value.
        kind, name = manifest.kind, manifest.name
        written = objects_in(tree, self.rendered.reads, kind)
        # A prefix or a suffix may have been added.
        candidates = [each for each in written if each.name and each.name in name and each.kind == kind]
        giving = [each for each in candidates if dig(each.body, *path) == self.value(path)]
        for each in giving or candidates:
            assert each.file
            found = written_at(shown(tree, each.file), read(tree, each.file), each, path)
            return found if giving else Place(found.file, found.line)
        return None

    def _in_values(self, rendered: Rendered, path: FieldPath) -> Place | None:
        """The one line of the value files that spells this field's value."""
        if not isinstance(value := self.value(path), str) or path[-1:] == ("name",):
            return None
        for file in reversed(rendered.value_files):
            if lines := _lines_by_text(read(file.tree, file.path)).get(value):
                return Place(shown(file.tree, file.path), lines[0]) if len(lines) == 1 and file.tree.local else None
        return None

    def _in_template(self, tree: Tree, file: str, path: FieldPath) -> Place | None:
        if not (text := read(tree, file).decode(errors="replace")):
            return None
        lines = [line.strip().removeprefix("- ") for line in LINE_BREAK.split(text)]
        kind = f"kind: {self.manifest.kind}"
        at = lines.index(kind) if lines.count(kind) == 1 else 0
        if lines.count(kind) == 1:
            for step in path:
                at = next((n for n in range(at, len(lines)) if lines[n].startswith(f"{step}:")), at)
        return Place(shown(tree, file), at + 1)


def shown(tree: Tree, path: str) -> str:
    """How reports name a file of the user's; for any other tree, its path there."""
    if not tree.local:
        return path
    try:
        return os.path.relpath(tree.local / path).replace(os.sep, "/")
    except ValueError:  # another drive
        return str(tree.local / path)


def read(tree: Tree, path: str) -> bytes:
    """Empty if it cannot be read, since a place is only a courtesy."""
    try:
        return tree.read(path) if path in tree.entries else b""
    except (Failure, OSError):
        return b""


def parsed(data: bytes) -> dict[int, Document]:
    """A file's documents by their first line."""
    return _parsed(data) if len(data) < 100_000 else _parsed_large(data)


def _parse(data: bytes) -> dict[int, Document]:
    return {each.line: each for each in documents(data) if not each.error}


_parsed = functools.lru_cache(maxsize=64)(_parse)
_parsed_large = functools.lru_cache(maxsize=1)(_parse)


@functools.lru_cache(maxsize=8)
def _lines_by_text(data: bytes) -> dict[str | None, list[int]]:
    """One value file often describes hundreds of Applications."""
    found: dict[str | None, list[int]] = {}
    for document in parsed(data).values():
        for spot in spots(document.text, document.line):
            found.setdefault(spot.text, []).append(spot.line)
    return found


@functools.lru_cache(maxsize=8)
def objects_in(tree: Tree, paths: tuple[str, ...], word: str) -> list[Manifest]:
    """The objects in those of the files that contain the word, longest name first."""
    found = [
        manifest
        for path in paths
        if word.encode() in (data := read(tree, path))
        for document in parsed(data).values()
        if isinstance(document.value, dict)
        for manifest in manifests_in(document, path)
    ]
    return sorted(found, key=lambda each: -len(each.name))


def written_at(file: str, data: bytes, manifest: Manifest, path: FieldPath) -> Place:
    document = parsed(data).get(manifest.line or 0)
    spot = document and locate(document.text, (*manifest.prefix, *path), document.line)
    if not spot:
        return Place(file, manifest.line)
    exact = dig(manifest.body, *path) is not None
    return Place(file, spot.line, spot, document) if exact else Place(file, spot.line)


def quoting(spot: Spot | None) -> Edit | None:
    return Edit(spot.text, f'"{spot.text}"') if spot and spot.text and not spot.style else None


def placed(finding: Finding, place: Place | None, edit: Edit | None = None) -> Finding:
    if not place:
        return finding
    column = place.spot.column if place.spot else None
    return replace(finding, file=place.file, line=place.line, column=column, edit=edit)
