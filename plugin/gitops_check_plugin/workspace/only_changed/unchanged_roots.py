"""A root whose files the change does not edit has the same result on both sides, so the base need not be checked."""

import json
from dataclasses import replace

from gitops_check.check.inputs import Root, ToolEntry
from gitops_check.check.result import Result
from gitops_check_plugin.workspace.only_changed.changed_files import ChangedFiles
from gitops_check_plugin.workspace.workspace import Workspace


def unchanged_result(workspace: Workspace, changed: ChangedFiles, root: Root) -> Result | None:
    """For a root of the base: its result in the working tree, if that must be the same."""
    # With a cluster, a check also renders the stored Applications that may own the same objects.
    if workspace.instance.stored or changed.may_name_projects or not root.tree:
        return None
    tree = workspace.checkout.tree
    entries = tuple(
        replace(entry, tree=tree) if isinstance(entry, ToolEntry) and entry.tree is root.tree else entry
        for entry in root.entries
    )
    if not (result := workspace.result_of(replace(root, entries=entries, tree=tree))):
        return None
    sources = (reach for checked in result.applications for reach in changed.of_sources(checked.application))
    renders = (rendered for checked in result.applications for rendered in checked.renders)
    is_edited = (
        # Both by what the renders did read, and by what they may read, which covers the files that have gone.
        any(map(changed.were_read_by, (*result.entry_renders, *renders)))
        or any(reach.is_edited for reach in sources)
        or any(changed.edits_entry(entry) for entry in entries if isinstance(entry, ToolEntry))
        # A Git generator reads the repository, and so does the search for a set's unknown rows.
        or any(not found.complete or '"git"' in json.dumps(found.origin.manifest.body) for found in result.sets)
    )
    return None if is_edited else result
