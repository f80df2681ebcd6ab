"""Which files a Git generator's pattern names, under variant of Argo CD's two kinds of globbing."""

import contextlib
import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from gitops_check.applicationsets.failures import Reason, failed, unverified
from gitops_check.base.failure import FieldPath
from gitops_check.sources.tree import OutsideTree, Tree

_BRACES = re.compile(r"\{([^{}]*)\}")
# Escapes, named classes, classes that are empty or never closed, and Git's magic prefixes.
_UNUSUAL = re.compile(r"\\|\[:|\[[!^]?\]|\[[^\]/]*(/|$)|^:")
_MOST_ALTERNATIVES = 1000


def matching_files(tree: Tree, pattern: str, field: FieldPath, *, new_globbing: bool) -> set[str]:
    cause = f'the file pattern "{pattern[:60]}" is not supported'
    unsupported = unverified(Reason.UNSUPPORTED, cause, field, "write it with only *, ? and [a-z]", value=pattern[:60])
    if len(pattern) > 1000 or _UNUSUAL.search(pattern):
        raise unsupported
    cleaned = posixpath.normpath(pattern.lstrip("/") if new_globbing else pattern)
    if not new_globbing:
        if cleaned.startswith("/") or cleaned.split("/")[0] == "..":
            message = f'the pattern "{pattern}" is outside the repository'
            raise failed(Reason.PATTERN_INVALID, message, field, "make it relative to the root", value=pattern)
        return _as_git(tree, cleaned + "/" * (pattern.endswith("/") and cleaned != "."))
    patterns = [cleaned.replace("[^", "[!")]
    for variant in patterns:
        if found := _BRACES.search(variant):
            patterns += [variant[: found.start()] + choice + variant[found.end() :] for choice in found[1].split(",")]
        if len(patterns) > _MOST_ALTERNATIVES or (not found and "{" in variant):
            raise unsupported
    return {path for variant in patterns if "{" not in variant for path in _as_doublestar(tree, variant)}


def _as_git(tree: Tree, pattern: str) -> set[str]:
    """`git ls-files`: a folder stands for all that is in it, and `*` crosses `/`."""
    if pattern in tree.entries:
        return {pattern}
    found = set(tree.files_under("" if pattern == "." else pattern.rstrip("/")))
    glob = pattern.replace("[^", "[!")
    return found | {path for path in tree.entries if fnmatchcase(path, glob)}


def _as_doublestar(tree: Tree, pattern: str) -> set[str]:
    """`*` stays within a name and `**` stands for any number of folders. Folders can match too."""
    paths = {""}
    for part in pattern.split("/"):
        if part == "**":
            pending = [path for path in paths if _resolve(tree, path) in tree.folders]
            for folder in pending:
                pending += [path for path in _children(tree, folder) if path in tree.folders and path not in paths]
            paths = set(pending)
        elif part != ".":
            inside = (path for folder in paths for path in _children(tree, folder))
            paths = {path for path in inside if fnmatchcase(posixpath.basename(path), part)}
    return {path for path in paths if _resolve(tree, path) is not None}


def _children(tree: Tree, folder: str) -> Iterator[str]:
    if (real := _resolve(tree, folder)) is not None:
        yield from (posixpath.join(folder, name) for name in tree.folders.get(real, ()))


def _resolve(tree: Tree, path: str) -> str | None:
    with contextlib.suppress(OutsideTree):
        return path if path in tree.folders else tree.resolve(path)
    return None
