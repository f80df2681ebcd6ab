"""Traces a wrong value in rendered output back to the line that produced it."""

import json
import posixpath
import re
from dataclasses import dataclass, replace
from typing import Any

from gitops_check.base.failure import FieldPath
from gitops_check.base.findings import Finding
from gitops_check.base.text import as_text
from gitops_check.check.locate.chart_values import at_chart_value
from gitops_check.check.locate.places import Place, written_at
from gitops_check.check.locate.pointing import at_value
from gitops_check.facts.chart_values import ChartValue, chart_values
from gitops_check.facts.declaration import Origin
from gitops_check.facts.files import parsed, read, shown
from gitops_check.manifests.lines import LINE_BREAK
from gitops_check.manifests.manifest import Manifest
from gitops_check.manifests.positions import Spot, spots
from gitops_check.manifests.scalars import resolve
from gitops_check.manifests.shapes import dig, text_at
from gitops_check.render.result import Rendered
from gitops_check.rules.fault import WrongValue
from gitops_check.sources.tree import Tree

_MAP_NAME = re.compile(r"label|annotation|selector|pairs", re.IGNORECASE)


@dataclass(frozen=True)
class _Bad:
    finding: Finding
    path: FieldPath
    wrong: WrongValue

    @property
    def value(self) -> Any:
        return self.wrong.value

    @property
    def text(self) -> str | None:
        return json.dumps(self.value) if isinstance(self.value, int | float) else None


def trace(
    finding: Finding,
    wrong: WrongValue | None,
    path: FieldPath,
    manifest: Manifest,
    rendered: Rendered,
    application: Origin,
) -> Finding:
    """The finding is left with no file where the trace is not certain."""
    tree = rendered.tree
    if tree and manifest.file and manifest.line:
        place = written_at(shown(tree, manifest.file), read(tree, manifest.file), manifest, path)
        return at_value(finding, replace(place, local=bool(tree.local)), wrong)
    if tree and wrong and not isinstance(wrong.value, dict | list):
        bad = _Bad(finding, path, wrong)
        if rendered.tool == "helm":
            return _helm(bad, manifest, rendered, tree, application)
        if rendered.tool == "kustomize":
            return _kustomize(bad, manifest, rendered, tree)
    return finding


def _equal(one: Any, other: Any) -> bool:
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _helm(bad: _Bad, manifest: Manifest, rendered: Rendered, tree: Tree, application: Origin) -> Finding:
    key = str(bad.path[-1])
    values = list(chart_values(rendered))
    same = [each for each in values if _equal(each.value, bad.value) and each.path[-1:] == (key,)]
    in_maps = [each for each in same if len(each.path) > 1 and _MAP_NAME.search(str(each.path[-2]))]
    lines = _template_lines(tree, manifest, rendered, key)
    if not in_maps:
        constant = [each for each in lines if each.spot and _equal(resolve(each.spot.text or ""), bad.value)]
        if len(constant) == 1:
            return at_value(bad.finding, replace(constant[0], local=bool(tree.local)), bad.wrong)
    # Where a template prints a bare value, quotes in the values are lost on the way.
    bare = [each for each in lines if each.spot and re.fullmatch(r"\{\{(?!.*(quote|Json)).*\}\}", each.spot.text or "")]
    if bare and bad.text:
        return _unquoted(bad, bare[0], tree) if len({each.file for each in bare}) == 1 else bad.finding
    if chosen := _likeliest(in_maps or same, bad):
        return at_chart_value(bad.finding, chosen, bad.wrong, application)
    if bad.text and any(each.path[-1:] == (key,) and each.value == bad.text for each in values):
        return replace(
            bad.finding, hint="it is quoted in the values, but the template drops the quotes: add | quote there"
        )
    return bad.finding


def _template_lines(tree: Tree, manifest: Manifest, rendered: Rendered, key: str) -> list[Place]:
    """The lines that write this key, in the object's template or else in its chart's helpers."""
    folder = (manifest.file or "").rpartition("templates/")[0] + "templates/"
    helpers = [each for each in rendered.reads if each.startswith(folder) and posixpath.basename(each)[0] == "_"]
    pattern = re.compile(rf"""(^\s*|[{{,]\s*)["']?{re.escape(key)}["']?: +(\{{\{{.*\}}\}}|[^\s,}}#]+)""")
    for files in ([manifest.file or ""], helpers):
        found = [
            Place(shown(tree, file), number, Spot((key,), number, match.start(2) + 1, match[2]))
            for file in files
            for number, line in enumerate(LINE_BREAK.split(as_text(read(tree, file))), 1)
            if (match := pattern.search(line))
        ]
        if found:
            return found
    return []


def _unquoted(bad: _Bad, place: Place, tree: Tree) -> Finding:
    assert place.spot and place.spot.text
    quoted = re.sub(r"\s*(-?\}\})$", r" | quote \1", place.spot.text)
    written = quoted if quoted.count("{{") == 1 else f'"{place.spot.text}"'
    hint = f"the template prints it with no quotes: write {bad.path[-1]}: {written}"
    return at_value(replace(bad.finding, hint=hint), replace(place, local=bool(tree.local)), None)


def _likeliest(candidates: list[ChartValue], bad: _Bad) -> ChartValue | None:
    """The only one, or the only one under a key of the right sort, such as podLabels for a pod's label."""
    wanted = "annotation" if bad.path[-2] == "annotations" else "label" if bad.path[-2] == "labels" else "selector"
    if len(candidates) > 1:
        candidates = [each for each in candidates if wanted in str(each.path[-2:-1]).lower()]
    if len(candidates) > 1:
        candidates = [each for each in candidates if ("pod" in str(each.path[-2]).lower()) == ("template" in bad.path)]
    return candidates[0] if len(candidates) == 1 else None


def _kustomize(bad: _Bad, manifest: Manifest, rendered: Rendered, tree: Tree) -> Finding:
    key = str(bad.path[-1])
    found: list[tuple[int, Place]] = []
    for file in rendered.reads:
        for document in parsed(data).values() if key.encode() in (data := read(tree, file)) else ():
            for spot in spots(document.text, document.line):
                if spot.text is None or spot.path[-1:] != (key,) or not _MAP_NAME.search(str(spot.path[-2:-1])):
                    continue
                if not _equal(spot.text if spot.style else resolve(spot.text), bad.value):
                    continue
                holder = dig(document.value, *spot.path[:2]) if spot.path[0] == "items" else document.value
                name = text_at(holder, "metadata", "name")
                if not name or text_at(holder, "kind") in ("Kustomization", "Component"):
                    found.append((0, Place(shown(tree, file), spot.line, spot)))
                elif text_at(holder, "kind") == manifest.kind and name in manifest.name:
                    rank = len(name) + (1000 if spot.path[-len(bad.path) :] == bad.path else 0)
                    found.append((rank, Place(shown(tree, file), spot.line, spot)))
    best = [place for rank, place in found if rank == max(each for each, _ in found)]
    return at_value(bad.finding, replace(best[0], local=bool(tree.local)), bad.wrong) if len(best) == 1 else bad.finding
