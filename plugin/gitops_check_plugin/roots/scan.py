"""Lists, without rendering anything, the files, kustomizations and charts that could be entry points."""

import contextlib
import functools
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from gitops_check.base.text import as_text
from gitops_check.manifests.compose import YamlError
from gitops_check.manifests.documents import decode, load
from gitops_check.manifests.shapes import list_at, text_at, texts_at
from gitops_check.render.result import Rendered
from gitops_check.sources.tree import OutsideTree, Tree
from gitops_check_plugin.roots.documents import APPLICATION, SETTINGS, Content, content_of, deployed
from gitops_check_plugin.roots.names import above, environment, set_aside, words

KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
MANIFESTS = (".yaml", ".yml", ".json")
# Published charts that make Applications from their values.
_APPLICATIONS_CHART = re.compile(r"argo-?cd-app(s|lications?)?$|app-of-app")
_SHARED_VALUES = {"common", "global", "globals", "shared"}
# Beside a values.yaml that is the base already, these name environments.
_BASE_VALUES = {"base", "default", "defaults"}
_OTHER_VALUES = {"example", "examples", "sample", "template", "secret", "secrets", "ci", "tests", "enc", "sops"}


@dataclass(frozen=True)
class Candidate:
    kind: Literal["file", "kustomization", "chart"]
    path: str
    values: tuple[str, ...] = ()
    # False when it holds only projects, clusters or settings.
    has_applications: bool = True
    # Its path or its placeholders say that it is not deployed.
    aside: bool = False
    # A chart that no values file is meant for.
    on_defaults: bool = False
    # A file beside a kustomization of Applications that does not list it.
    unlisted: bool = False
    content: Content = field(default=Content(), compare=False)
    # The files of Applications that a kustomization builds on.
    bases: frozenset[str] = field(default=frozenset(), compare=False)

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.path) if self.kind == "file" else self.path


