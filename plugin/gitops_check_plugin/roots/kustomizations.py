"""Finds the kustomizations that make Applications, without building any."""

import functools
import posixpath
import re
from collections.abc import Iterator
from typing import Any

from gitops_check.manifests.shapes import list_at, text_at, texts_at
from gitops_check_plugin.roots.candidates import Candidate
from gitops_check_plugin.roots.charts import APPLICATIONS_CHART, template_texts
from gitops_check_plugin.roots.documents import APPLICATION, deployed
from gitops_check_plugin.roots.files import KUSTOMIZATIONS, MANIFESTS, Files
from gitops_check_plugin.roots.names import environment

_REMOTE = re.compile(r":|\?ref=|\.(com|org|io)/")


class Kustomizations:
    """The kustomizations of a folder, and what each takes its objects from."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self.at = functools.cache(lambda folder: files.load(KUSTOMIZATIONS, folder))
        self._built_from = functools.cache(self._follow)

    @functools.cached_property
    def listed(self) -> set[str]:
        """What they name in any field: resources, patches, generators' inputs."""
        return {path for overlay in self._files.overlays for path in self._named_by(overlay)}

    def holds_applications(self, folder: str) -> bool:
        return any(map(self._makes_applications, self._built_from(folder)))

    def candidates(self) -> Iterator[Candidate]:
        """Those that no other builds on."""
        files = self._files
        for folder in sorted(files.overlays - self.listed):
            if text_at(self.at(folder), "kind") == "Component" or files.is_inside_chart(f"{folder}/"):
                continue
            contents = {path: files.content(path) for path in self._built_from(folder) if path in files.tree.entries}
            bases = frozenset(filter(self._makes_applications, self._built_from(folder)))
            has_applications = bool(bases) or self._has_lost_its_applications(folder)
            settings = (manifest for content in contents.values() for manifest in content.settings)
            if has_applications or any(manifest.kind != "Secret" for manifest in settings):
                # Its patches may fill in what a base leaves open, but a folder's own placeholders are final.
                own = (content for path, content in contents.items() if posixpath.dirname(path) == folder)
                set_aside = files.is_set_aside(folder) or any(content.scaffold for content in own)
                yield Candidate("kustomization", folder, (), has_applications, set_aside, bases=bases)

    def _makes_applications(self, path: str) -> bool:
        """For a file of a kustomization, or for a folder whose kustomization may have a chart make them."""
        if path in self._files.tree.entries:
            return self._files.content(path).has_applications
        kustomization = self.at(path)
        home = text_at(kustomization, "helmGlobals", "chartHome") or "charts"
        names = [text_at(chart, "name") for chart in list_at(kustomization, "helmCharts")]
        local = self._files.existing((f"{home}/{name}" for name in names if name), path)
        templates = (text for chart in local for text in template_texts(self._files, chart))
        return any(map(APPLICATIONS_CHART.search, names)) or any(map(APPLICATION.search, templates))

    def _has_lost_its_applications(self, overlay: str) -> bool:
        """It names something that is not there, and it lies beside Applications or among environments' overlays."""
        files, parent = self._files, posixpath.dirname(overlay)
        names = [name for name in _resources(self.at(overlay)) if not _REMOTE.search(name)]
        if len(list(files.existing(names, overlay))) == len(names):
            return False
        if applications := [found for path in files.directly_in(overlay) for found in files.content(path).applications]:
            # An Application that deploys this folder reports the fault itself.
            sources = (source for application in applications for source in deployed(application).sources)
            return all(posixpath.normpath(source.path) != overlay for source in sources)
        siblings = (other for other in files.overlays if posixpath.dirname(other) == parent)
        return bool(environment(overlay) - environment(parent)) and any(map(self.holds_applications, siblings))

    def _follow(self, overlay: str) -> list[str]:
        """The local files and folders that a kustomization takes its objects from, itself included."""
        reached, pending = {overlay}, [overlay]
        for folder in pending:
            paths = set(self._files.existing(_resources(self.at(folder)), folder)) - reached
            reached |= paths
            pending += [path for path in paths if path in self._files.tree.folders]
        return sorted(reached)

    def _named_by(self, overlay: str) -> Iterator[str]:
        pending, names = [self.at(overlay)], _resources(self.at(overlay))
        for value in pending:
            if isinstance(value, dict | list):
                pending += value.values() if isinstance(value, dict) else value
            elif isinstance(value, str) and value.endswith(MANIFESTS):
                names.append(value.rpartition("=")[2])
        return (path for path in self._files.existing(names, overlay) if path != overlay)


def _resources(kustomization: Any) -> list[str]:
    return [name for key in ("resources", "bases", "components") for name in texts_at(kustomization, key)]
