"""For --only-changed: chooses the Applications that need not be rendered.

One is skipped if the change edits none of its files, and if it cannot declare Applications, projects or settings.
The engine's comparison then names the skipped ones that matter after all, and those are added until none is left.
"""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from gitops_check.argocd.application import Application, Source
from gitops_check.check.config_file import FILE_NAME
from gitops_check.check.inputs import Entry, FileEntry, ToolEntry
from gitops_check.facts.edits import changed_paths
from gitops_check.facts.files import read, shown
from gitops_check.manifests.shapes import list_at, map_at, text_at, texts_at
from gitops_check.render.helm.other_values import is_other_values
from gitops_check_plugin.roots.names import above
from gitops_check_plugin.workspace.source_files import Contents, SourceFiles, clean, in_text
from gitops_check_plugin.workspace.workspace import Workspace

# The engine looks for these settings in any file of the repository.
_FOUND_ANYWHERE = re.compile(rb"[Bb]uildOptions|globalProjects")
_MANIFEST = re.compile(r"[^.].*\.(ya?ml|json|jsonnet|libsonnet|tpl)")


class Selection:
    """What is rendered in each root. It is the same on both sides of the change, and it only grows."""

    def __init__(self, workspace: Workspace, changed: frozenset[str]) -> None:
        self._workspace, self._changed = workspace, changed
        self._files = SourceFiles(workspace.checkout.tree)
        # The changed files and every folder above them.
        self._changed_places = {place for path in changed for place in (path, *above(path), "")}
        # By entry point: the ids of the Applications that are rendered whatever their files.
        self._wanted: dict[object, frozenset[str]] = {}
        # The files and folders that the Applications met so far may read.
        self._known_paths: set[str] = set()
        self._skips_remote_parts = True
        self._reach: dict[object, list[tuple[Contents, bool]]] = {}

    @classmethod
    def of(cls, workspace: Workspace, base: Workspace) -> "Selection | None":
        """None if the change may reach every Application."""
        before, after, config = base.checkout.tree, workspace.checkout.tree, workspace.config
        changed = changed_paths(before, after)
        named = workspace.options.config
        settings = {FILE_NAME, *map(posixpath.normpath, (*config.schemas, *config.plugins))}
        for path in changed:
            is_link = any(path in tree.entries and tree.entries[path].link for tree in (before, after))
            is_setting = settings.intersection((path, *above(path))) or (
                named and path.endswith(posixpath.basename(named))
            )
            # One symlink that leads out of the repository fails all of its Applications.
            if is_link or is_setting or any(_FOUND_ANYWHERE.search(read(tree, path)) for tree in (before, after)):
                return None
        same_submodules = {path: gap.commit for path, gap in before.gaps.items()} == {
            path: gap.commit for path, gap in after.gaps.items()
        }
        return cls(workspace, changed) if same_submodules and not workspace.options.run_plugins else None

    def skips_in(self, entries: Sequence[Entry]) -> "_Skips":
        wanted = frozenset[str]().union(*(self._wanted.get(_identity(entry), ()) for entry in entries))
        return _Skips(self, wanted, self._skips_remote_parts)

    def add(self, entries: Sequence[Entry], ids: Iterable[str]) -> bool:
        """Whether that adds anything. It goes by entry point, since what is rendered can regroup the roots."""
        earlier = dict(self._wanted)
        for entry in entries:
            self._wanted[_identity(entry)] = self._wanted.get(_identity(entry), frozenset()).union(ids)
        return self._wanted != earlier

    def add_for_unknown_files(self, entries: Iterable[Entry]) -> bool:
        """A changed manifest that nothing known reads may belong to an Application that a remote chart declares."""
        entries = list(entries)
        tree, names = self._workspace.checkout.tree, {entry.name for entry in entries if isinstance(entry, FileEntry)}
        tools = (path for entry in entries if isinstance(entry, ToolEntry) for path in (entry.path, *entry.values))
        known = self._known_paths | self._files.reached_from(path for path in tools if isinstance(path, str)).paths
        unknown = any(
            _MANIFEST.fullmatch(path) and shown(tree, path) not in names and known.isdisjoint((path, *above(path), ""))
            for path in self._changed
        )
        added, self._skips_remote_parts = unknown and self._skips_remote_parts, self._skips_remote_parts and not unknown
        return added

    def is_out_of_reach(self, application: Application, *, trusts_remote_parts: bool) -> bool:
        # Both sides of the change, and each pass over them, mostly ask about the same sources.
        key = json.dumps([source.raw for source in application.sources]), application.multi_source
        if key not in self._reach:
            self._reach[key] = [self._of_source(source, application) for source in application.sources]
        if any(is_edited or contents.must_render for contents, is_edited in self._reach[key]):
            return False
        namespace = application.destination_namespace
        is_beside_argocd = namespace in ("", application.namespace) or "argo" in namespace or "gitops" in namespace
        remote = [contents for contents, _ in self._reach[key] if contents.has_remote_part]
        may_configure_argocd = is_beside_argocd or any(contents.names_argocd for contents in remote)
        return not remote or (trusts_remote_parts and not may_configure_argocd)

    def _of_source(self, source: Source, application: Application) -> tuple[Contents, bool]:
        """What it may read, and whether the change edits any of that."""
        options = json.dumps({name: value for name, value in source.raw.items() if name != "repoURL"})
        # Another repository, or another revision of this one, may hold Applications that deploy the working tree.
        is_elsewhere = bool(source.path) and not source.chart and not self._workspace.is_ours(source)
        # The revision differs between the two sides.
        if is_elsewhere or "ARGOCD_APP_REVISION" in options or "plugin" in source.tools:
            return Contents(must_render=True), False
        is_published = bool(source.chart) or source.url.startswith("oci://")
        named = list(self._named_paths(source, application, is_published))
        has_folder = not is_published and (source.path or not application.multi_source)
        contents = in_text(options + source.url * is_published) | self._files.reached_from(
            named + [source.path] * bool(has_folder)
        )
        contents |= Contents(has_remote_part=is_published or "://" in json.dumps(map_at(source.raw, "kustomize")))
        self._known_paths |= contents.paths
        if self._changed_places.isdisjoint(contents.paths):
            return contents, False
        edited = {path for path in self._changed if not contents.paths.isdisjoint((path, *above(path)))}
        if source.tools == ["helm"] and not (contents.has_remote_part or contents.reads_files):
            # As in the renderer, the values files of a chart's other environments do not count.
            given, chart = self._files.reached_from(named).paths, clean(source.path)
            edited = {
                path
                for path in edited
                if not is_other_values(path, chart) or not given.isdisjoint((path, *above(path)))
            }
        return contents, bool(edited)

    def _named_paths(self, source: Source, application: Application, is_published: bool) -> Iterator[str]:
        """The files and folders that a source's spec names, beside its own folder."""
        helm, kustomize = map_at(source.raw, "helm"), map_at(source.raw, "kustomize")
        named = [*texts_at(helm, "valueFiles"), *texts_at(kustomize, "components")]
        named += [text_at(item, "path") for item in (*list_at(helm, "fileParameters"), *list_at(kustomize, "patches"))]
        lenders = {f"${lender.ref}" for lender in application.sources if lender.ref}
        for written in filter(None, named):
            first, _, rest = written.partition("/")
            if first in lenders or not is_published:
                path = rest if first in lenders else posixpath.join(source.path, written)
                yield self._files.nearest_existing(path) if re.search(r"[*?[{$]", path) else path


@dataclass(frozen=True)
class _Skips:
    """The selection for one root at one moment. While it stays equal, the root's result can be reused."""

    selection: Selection
    wanted: frozenset[str]
    trusts_remote_parts: bool

    def __call__(self, application: Application) -> bool:
        out_of_reach = self.selection.is_out_of_reach(application, trusts_remote_parts=self.trusts_remote_parts)
        return out_of_reach and application.id not in self.wanted


def _identity(entry: Entry) -> object:
    """The same on both sides of the change."""
    if isinstance(entry, FileEntry):
        return entry.name
    if isinstance(entry, ToolEntry):
        return entry.path, tuple(file for file in entry.values if isinstance(file, str))
    return text_at(entry.body, "metadata", "name")
