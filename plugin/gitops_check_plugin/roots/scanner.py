"""Lists, without rendering anything, what could be an entry point."""

import functools
import posixpath
from collections.abc import Iterator

from gitops_check.render.result import Rendered
from gitops_check.sources.tree import Tree
from gitops_check_plugin.roots.candidates import Candidate
from gitops_check_plugin.roots.charts import chart_candidates, depends_on_applications_chart
from gitops_check_plugin.roots.documents import APPLICATION
from gitops_check_plugin.roots.files import KUSTOMIZATIONS, MANIFESTS, Files
from gitops_check_plugin.roots.jsonnet import JsonnetPrograms
from gitops_check_plugin.roots.kustomizations import Kustomizations
from gitops_check_plugin.roots.names import above, words


class Scanner:
    """Finds the candidates of every kind in one folder."""

    def __init__(self, tree: Tree, folder: str, branch: str) -> None:
        self.files = Files(tree, folder)
        self.kustomizations = Kustomizations(self.files)
        self.jsonnet = JsonnetPrograms(self.files, branch)
        self.holds_applications = functools.cache(self._holds_applications)

    def tools(self) -> list[Candidate]:
        """The charts and the kustomizations."""
        charts = sorted(self.files.charts - self.files.overlays)
        found = [candidate for chart in charts for candidate in chart_candidates(self.files, chart)]
        return [*found, *self.kustomizations.candidates()]

    def plain_files(self) -> list[Candidate]:
        paths = (path for path in self.files.paths if path.endswith(MANIFESTS))
        loose = (path for path in paths if path not in self.kustomizations.listed)
        return [found for path in loose if not self.files.is_inside_chart(path) for found in self._file(path)]

    def read_by(self, rendered: Rendered) -> Iterator[str]:
        """The files of this tree that it took objects from. A chart reads all of its folder, but deploys little."""
        ours = rendered.tree and rendered.tree.local == self.files.tree.local
        return self.files.existing(rendered.reads if ours and rendered.tool != "helm" else (), "")

    def _holds_applications(self, folder: str) -> bool:
        """Whether a source with that path may render Applications."""
        if self.kustomizations.at(folder):
            return self.kustomizations.holds_applications(folder)
        paths = list(self.files.tree.files_under(folder))
        texts = (self.files.text(path) for path in paths if path.endswith((*MANIFESTS, ".tpl")))
        return (
            depends_on_applications_chart(self.files, folder)
            or any(map(APPLICATION.search, texts))
            or any(map(self.jsonnet.makes_applications, paths))
        )

    def _file(self, path: str) -> Iterator[Candidate]:
        content, overlays = self.files.content(path), self.files.overlays
        folder, name = posixpath.split(path)
        if content.scaffold or name in KUSTOMIZATIONS:
            return
        if content.fragment and (overlays.intersection(above(path)) or {"patch", "patches"} & set(words(path))):
            return
        if content.has_applications or content.settings:
            set_aside = self.files.is_set_aside(path, file=True)
            unlisted = folder in overlays and self.holds_applications(folder)
            yield Candidate("file", path, (), content.has_applications, set_aside, unlisted=unlisted, content=content)
