"""Failures to reach or understand a server, worded once for Git, Helm and OCI."""

from gitops_check.base.failure import Failure
from gitops_check.sources.network.address import Address
from gitops_check.sources.reasons import Reason

URL = ("repoURL",)
REVISION = ("targetRevision",)
# The last resort, for a source that Argo CD may be able to fetch and we never will.
ASK_ARGOCD = "have Argo CD render it, with argocd app manifests"


def offline(what: str) -> Failure:
    message = f"{what} was not fetched (--offline)"
    hint = "check without --offline, or map a Git repository to a checkout with --repo URL=DIR"
    return Failure("repo-missing", message, hint, False, URL, cause="--offline forbids fetching", reason=Reason.OFFLINE)


def unreachable(address: Address, why: str) -> Failure:
    """The host did not answer, so its other repositories need not be tried."""
    cause = f"{address.server} cannot be reached"
    message, hint, facts = f"{cause}: {why}", "check the host's name and the network", (address.server,)
    return Failure("repo-missing", message, hint, False, URL, cause=cause, reason=Reason.UNREACHABLE, facts=facts)


def trouble(address: Address, reason: Reason, why: str, hint: str = "try again later") -> Failure:
    """Something went wrong that says nothing about the source."""
    message, cause = f"{address.shown} was not fetched: {why}", f"{address.server}: {why}"
    return Failure("repo-missing", message, hint, False, URL, cause=cause, reason=reason, facts=(address.server,))


def http_status(address: Address, status: int) -> Failure:
    """For a status that is neither a success, a refused login nor "not found"."""
    why = f"the server answered HTTP {status}"
    if status == 403:
        hint = "check the URL and the login's rights; a server also answers so when it has banned a client for a while"
        return trouble(address, Reason.FORBIDDEN, why, hint)
    return trouble(address, Reason.SERVER_ERROR, why)


def unexpected(address: Address, expected: str) -> Failure:
    """A maintenance page, a login page or an empty reply came in place of the answer."""
    why = f"the server does not answer as {expected} does"
    return trouble(address, Reason.UNEXPECTED_ANSWER, why, "check the URL, or try again later")


def untrusted(address: Address, server: bool) -> Failure:
    if address.scheme == "ssh":
        place = "argocd-ssh-known-hosts-cm" if server else "~/.ssh/known_hosts"
        why, hint = "the SSH host key is not known", f"add the key of {address.server} to {place}"
    else:
        place = "argocd-tls-certs-cm" if server else "this machine's trusted certificates"
        why, hint = "the TLS certificate is not trusted", f"add the CA of {address.host} to {place}"
    return trouble(address, Reason.UNTRUSTED, why, hint)


def no_tls(address: Address) -> Failure:
    hint = "check the scheme and the client certificate; a registry without TLS needs insecureOCIForceHttp"
    return trouble(address, Reason.TLS_FAILED, "the TLS handshake failed", hint)


def bad_url(reason: Reason, url: str, message: str, hint: str, *, certain: bool = True) -> Failure:
    """A fault in repoURL itself. `url` holds no secret."""
    return Failure("repo-missing", message, hint, certain, URL, reason=reason, facts=(url,))
