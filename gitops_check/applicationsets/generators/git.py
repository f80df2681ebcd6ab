"""The Git generator, for directories and for files."""

import dataclasses
import posixpath
import re
from collections.abc import Callable
from typing import Any

from gitops_check.applicationsets.failures import failed, unverified
from gitops_check.applicationsets.generators.file_patterns import matching_files
from gitops_check.applicationsets.generators.parameters import flatten
from gitops_check.applicationsets.gotemplate.strings import normalize
from gitops_check.applicationsets.gotemplate.values import Slice, from_json
from gitops_check.applicationsets.templater import Row
from gitops_check.argocd.globs import path_match
from gitops_check.argocd.settings import Settings
from gitops_check.base.failure import Failure, FieldPath
from gitops_check.manifests.compose import YamlError
from gitops_check.manifests.documents import load
from gitops_check.manifests.shapes import Json
from gitops_check.sources.tree import OutsideTree, Tree


def git_tree(git: Callable[[str, str], Tree], generator: Json, field: FieldPath) -> Tree:
    if not generator.get("directories") and not generator.get("files"):
        raise Failure("spec-invalid", "a git generator needs directories or files", field=field)
    try:
        return git(generator["repoURL"], generator["revision"])
    except Failure as failure:
        at_revision = failure.rule == "revision-missing" or "targetRevision" in failure.field
        raise dataclasses.replace(failure, field=(*field, "revision" if at_revision else "repoURL")) from None


def git_rows(tree: Tree, generator: Json, field: FieldPath, settings: Settings, *, go: bool) -> list[Row]:
    prefix = generator.get("pathParamPrefix", "")
    if generator.get("directories"):
        folders = _folders(tree, generator["directories"], settings)
        return [Row(_path_parameters(each, None, prefix, go), f"the folder {each}") for each in folders]
    rows = []
    for path, place in _files(tree, generator["files"], (*field, "files"), settings):
        for content in _objects(tree, path, place):
            paths = _path_parameters(posixpath.dirname(path) or ".", posixpath.basename(path), prefix, go)
            rows.append(Row({**(content if go else flatten(content)), **paths}, path))
    return rows


def _folders(tree: Tree, patterns: list[Json], settings: Settings) -> list[str]:
    hidden_too = settings.flag("reposerver.include.hidden.directories", False)
    included: set[str] = set()
    excluded: set[str] = set()
    for each in patterns:
        # A matrix asks once per row, so most folders of a large repository must be ruled out cheaply.
        pattern, start = each["path"], re.split(r"[*?\[\\]", each["path"])[0]
        depth = None if "[" in pattern else pattern.count("/")
        near = (path for path in tree.folders if path.startswith(start) and depth in (None, path.count("/")))
        (excluded if each.get("exclude") else included).update(path for path in near if path_match(pattern, path))
    folders = (path for path in included - excluded if path and (hidden_too or "/." not in f"/{path}"))
    return sorted(folders, key=lambda folder: folder.split("/"))


def _files(tree: Tree, patterns: list[Json], field: FieldPath, settings: Settings) -> list[tuple[str, FieldPath]]:
    """Each file, with the place of a pattern that names it."""
    new_globbing = settings.flag("applicationsetcontroller.enable.new.git.file.globbing", False)
    included: dict[str, FieldPath] = {}
    excluded: set[str] = set()
    for index, each in enumerate(patterns):
        place = (*field, index, "path")
        paths = matching_files(tree, each["path"], place, new_globbing=new_globbing)
        for path in sorted(paths):
            _file_at(tree, path, place)  # Argo CD reads even the files that it excludes
        if each.get("exclude"):
            excluded |= paths
        else:
            included = dict.fromkeys(paths, place) | included
    return [(path, included[path]) for path in sorted(included.keys() - excluded)]


def _file_at(tree: Tree, path: str, field: FieldPath) -> str:
    try:
        real = tree.resolve(path)
    except OutsideTree:
        raise unverified(f"{path} is a link that leaves the repository", field, "replace it with a file") from None
    if real is None or real not in tree.entries:
        found = "a broken link" if real is None else "a folder"
        raise failed(f"the pattern matches {path or '.'}, which is {found}", field, "make it match only files")
    return real


def _objects(tree: Tree, path: str, field: FieldPath) -> list[Json]:
    try:
        content: Any = from_json(load(tree.read(_file_at(tree, path, field))))
    except YamlError as error:
        raise (unverified if error.limit else failed)(f"cannot read {path}: {error}", field) from None
    except Failure as failure:
        raise dataclasses.replace(failure, field=field) from None
    objects = content if isinstance(content, list) else [content]
    if not all(each is None or isinstance(each, dict) for each in objects):
        raise failed(f"{path} holds neither a map nor a list of maps", field, "mend it, or narrow the pattern")
    return [each or {} for each in objects]


def _path_parameters(folder: str, file: str | None, prefix: str, go: bool) -> Json:
    names = {"basename": posixpath.basename(folder)} | ({"filename": file} if file else {})
    names |= {f"{key}Normalized": normalize(name) for key, name in names.items()}
    if go:
        parameters = {"path": {"path": folder, **names, "segments": Slice(folder.split("/"))}}
        return {prefix: parameters} if prefix else parameters
    stem = f"{prefix}.path" if prefix else "path"
    segments = {f"{stem}[{index}]": each for index, each in enumerate(folder.split("/"))}
    return {stem: folder, **{f"{stem}.{key}": name for key, name in names.items()}, **segments}
