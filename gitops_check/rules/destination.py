"""A destination that names no single cluster."""

from collections.abc import Sequence

from gitops_check.argocd.application import Application
from gitops_check.argocd.secrets import IN_CLUSTER, Cluster
from gitops_check.base.findings import Finding
from gitops_check.base.suggest import did_you_mean
from gitops_check.rules.rule import Doubt, Rule, listing

DESTINATION_INVALID = Rule(
    "destination-invalid",
    "error",
    "The destination names no single registered cluster.",
    "It has both or neither of name and server, or they name a cluster that is unknown, or known twice.",
    "Give one of the two. List clusters that are registered outside Git under clusters in the configuration.",
)

_PATH = ("spec", "destination")


def malformed(application: Application) -> Finding | None:
    if application.destination_server and application.destination_name:
        message, hint = "the destination has both name and server", "keep one of them"
    elif not application.destination_server and not application.destination_name:
        message, hint = "the destination has neither name nor server", f"for Argo CD's own, write server: {IN_CLUSTER}"
    else:
        return None
    return DESTINATION_INVALID.finding(message, hint, path=_PATH, subject=message)


def unknown(application: Application, clusters: Sequence[Cluster], doubt: Doubt | None) -> Finding:
    field = "server" if application.destination_server else "name"
    value = application.destination_server or application.destination_name
    known = sorted({getattr(each, field) for each in clusters} - {""})
    return DESTINATION_INVALID.finding(
        f'no cluster with the {field} "{value}" ' + ("was found" if doubt else "is registered with Argo CD"),
        did_you_mean(value, known) or f"register it, or use one that is: {listing(known, 5) or 'there is none'}",
        path=(*_PATH, field),
        subject=value,
        doubt=doubt,
    )


def ambiguous(application: Application, clusters: Sequence[Cluster]) -> Finding:
    name = application.destination_name
    message = f'{len(clusters)} clusters have the name "{name}": {listing([each.server for each in clusters])}'
    return DESTINATION_INVALID.finding(message, "use server in place of name", path=(*_PATH, "name"), subject=name)
