"""A destination that names no single cluster."""

from collections.abc import Iterator

from gitops_check.argocd.application import Application
from gitops_check.argocd.secrets import IN_CLUSTER
from gitops_check.base.suggest import did_you_mean
from gitops_check.base.wording import listing
from gitops_check.facts.context import Context
from gitops_check.rules.fault import Fault
from gitops_check.rules.rule import Rule
from gitops_check.rules.stages import PERMISSIONS

DESTINATION_INVALID = Rule(
    "destination-invalid",
    "error",
    "The destination names no single registered cluster.",
    "It has both or neither of name and server, or they name a cluster that is unknown, or known twice.",
    "Give one of the two. List clusters that are registered outside Git under clusters in the configuration.",
)

_PATH = ("spec", "destination")


@PERMISSIONS.check
def check_cluster(application: Application, context: Context) -> Iterator[Fault]:
    server, name = application.destination_server, application.destination_name
    found = context.instance.clusters.matching(server, name)
    if server and name:
        message = "the destination has both name and server"
        yield DESTINATION_INVALID.fault(message, "keep one of them", path=_PATH, subject="name server")
    elif not server and not name:
        message, hint = "the destination has neither name nor server", f"for Argo CD's own, write server: {IN_CLUSTER}"
        yield DESTINATION_INVALID.fault(message, hint, path=_PATH)
    elif not found:
        yield _unknown("server" if server else "name", server or name, context)
    elif len({cluster.server for cluster in found}) > 1:
        message = f'{len(found)} clusters have the name "{name}": {listing([cluster.server for cluster in found])}'
        yield DESTINATION_INVALID.fault(message, "use server in place of name", path=(*_PATH, "name"), subject=name)


def _unknown(field: str, value: str, context: Context) -> Fault:
    # Argo CD's own cluster needs no Secret, so it is only missing where a setting has turned it off.
    doubt = None if value.rstrip("/") == IN_CLUSTER else context.unknowns.cluster(value)
    known = sorted({getattr(cluster, field) for cluster in context.instance.clusters.all} - {""})
    return DESTINATION_INVALID.fault(
        f'no cluster with the {field} "{value}" ' + ("was found" if doubt else "is registered with Argo CD"),
        did_you_mean(value, known) or f"register it, or use one that is: {listing(known, 5) or 'there is none'}",
        path=(*_PATH, field),
        subject=value,
        doubt=doubt,
    )
