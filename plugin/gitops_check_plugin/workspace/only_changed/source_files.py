"""Says, without rendering it, which files of the repository a source may read. It errs on the side of too many."""

import contextlib
import functools
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from gitops_check.base.failure import Failure
from gitops_check.base.text import as_text
from gitops_check.render.helm.other_values import FILES
from gitops_check.sources.tree import OutsideTree, Tree
from gitops_check_plugin.workspace.checkouts import clean

# A tool leaves its folder only by a path with .. in it, and only these files can give it one.
_NAMES_OTHER_FILES = re.compile(r"(^|/)(Chart\.yaml|requirements\.yaml|kustomization\.ya?ml|Kustomization)$")
_KUSTOMIZE_PLUGIN = re.compile(r"""apiVersion["']?: *["']?(builtin|viaduct\.ai)""")
_UPWARD_PATH = re.compile(r"""[^\s"'=:,\[\]{}]*\.\.[^\s"',\[\]{}]*""")
_REMOTE = re.compile(
    r"""^[^#\n]*(\b(https?|oci|ssh|git|s3|gs)://|git@|\?ref=|\.(com|org|io)/\S+/|: *["']?(@|alias:))""", re.M
)
_LOCATES_CHART = re.compile(r"""(?m)^(?!.*\brepository["']?:).*$""")
# Jsonnet can compute any text, and an override file can change the source itself.
_UNREADABLE = re.compile(r"\.(jsonnet|libsonnet)$|(^|/)\.argocd-source[^/]*$")
_NOT_DEPLOYED = re.compile(r"(^|/)(README\.md[^/]*|values\.schema\.json)$")
# Argo CD's own kinds and settings. Its annotations, which start with argocd.argoproj.io, say nothing.
_ABOUT_ARGOCD = re.compile(r"argoproj\.io(?<!argocd\.argoproj\.io)|secret-type|argocd-[a-z-]*cm\b")
_NAMES_ARGOCD = re.compile(r"[Aa]rgo-?[Cc][Dd](?!\.argoproj)|app-of-app|repoURL|sourceRepos")


@dataclass(frozen=True)
class Contents:
    """What some files and folders lead to."""

    # Files and folders. Not all of them need exist.
    paths: frozenset[str] = frozenset()
    # They may make Applications, projects or settings.
    must_render: bool = False
    # They use a chart or a base from a server, or a packaged chart.
    has_remote_part: bool = False
    # They name Argo CD, so that such a part may well configure it.
    names_argocd: bool = False
    # A chart among them may read any file in its folder, as with .Files.Get.
    reads_files: bool = False
    # What they read cannot be told.
    is_unpredictable: bool = False

    def __or__(self, other: "Contents") -> "Contents":
        if other is _NOTHING:
            return self
        return Contents(
            self.paths | other.paths,
            self.must_render or other.must_render,
            self.has_remote_part or other.has_remote_part,
            self.names_argocd or other.names_argocd,
            self.reads_files or other.reads_files,
            self.is_unpredictable or other.is_unpredictable,
        )


_NOTHING = Contents()


def in_text(text: str) -> Contents:
    """What the words of a file, or of a source's inline values and patches, give away."""
    # Nearly every file has none of these, and a plain search is much quicker than a pattern.
    if not any(
        word in text for word in ("argo", "Argo", "secret-type", "app-of-app", "epoURL", "sourceRepos", "Files")
    ):
        return _NOTHING
    return Contents(
        must_render=bool(_ABOUT_ARGOCD.search(text)),
        names_argocd=bool(_NAMES_ARGOCD.search(text)),
        reads_files=bool(FILES.search(text)),
    )


class SourceFiles:
    """Answers for one tree, and reads each file once."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._of_file = functools.cache(self._read_file)
        self._of_path = functools.cache(self._read_path)
        self._closure = functools.cache(self._follow)

    def reached_from(self, paths: Iterable[str]) -> Contents:
        """`paths` are files and folders, relative to the repository's root."""
        return functools.reduce(Contents.__or__, (self._closure(clean(path)) for path in paths), Contents())

    def _follow(self, start: str) -> Contents:
        found, pending = Contents(frozenset([start])), [start]
        for path in pending:
            more = self._of_path(path)
            pending += more.paths - found.paths
            found |= more
        return found

    def _read_path(self, path: str) -> Contents:
        try:
            real = self._tree.resolve(path)
        except (OutsideTree, Failure):
            return Contents(is_unpredictable=True)
        if real is not None and real != path:
            return Contents(frozenset([real]))
        files = [path] if path in self._tree.entries else self._tree.files_under(path)
        unknown = Contents(is_unpredictable=bool(self._tree.gap_under(path)))
        return functools.reduce(Contents.__or__, map(self._of_file, files), unknown)

    def _read_file(self, file: str) -> Contents:
        if self._tree.entries[file].link:
            return Contents(frozenset([clean(posixpath.join(posixpath.dirname(file), self._tree.links[file]))]))
        if file.endswith(".tgz"):
            return Contents(has_remote_part=True) | in_text(file)
        if _NOT_DEPLOYED.search(file):
            return _NOTHING
        text = None
        with contextlib.suppress(Failure):
            text = as_text(self._tree.read(file))
        if text is None or _UNREADABLE.search(file):
            return Contents(is_unpredictable=True)
        found = in_text(text)
        if _NAMES_OTHER_FILES.search(file) or _KUSTOMIZE_PLUGIN.search(text):
            locations = _LOCATES_CHART.sub("", text) if file.endswith("Chart.yaml") else text
            found |= Contents(frozenset(self._upward(file, text)), has_remote_part=bool(_REMOTE.search(locations)))
        return found

    def _upward(self, file: str, text: str) -> Iterator[str]:
        if not _NAMES_OTHER_FILES.search(file):
            # A plugin's paths start at whichever kustomization uses it.
            yield from [""] if _UPWARD_PATH.search(text) else []
            return
        for written in _UPWARD_PATH.findall(text):
            if ".." in written.split("/"):
                yield self.nearest_existing(posixpath.join(posixpath.dirname(file), written.lstrip("/")))

    def nearest_existing(self, path: str) -> str:
        """It covers whatever a pattern, a variable or a name that was cut at a space may stand for."""
        path = clean(path)
        while path and path not in self._tree.entries and path not in self._tree.folders:
            path = posixpath.dirname(path)
        return path
