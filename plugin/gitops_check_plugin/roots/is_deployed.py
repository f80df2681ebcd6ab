"""Judges how sure it is that an entry point which nothing leads to is deployed."""

from collections.abc import Sequence
from typing import Literal

from gitops_check_plugin.roots.documents import deployed
from gitops_check_plugin.roots.grouping import environment_of
from gitops_check_plugin.roots.names import above, environment, names_a_root
from gitops_check_plugin.roots.reachability import EntryPoint

Standing = Literal["live", "guessed", "dead"]

# Loose Applications that outnumber the roots' own by this much are the repository, not its leftovers.
_MAJORITY = 3
# What a chart yields from values that were meant to be layered on others.
_SYMPTOMS = {"spec-invalid", "destination-invalid", "render-failed"}


def standings(units: Sequence[EntryPoint]) -> dict[EntryPoint, Standing]:
    found = {unit: _of_structured(unit) for unit in units if unit.structured}
    roots = [unit for unit, standing in found.items() if standing == "live"]
    loose = [unit for unit in units if not unit.structured]
    deployed_folders = {path for root in roots for path in root.sources if path}
    root_folders = {root.candidate.folder for root in roots if root.candidate.kind == "file"}
    taken = {(environment_of(root), name) for root in roots for name in root.names}
    environments = {each for each, _ in taken}
    majority = len(loose) > _MAJORITY * len(taken)
    for unit in loose:
        candidate, own = unit.candidate, environment_of(unit)
        passed_over = candidate.unlisted or deployed_folders.intersection(above(candidate.path))
        beside_a_root = candidate.folder in root_folders
        if passed_over or (not beside_a_root and unit.names and all((own, name) in taken for name in unit.names)):
            found[unit] = "dead"
        elif not roots or majority or beside_a_root or (own and own not in environments) or _looks_like_a_root(unit):
            found[unit] = "live"
        else:
            found[unit] = "guessed"
    return found


def _of_structured(unit: EntryPoint) -> Standing:
    candidate = unit.candidate
    if candidate.unlisted and candidate.folder not in unit.sources:
        return "guessed"
    if candidate.on_defaults:
        # An Application of its own that deploys it with no values shows that the defaults are what is meant.
        applications = unit.result.applications if unit.result else ()
        sources = (source for each in applications for source in each.application.sources)
        plain = any(each.path.strip("./") == candidate.path and not each.raw.get("helm") for each in sources)
        return "live" if plain and candidate.path in unit.sources else "guessed"
    if candidate.values and not environment(candidate.values[-1].removeprefix(candidate.path)) and unit.result:
        failed = {each.rule for each in unit.result.findings if each.severity == "error"}
        return "guessed" if failed & _SYMPTOMS else "live"
    return "live"


def _looks_like_a_root(unit: EntryPoint) -> bool:
    """A root that was just broken leads nowhere, and must not pass for a leftover because of that."""
    applications = unit.candidate.content.applications
    return names_a_root(unit.candidate.path) or any(
        each.kind == "ApplicationSet"
        or names_a_root(each.name)
        or deployed(each).destination_namespace == (each.namespace or "argocd")
        for each in applications
    )
