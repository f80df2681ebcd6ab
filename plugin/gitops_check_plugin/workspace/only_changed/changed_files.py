"""The files that a change edits, held against what each source and each entry point may read."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from gitops_check.argocd.application import Application, Source
from gitops_check.check.config_file import FILE_NAME
from gitops_check.check.inputs import Entry, FileEntry, ToolEntry
from gitops_check.facts.edits import changed_paths, paths_read
from gitops_check.facts.files import read, shown
from gitops_check.manifests.shapes import list_at, map_at, text_at, texts_at
from gitops_check.render.helm.other_values import is_other_values
from gitops_check.render.result import Rendered
from gitops_check_plugin.roots.files import KUSTOMIZATIONS
from gitops_check_plugin.roots.names import above, within
from gitops_check_plugin.workspace.checkouts import clean
from gitops_check_plugin.workspace.only_changed.source_files import Contents, SourceFiles, in_text
from gitops_check_plugin.workspace.workspace import Workspace

# The engine looks for these settings in any file of the repository.
_SETTINGS_FOUND_ANYWHERE = re.compile(rb"[Bb]uildOptions|globalProjects|ConfigManagementPlugin|cmp-server|\bcmp:")
# And for the names of projects and clusters, though only to doubt an error.
_NAMES_FOUND_ANYWHERE = re.compile(rb"AppProject|[Pp]rojects\W?:|argocd_(project|cluster)|secret-type")
_MANIFEST = re.compile(r"[^.].*\.(ya?ml|json|jsonnet|libsonnet|tpl)")


class Reach(NamedTuple):
    """What one source may read, and whether the change may alter what it renders."""

    contents: Contents
    is_edited: bool


class ChangedFiles:
    """The difference between the base and the working tree."""

    def __init__(self, workspace: Workspace, base: Workspace) -> None:
        self._workspace, self._trees = workspace, (base.checkout.tree, workspace.checkout.tree)
        self._paths = changed_paths(*self._trees)
        self._files = SourceFiles(workspace.checkout.tree)
        # The changed files and every folder above them.
        self._places = {place for path in self._paths for place in (path, *above(path))}
        # The files and folders that the sources met so far may read.
        self._known: set[str] = set()
        self._reach: dict[object, list[Reach]] = {}
        self.may_name_projects = self._mention(_NAMES_FOUND_ANYWHERE)

    def may_reach_everything(self) -> bool:
        options, config = self._workspace.options, self._workspace.config
        settings = [FILE_NAME, *map(clean, (*config.schemas, *config.plugins))]
        edits_settings = any(within(path, setting) for path in self._paths for setting in settings)
        edits_settings |= posixpath.basename(options.config or "") in map(posixpath.basename, self._paths)
        # One symlink that leads out of the repository fails all of its Applications.
        edits_link = any(not self._paths.isdisjoint(tree.links) for tree in self._trees)
        before, after = ({path: gap.commit for path, gap in tree.gaps.items()} for tree in self._trees)
        # A plugin's own command may read any file.
        return (
            options.run_plugins
            or edits_settings
            or edits_link
            or before != after
            or self._mention(_SETTINGS_FOUND_ANYWHERE)
        )

    def of_sources(self, application: Application) -> list[Reach]:
        # Both sides of the change, and each pass over them, mostly ask about the same sources.
        key = json.dumps([source.raw for source in application.sources]), application.multi_source
        if key not in self._reach:
            self._reach[key] = [self._of_source(source, application) for source in application.sources]
        return self._reach[key]

    def were_read_by(self, rendered: Rendered) -> bool:
        return not self._paths.isdisjoint(paths_read(rendered, self._trees[1].local))

    def edits_entry(self, entry: ToolEntry) -> bool:
        if entry.options or entry.tree is not self._trees[1]:
            return True
        is_chart = set(KUSTOMIZATIONS).isdisjoint(entry.tree.folders.get(entry.path, ()))
        inline = " ".join((*entry.sets, *(repr(data) for data in entry.values if isinstance(data, bytes))))
        named = [file for file in entry.values if isinstance(file, str)]
        return self._reach_of(in_text(inline), entry.path, named, is_chart=is_chart).is_edited

    def has_unknown_manifest(self, entries: Sequence[Entry]) -> bool:
        """Whether a changed file looks like a manifest, and neither an entry point nor a source met so far reads it."""
        names = {entry.name for entry in entries if isinstance(entry, FileEntry)}
        tools = (path for entry in entries if isinstance(entry, ToolEntry) for path in (entry.path, *entry.values))
        known = self._known | self._files.reached_from(path for path in tools if isinstance(path, str)).paths
        manifests = (path for path in self._paths if _MANIFEST.fullmatch(path) and not _is_among(path, known))
        return any(shown(self._trees[1], path) not in names for path in manifests)

    def _mention(self, pattern: re.Pattern[bytes]) -> bool:
        return any(pattern.search(read(tree, path)) for path in self._paths for tree in self._trees)

    def _of_source(self, source: Source, application: Application) -> Reach:
        options = json.dumps({name: value for name, value in source.raw.items() if name != "repoURL"})
        is_published = bool(source.chart) or source.url.startswith("oci://")
        is_ours = not is_published and self._workspace.is_ours(source)
        has_folder = not source.chart and bool(source.path or not application.multi_source)
        own = replace(
            found := in_text(options + source.url * is_published),
            # Another repository, or another revision of this one, may hold Applications that deploy the working tree.
            must_render=found.must_render or (has_folder and not is_ours),
            has_remote_part=is_published or "://" in json.dumps(map_at(source.raw, "kustomize")),
            # The revision differs between the two sides.
            is_unpredictable="ARGOCD_APP_REVISION" in options or "plugin" in source.tools,
        )
        named = list(self._named_paths(source, application, is_ours))
        folder = clean(source.path) if has_folder and is_ours else None
        return self._reach_of(own, folder, named, is_chart=source.tools == ["helm"])

    def _reach_of(self, own: Contents, folder: str | None, named: Sequence[str], *, is_chart: bool) -> Reach:
        given = self._files.reached_from(named)
        contents = own | given | self._files.reached_from([] if folder is None else [folder])
        self._known |= contents.paths
        if contents.is_unpredictable or self._places.isdisjoint(contents.paths):
            return Reach(contents, contents.is_unpredictable)
        edited = [path for path in self._paths if _is_among(path, contents.paths)]
        if is_chart and folder is not None and not (contents.has_remote_part or contents.reads_files):
            # As in the renderer, the values files of a chart's other environments do not count.
            others = (contents.paths - {folder}) | given.paths
            edited = [path for path in edited if not is_other_values(path, folder) or _is_among(path, others)]
        return Reach(contents, bool(edited))

    def _named_paths(self, source: Source, application: Application, is_ours: bool) -> Iterator[str]:
        """The files and folders that a source's spec names, beside its own folder."""
        helm, kustomize = map_at(source.raw, "helm"), map_at(source.raw, "kustomize")
        named = [*texts_at(helm, "valueFiles"), *texts_at(kustomize, "components")]
        named += [text_at(item, "path") for item in (*list_at(helm, "fileParameters"), *list_at(kustomize, "patches"))]
        lenders = {f"${lender.ref}" for lender in application.sources if lender.ref}
        for written in filter(None, named):
            first, _, rest = written.partition("/")
            if first in lenders or is_ours:
                path = rest if first in lenders else posixpath.join(source.path, written)
                yield self._files.nearest_existing(path) if re.search(r"[*?[{$]", path) else path


def _is_among(path: str, places: Iterable[str]) -> bool:
    return not {path, *above(path)}.isdisjoint(places)
