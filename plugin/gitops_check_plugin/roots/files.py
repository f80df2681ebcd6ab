"""The files of the folder that is searched for roots, each read at most once."""

import contextlib
import functools
import posixpath
from collections.abc import Iterable, Iterator
from typing import Any

from gitops_check.base.failure import Failure
from gitops_check.base.text import as_text
from gitops_check.manifests.compose import YamlError
from gitops_check.manifests.documents import decode
from gitops_check.render.memory import load_file
from gitops_check.sources.tree import OutsideTree, Tree
from gitops_check_plugin.roots.documents import content_of
from gitops_check_plugin.roots.names import above, environment, is_set_aside

KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
MANIFESTS = (".yaml", ".yml", ".json")


class Files:
    """A folder of a tree, and where its kustomizations and charts are. Paths are from the tree's root."""

    def __init__(self, tree: Tree, folder: str) -> None:
        self.tree, self._folder = tree, folder
        self.paths = list(tree.files_under(folder))
        places = [posixpath.split(path) for path in self.paths]
        self.overlays = {parent for parent, name in places if name in KUSTOMIZATIONS}
        self.charts = {parent for parent, name in places if name == "Chart.yaml"}
        self.text = functools.cache(self._read)
        self.content = functools.cache(lambda file: content_of(self.text(file)))

    def directly_in(self, folder: str) -> list[str]:
        paths = (posixpath.join(folder, name) for name in self.tree.folders.get(folder, ()))
        return [path for path in paths if path in self.tree.entries]

    def is_set_aside(self, path: str, *, file: bool = False) -> bool:
        """Words in the folder that the user chose do not count."""
        for step in (path, *above(path)):
            parent, name = posixpath.split(step)
            if name == "test" and len(step) > len(self._folder) and not environment(f"{parent}/x"):
                # A folder called test is an environment only among others.
                environments = list(filter(environment, self.tree.folders[parent]))
                if len(environments) == 1:
                    return True
        return is_set_aside(path.removeprefix(self._folder).lstrip("/"), file=file)

    def is_inside_chart(self, path: str) -> bool:
        """Among a chart's own parts. A file beside Chart.yaml is often the Application that deploys it."""
        parts = ("templates", "charts", "ci", "files")
        return any(name in parts and parent in self.charts for parent, name in map(posixpath.split, above(path)))

    def load(self, names: Iterable[str], folder: str) -> Any:
        """The content of the first of those files that the folder has."""
        for file in filter(self.tree.entries.__contains__, self.existing(names, folder)):
            try:
                return load_file(self.tree, file)
            except YamlError:
                # A broken kustomization must stay a root, so that it is reported. Its items show what it builds on.
                lines = map(str.strip, as_text(self.tree.read(file)).splitlines())
                return {"resources": [line[2:].strip() for line in lines if line.startswith("- ")]}
        return None

    def existing(self, names: Iterable[str], folder: str) -> Iterator[str]:
        """The files and folders that those paths lead to from the folder."""
        for name in names:
            # A submodule that is not checked out raises Failure.
            with contextlib.suppress(OutsideTree, Failure):
                if (path := self.tree.resolve(name, folder)) is not None:
                    yield path

    def _read(self, file: str) -> str:
        """Empty if the file cannot concern Argo CD. A symlink's target is looked at under its own name."""
        data = b"" if self.tree.entries[file].link else self.tree.read(file)
        try:
            text = decode(data)
        except YamlError:
            text = as_text(data)
        return text if "argo" in text or "repoURL" in text else ""
