"""Applications that own Applications, and would deadlock."""

from collections.abc import Sequence

from gitops_check.argocd.application import FINALIZER, Application
from gitops_check.base.findings import Finding, Severity
from gitops_check.rules import ownership
from gitops_check.rules.rule import Doubt, Rule

OWNERSHIP_CYCLE = Rule(
    "ownership-cycle",
    "error",
    "Applications own each other.",
    "Deleting one deletes the other and its workloads, and then each waits for the other for ever. An Application "
    "that owns itself is fine.",
    "Let one be the parent: remove it from the other's source.",
    ownership=True,
)
UMBRELLA_SELF_PRUNE = Rule(
    "umbrella-self-prune",
    "error",
    "A self-managed umbrella with a cascading finalizer would prune itself.",
    "Renamed or removed in its own source, it deletes itself, its children and their workloads, and then waits for "
    "its own deletion for ever.",
    f"Commit the removal of {FINALIZER}; wait until it is gone from the live object; then commit the rename, with "
    "the finalizer back. If the rename was already denied, remove the live finalizer and the next retry completes it.",
    ownership=True,
)


def safe_rename(old: Application) -> str:
    return (
        f"to rename {old.name}, first commit the removal of its finalizer and wait until it has synced, then commit "
        f"the rename; if the rename is already committed, run: {ownership.drop_finalizer(old)}"
    )


def self_prune(old: Application, severity: Severity = "error") -> Finding:
    message = (
        f"Application {old.id} manages itself and is no longer in its own source: pruning itself, it would delete "
        "every child through its finalizer, and then hang"
    )
    return UMBRELLA_SELF_PRUNE.finding(message, safe_rename(old), subject=old.id, severity=severity)


def deleted_by_hand(umbrella: Application) -> Finding:
    message = (
        f"Application {umbrella.id} manages itself: its finalizer deletes every child and their workloads, and the "
        "deletion then hangs"
    )
    hint = f"to stop it now, run: {ownership.drop_finalizer(umbrella)}"
    return ownership.CASCADE_DELETE.finding(message, hint, subject=umbrella.id)


def cycle(ids: Sequence[str], doubt: Doubt | None) -> Finding:
    """Each renders the next, and the last the first."""
    names = [each.partition("/")[2] for each in ids]
    return OWNERSHIP_CYCLE.finding(
        f"Applications own each other, and would deadlock on deletion: {' -> '.join([*names, names[0]])}",
        f"remove {names[1]} from the source of {names[0]}, or {names[0]} from the source of {names[-1]}",
        subject=" ".join(sorted(ids)),
        doubt=doubt,
    )
