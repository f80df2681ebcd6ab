"""Explains a Git generator's pattern that matches nothing."""

import posixpath
from fnmatch import fnmatchcase

from gitops_check.applicationsets.failures import Reason, failed
from gitops_check.base.failure import Failure, FieldPath
from gitops_check.base.suggest import nearest
from gitops_check.sources.tree import Tree


def empty_pattern(tree: Tree, pattern: str, field: FieldPath, *, of_folders: bool) -> Failure:
    message = f'the pattern "{pattern}" matches no {"folder" if of_folders else "file"} in {tree.title or "Git"}'
    closest = nearest_pattern(tree, pattern, of_folders=of_folders)
    if closest and closest != pattern:
        hint = f'did you mean "{closest}"?'
    elif of_folders and "**" in pattern:
        hint = "under directories, ** stands for one level, as * does"
    elif of_folders and nearest_pattern(tree, pattern, of_folders=False) == pattern:
        hint = "it matches files; use files in place of directories"
    else:
        hint = "write it from the repository's root, or delete it; Git has no empty folders"
    return failed(Reason.PATTERN_EMPTY, message, field, hint, value=pattern, rule="generator-empty")


def nearest_pattern(tree: Tree, pattern: str, *, of_folders: bool) -> str | None:
    """The pattern with each segment that matches nothing replaced by the nearest that does, if there is one."""
    segments = posixpath.normpath(pattern).lstrip("/").split("/")
    reached, corrected = [""], []
    for index, segment in enumerate(segments):
        inside = [posixpath.join(folder, name) for folder in reached for name in tree.folders[folder]]
        wants_folder = of_folders or index < len(segments) - 1
        if segment == "**" and not of_folders and wants_folder:
            prefixes = tuple(posixpath.join(folder, "") for folder in reached)
            reached = [path for path in tree.folders if f"{path}/".startswith(prefixes) or "" in prefixes]
            corrected.append(segment)
            continue
        inside = [path for path in inside if (path in tree.folders) == wants_folder]
        names = {posixpath.basename(path) for path in inside}
        if not any(fnmatchcase(name, segment) for name in names):
            # For *.yml, the choices are *.yaml and *.json rather than every file's name.
            starred = {f"*{posixpath.splitext(name)[1]}" for name in names}
            segment = nearest(segment, starred if segment.startswith("*.") else names) or ""
        reached = [path for path in inside if fnmatchcase(posixpath.basename(path), segment)]
        if not reached:
            return None
        corrected.append(segment)
    return "/".join(corrected)