class Scanner:
    def __init__(self, tree: Tree, folder: str) -> None:
        self._tree, self._folder = tree, folder
        self.files = list(tree.files_under(folder))
        self.overlays = {posixpath.dirname(each) for each in self.files if posixpath.basename(each) in KUSTOMIZATIONS}
        self.charts = {posixpath.dirname(each) for each in self.files if posixpath.basename(each) == "Chart.yaml"}
        self._text = functools.cache(self._read)
        self._content = functools.cache(lambda file: content_of(self._text(file)))
        self._kustomization = functools.cache(self._load_kustomization)
        self._built_from = functools.cache(self._follow)
        self.holds_applications = functools.cache(self._holds_applications)

    @functools.cached_property
    def listed(self) -> set[str]:
        """What kustomizations name in any field: resources, patches, generators' inputs."""
        return {path for overlay in self.overlays for path in self._mentions(overlay)}

    def tools(self) -> list[Candidate]:
        found = [each for chart in sorted(self.charts - self.overlays) for each in self._chart(chart)]
        return found + [each for overlay in sorted(self.overlays - self.listed) for each in self._overlay(overlay)]

    def plain_files(self) -> list[Candidate]:
        files = (each for each in self.files if each.endswith(MANIFESTS) and each not in self.listed)
        return [found for file in files if not self._in_chart(file) for found in self._file(file)]

    def read_by(self, rendered: Rendered) -> Iterator[str]:
        """The files of this tree that it took objects from. A chart reads all of its folder, but deploys little."""
        ours = rendered.tree and rendered.tree.local == self._tree.local
        return self._resolved(rendered.reads if ours and rendered.tool != "helm" else (), "")

    def _holds_applications(self, folder: str) -> bool:
        """Whether a source with that path may render Applications."""
        if self._kustomization(folder):
            return any(self._yields_applications(path) for path in self._built_from(folder))
        files = (each for each in self._tree.files_under(folder) if each.endswith((*MANIFESTS, ".tpl")))
        return self._wraps_argocd_apps(folder) or any(APPLICATION.search(self._text(file)) for file in files)

    def _yields_applications(self, path: str) -> bool:
        """A file of a kustomization, or a folder whose kustomization has a chart make them."""
        if path in self._tree.entries:
            return self._content(path).has_applications
        kustomization = self._kustomization(path)
        home = text_at(kustomization, "helmGlobals", "chartHome") or "charts"
        names = [text_at(each, "name") for each in list_at(kustomization, "helmCharts")]
        local = self._resolved((f"{home}/{name}" for name in names if name), path)
        templates = (file for chart in local for file in self._templates(chart))
        return any(map(_APPLICATIONS_CHART.search, names)) or any(
            APPLICATION.search(self._text(each)) for each in templates
        )

    def _has_lost_its_applications(self, overlay: str) -> bool:
        """It names something that is not there, beside Applications or in the place of an environment's overlay."""
        names = [
            name
            for name in _resources(self._kustomization(overlay))
            if not re.search(r":|\?ref=|\.(com|org|io)/", name)
        ]
        if len(list(self._resolved(names, overlay))) == len(names):
            return False
        own = [self._content(each) for each in self.files if posixpath.dirname(each) == overlay]
        if applications := [each for content in own for each in content.applications]:
            # An Application that deploys this folder reports the fault itself.
            return all(
                posixpath.normpath(source.path) != overlay for each in applications for source in deployed(each).sources
            )
        siblings = (each for each in self.overlays if posixpath.dirname(each) == posixpath.dirname(overlay))
        return bool(environment(overlay) - environment(posixpath.dirname(overlay))) and any(
            map(self.holds_applications, siblings)
        )

    def _file(self, file: str) -> Iterator[Candidate]:
        content, folder = self._content(file), posixpath.dirname(file)
        if content.scaffold or posixpath.basename(file) in KUSTOMIZATIONS:
            return
        if content.fragment and (self.overlays.intersection(above(file)) or {"patch", "patches"} & set(words(file))):
            return
        if content.has_applications or content.settings:
            aside, unlisted = self._aside(file, file=True), folder in self.overlays and self.holds_applications(folder)
            yield Candidate("file", file, (), content.has_applications, aside, unlisted=unlisted, content=content)

    def _overlay(self, folder: str) -> Iterator[Candidate]:
        if text_at(self._kustomization(folder), "kind") == "Component" or self._in_chart(f"{folder}/"):
            return
        contents = {path: self._content(path) for path in self._built_from(folder) if path in self._tree.entries}
        bases = frozenset(filter(self._yields_applications, self._built_from(folder)))
        has_applications = bool(bases) or self._has_lost_its_applications(folder)
        if has_applications or any(each.kind != "Secret" for content in contents.values() for each in content.settings):
            # Its patches may fill in what a base leaves open, but a folder's own placeholders are final.
            unfinished = any(each.scaffold for file, each in contents.items() if posixpath.dirname(file) == folder)
            yield Candidate(
                "kustomization", folder, (), has_applications, self._aside(folder) or unfinished, bases=bases
            )

    def _chart(self, chart: str) -> Iterator[Candidate]:
        if self._in_chart(chart):
            return
        texts = [self._text(file) for file in self._templates(chart)]
        if not any(map(APPLICATION.search, texts)) and not self._wraps_argocd_apps(chart):
            if any(map(SETTINGS.search, texts)):
                yield Candidate("chart", chart, (), False, self._aside(chart), on_defaults=True)
            return
        named = {
            file: _own_words(file, chart) for file in self._tree.files_under(chart) if self._is_values(file, chart)
        }
        layers = _SHARED_VALUES if self._load(["values.yaml"], chart) else _SHARED_VALUES | _BASE_VALUES
        shared = tuple(file for file, own in named.items() if own <= layers)
        variants = [file for file, own in named.items() if file not in shared and not own & _OTHER_VALUES]
        for file in variants:
            yield Candidate("chart", chart, (*shared, file), aside=self._aside(chart))
        if not variants:
            yield Candidate("chart", chart, shared, aside=self._aside(chart), on_defaults=True)

    def _aside(self, path: str, *, file: bool = False) -> bool:
        """Words in the folder that the user chose do not count."""
        inner = [each for each in (path, *above(path)) if len(each) > len(self._folder)]
        # A folder called test is an environment only among others.
        tests = (posixpath.dirname(each) for each in inner if posixpath.basename(each) == "test")
        if any(
            len(list(filter(environment, self._tree.folders[each]))) == 1 and not environment(f"{each}/x")
            for each in tests
        ):
            return True
        return set_aside(path.removeprefix(self._folder).lstrip("/"), file=file)

    def _in_chart(self, path: str) -> bool:
        """Among a chart's own parts. A file beside Chart.yaml is often the Application that deploys it."""
        parts = ("templates", "charts", "ci", "files")
        return any(posixpath.basename(each) in parts and posixpath.dirname(each) in self.charts for each in above(path))

    def _is_values(self, file: str, chart: str) -> bool:
        inside = file.removeprefix(chart).lstrip("/")
        if not file.endswith((".yaml", ".yml")) or inside in ("values.yaml", "values.yml") or self._in_chart(file):
            return False
        # A chart at the repository's root has everything below it, other charts' values too.
        own = next(each for each in above(file) if each in self.charts) == chart
        if "/" not in inside or inside.startswith("values/"):
            return own and "values" in words(inside)
        return own and "values" in words(inside) and bool(environment(inside))

    def _templates(self, chart: str) -> list[str]:
        return [file for file in self._tree.files_under(chart) if "/templates/" in "/" + file.removeprefix(chart)]

    def _wraps_argocd_apps(self, chart: str) -> bool:
        dependencies = list_at(self._load(["Chart.yaml"], chart), "dependencies")
        return any(_APPLICATIONS_CHART.search(text_at(each, "name")) for each in dependencies)

    def _follow(self, overlay: str) -> list[str]:
        """The local files and folders that a kustomization takes its objects from, itself included."""
        reached, pending = {overlay}, [overlay]
        for here in pending:
            paths = set(self._resolved(_resources(self._kustomization(here)), here)) - reached
            reached |= paths
            pending += [path for path in paths if path in self._tree.folders]
        return sorted(reached)

    def _mentions(self, overlay: str) -> Iterator[str]:
        pending, names = [self._kustomization(overlay)], []
        for value in pending:
            if isinstance(value, dict | list):
                pending += value.values() if isinstance(value, dict) else value
            elif isinstance(value, str) and value.endswith(MANIFESTS):
                names.append(value.rpartition("=")[2])
        names += _resources(pending[0])
        return (path for path in self._resolved(names, overlay) if path != overlay)

    def _read(self, file: str) -> str:
        """Nothing, if the file cannot concern Argo CD. A symlink's target is looked at under its own name."""
        data = b"" if self._tree.entries[file].link else self._tree.read(file)
        try:
            text = decode(data)
        except YamlError:
            text = as_text(data)
        return text if "argo" in text or "repoURL" in text else ""

    def _load_kustomization(self, folder: str) -> Any:
        return self._load(KUSTOMIZATIONS, folder)

    def _load(self, names: Iterable[str], folder: str) -> Any:
        for file in filter(self._tree.entries.__contains__, self._resolved(names, folder)):
            data = self._tree.read(file)
            try:
                return load(data)
            except YamlError:
                # It must stay a root, so that its fault is reported. Its list items show what it builds on.
                lines = map(str.strip, as_text(data).splitlines())
                return {"resources": [line[2:].strip() for line in lines if line.startswith("- ")]}
        return None

    def _resolved(self, names: Iterable[str], folder: str) -> Iterator[str]:
        for name in names:
            with contextlib.suppress(OutsideTree):
                if (path := self._tree.resolve(name, folder)) is not None:
                    yield path


def _resources(kustomization: Any) -> list[str]:
    return [name for key in ("resources", "bases", "components") for name in texts_at(kustomization, key)]


def _own_words(file: str, chart: str) -> set[str]:
    return set(words(file.removeprefix(chart))) - {"values", "yaml", "yml"}
