"""Judges how sure it is that an entry point which nothing leads to is deployed."""

from collections.abc import Iterator, Sequence
from typing import Literal

from gitops_check_plugin.roots.documents import deployed
from gitops_check_plugin.roots.grouping import environment_of
from gitops_check_plugin.roots.names import above, environment, names_a_root
from gitops_check_plugin.roots.reachability import EntryPoint, deploys_itself

Deployed = Literal["yes", "perhaps", "no"]

# Loose Applications that outnumber the roots' own by this much are the repository, not its leftovers.
_MAJORITY = 3
# A chart whose defaults name this many real folders of the repository was written for those defaults.
_ENOUGH_FOLDERS = 3
# What a chart yields from values that were meant to be layered on others.
_SIGNS_OF_PARTIAL_VALUES = {"spec-invalid", "destination-invalid", "render-failed"}


def are_deployed(entries: Sequence[EntryPoint]) -> dict[EntryPoint, Deployed]:
    structured = [entry for entry in entries if entry.structured]
    found: dict[EntryPoint, Deployed] = {
        entry: "yes" if _has_its_real_inputs(entry) and not _is_left_out(entry, structured) else "perhaps"
        for entry in structured
    }
    roots = [entry for entry, answer in found.items() if answer == "yes"]
    return found | dict(_of_loose_files([entry for entry in entries if not entry.structured], roots))


def _of_loose_files(loose: Sequence[EntryPoint], roots: Sequence[EntryPoint]) -> Iterator[tuple[EntryPoint, Deployed]]:
    deployed_folders = {path for root in roots for path in root.sources if path}
    root_folders = {root.candidate.folder for root in roots if root.candidate.kind == "file"}
    taken = {(environment_of(root), name) for root in roots for name in root.names}
    environments = {own for own, _ in taken}
    majority = len(loose) > _MAJORITY * len(taken)
    for entry in loose:
        candidate, own = entry.candidate, environment_of(entry)
        passed_over = candidate.unlisted or deployed_folders.intersection(above(candidate.path))
        beside_a_root = candidate.folder in root_folders
        stale_copy = not beside_a_root and entry.names and all((own, name) in taken for name in entry.names)
        if passed_over or stale_copy:
            yield entry, "no"
        elif not roots or majority or beside_a_root or (own and own not in environments) or _looks_like_a_root(entry):
            yield entry, "yes"
        else:
            yield entry, "perhaps"


def _has_its_real_inputs(entry: EntryPoint) -> bool:
    """Whether it was checked with the values that it is deployed with."""
    candidate = entry.candidate
    if candidate.unlisted and candidate.folder not in entry.sources:
        return False
    if candidate.on_defaults:
        return deploys_itself(entry) or _defaults_fit_the_repository(entry)
    if candidate.kind == "jsonnet":
        return names_a_root(candidate.path) or bool(entry.names)
    if candidate.values and not environment(candidate.values[-1].removeprefix(candidate.path)) and entry.result:
        return _SIGNS_OF_PARTIAL_VALUES.isdisjoint(finding.rule for finding in entry.result.errors)
    return True


def _defaults_fit_the_repository(entry: EntryPoint) -> bool:
    """Most of its Applications are sound as they are, and they deploy several of this repository's folders."""
    own = entry.applications
    sound = [checked for checked in own if checked.verdict != "fail"]
    renders = (rendered for checked in sound for rendered in checked.renders)
    folders = {rendered.source.path for rendered in renders if rendered.tree and rendered.tree.local}
    return len(folders - {""}) >= _ENOUGH_FOLDERS and len(sound) * 2 > len(own)


def _is_left_out(entry: EntryPoint, others: Sequence[EntryPoint]) -> bool:
    """Whether it is a base that nothing builds on, or an overlay whose like are deployed by an Application."""
    candidate = entry.candidate
    if candidate.kind != "kustomization" or entry.is_app_of_apps or names_a_root(candidate.path):
        return False
    steps = candidate.path.split("/")
    parents = [other for other in others if other is not entry and other.is_app_of_apps]
    if parents and {"base", "bases"}.intersection(steps):
        return True
    folders = (path.split("/") for parent in parents for path in parent.application_folders)
    return len(steps) > 1 and any(_differ_in_one_step(steps, folder) for folder in folders)


def _differ_in_one_step(one: Sequence[str], other: Sequence[str]) -> bool:
    """As envs/dev and envs/prod do, or clusters/east/apps and clusters/west/apps."""
    return len(one) == len(other) and one[0] == other[0] and sum(map(str.__ne__, one, other)) == 1


def _looks_like_a_root(entry: EntryPoint) -> bool:
    """A root that was just broken leads nowhere, and must not pass for a leftover because of that."""
    return names_a_root(entry.candidate.path) or any(
        manifest.kind == "ApplicationSet"
        or names_a_root(manifest.name)
        or deployed(manifest).destination_namespace == (manifest.namespace or "argocd")
        for manifest in entry.candidate.content.applications
    )
