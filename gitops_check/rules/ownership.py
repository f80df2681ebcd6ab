"""Two Applications that claim one object."""

from collections.abc import Sequence
from typing import Any

from gitops_check.argocd.application import Application
from gitops_check.base.findings import Finding
from gitops_check.manifests.manifest import ResourceKey
from gitops_check.rules.rule import Doubt, Rule, listing

ADOPT_FROM = "gitops-check/adopt-from"

RESOURCE_SHARED = Rule(
    "resource-shared",
    "error",
    "Two Applications render one object on one cluster.",
    "Each sync overwrites the other's, and deleting either can delete the object. A shared CRD or hook is a warning, "
    "and so is a live object that carries another Application's tracking marker. A hand-over is admitted.",
    f"Remove the object from one of them. To take it over on purpose, annotate the new owner with {ADOPT_FROM}.",
    ownership=True,
)
CASCADE_DELETE = Rule(
    "cascade-delete",
    "warning",
    "The old owner's finalizer would delete objects that are still wanted.",
    "An Application with the resources finalizer deletes its objects when it goes, also when it is only renamed. The "
    "new owner makes them again, but workloads restart and volumes may be lost.",
    "Remove the finalizer from the old Application first, in a commit of its own.",
    ownership=True,
)


def about(keys: Sequence[ResourceKey], other: str) -> dict[str, Any]:
    first, *more = sorted(map(str, keys))
    return {"subject": first, "more_subjects": tuple(more), "other": other}


def _titles(keys: Sequence[ResourceKey], most: int = 3) -> str:
    return listing([key.title for key in keys], most)


def shared(
    keys: Sequence[ResourceKey], other: Application, hint: str | None = None, doubt: Doubt | None = None
) -> Finding:
    them = "it" if len(keys) == 1 else "them"
    hint = (
        hint or f"remove {them} from one of the two, or take {them} over with the annotation {ADOPT_FROM}: {other.name}"
    )
    verb = "listed" if doubt else "rendered"
    message = f"{_titles(keys)}: also {verb} by Application {other.id}"
    return RESOURCE_SHARED.finding(message, hint, doubt=doubt, **about(keys, other.id))


def tolerated(keys: Sequence[ResourceKey], other: Application, why: str, hint: str) -> Finding:
    message = f"{_titles(keys)}: also rendered by Application {other.id}; {why}"
    return RESOURCE_SHARED.finding(message, hint, severity="warning", **about(keys, other.id))


def contested(keys: Sequence[ResourceKey], other: str) -> Finding:
    message = f"{_titles(keys)}: also rendered by Application {other}, which was admitted a moment ago"
    return RESOURCE_SHARED.finding(
        message, "if that one was not stored after all, try again shortly", **about(keys, other)
    )


def marked(keys: Sequence[ResourceKey], owner: str) -> Finding:
    message = f"{_titles(keys)}: live, with the tracking marker of Application {owner}; a sync will take it over"
    hint = f"make sure that {owner} has let go of it, and does not prune it first"
    return RESOURCE_SHARED.finding(message, hint, severity="warning", **about(keys, owner))


def labelled(keys: Sequence[ResourceKey], label: str, other: str) -> Finding:
    message = f"{_titles(keys)}: the label {label} names Application {other}, and Argo CD tracks by that label"
    hint = "change the label or the release name, or track by annotation"
    return RESOURCE_SHARED.finding(message, hint, severity="warning", **about(keys, other))


def cascade(keys: Sequence[ResourceKey], old: Application) -> Finding:
    if old.terminating:
        message = f"Application {old.id} is being deleted, and its finalizer deletes {_titles(keys, 10)}"
    else:
        message = f"when Application {old.id} is deleted, its finalizer will delete {_titles(keys, 10)}"
    hint = f"to keep them running, drop the finalizer first, in Git too if it comes from there: {drop_finalizer(old)}"
    return CASCADE_DELETE.finding(message, hint, **about(keys, old.id))


def drop_finalizer(application: Application) -> str:
    patch = """--type merge -p '{"metadata":{"finalizers":null}}'"""
    return f"kubectl -n {application.namespace} patch applications.argoproj.io {application.name} {patch}"
