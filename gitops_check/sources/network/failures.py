"""The ways in which a server lets us down, worded once for Git, Helm and OCI."""

from gitops_check.base.failure import Failure
from gitops_check.sources.network.address import Address

URL = ("repoURL",)
REVISION = ("targetRevision",)


class Unreachable(Failure):
    """The host did not answer, so its other repositories need not be tried."""


def offline(what: str) -> Failure:
    hint = "check without --offline, or map a Git repository to a checkout with --repo URL=DIR"
    cause = "--offline forbids fetching"
    return Failure("repo-missing", f"{what} was not fetched (--offline)", hint, False, URL, cause=cause)


def unreachable(address: Address, reason: str) -> Unreachable:
    cause = f"{address.server} cannot be reached"
    hint = "check the host's name and the network"
    return Unreachable("repo-missing", f"{cause}: {reason}", hint, False, URL, cause=cause)


def trouble(address: Address, reason: str, hint: str | None = "try again later") -> Failure:
    cause = f"{address.server}: {reason}"
    return Failure("repo-missing", f"{address.shown} was not fetched: {reason}", hint, False, URL, cause=cause)


def untrusted(address: Address, server: bool) -> Failure:
    if address.scheme == "ssh":
        place = "argocd-ssh-known-hosts-cm" if server else "~/.ssh/known_hosts"
        return trouble(address, "the SSH host key is not known", f"add the key of {address.server} to {place}")
    place = "argocd-tls-certs-cm" if server else "this machine's trusted certificates"
    return trouble(address, "the TLS certificate is not trusted", f"add the CA of {address.host} to {place}")


def no_tls(address: Address) -> Failure:
    hint = "check the scheme and the client certificate; a registry without TLS needs insecureOCIForceHttp"
    return trouble(address, "the TLS handshake failed", hint)
