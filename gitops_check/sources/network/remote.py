"""A repository on a server, with the login for it and what its refusals prove."""

import os
from dataclasses import dataclass, field
from functools import cached_property

from gitops_check.base.cache import digest
from gitops_check.base.failure import Failure
from gitops_check.sources.access import Access
from gitops_check.sources.credentials import Credentials
from gitops_check.sources.network.address import Address
from gitops_check.sources.network.failures import URL

# Keeps a cache's file names from being a way to test guesses at a password.
_SALT = os.urandom(16)
# These answer "not found" for what is private.
_DISCREET = ("github", "gitlab", "bitbucket", "dev.azure.com", "visualstudio.com")


@dataclass(frozen=True)
class Remote:
    address: Address
    # In the webhook, Argo CD's. Elsewhere the user's own.
    credentials: Credentials
    access: Access
    server: bool
    # Argo CD has a Secret for it, so it may be private.
    declared: bool = False
    # Git's settings from the user's checkout of it.
    config: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    @cached_property
    def name(self) -> str:
        """What its content is cached under. In the webhook, only those with the same login share that."""
        address = self.address
        if not self.server or not (self.credentials.data or address.username or address.password):
            return digest(address.url)
        return digest(address.url, _SALT, address.username, address.password, repr(self.credentials.data))

    @cached_property
    def key(self) -> tuple[object, ...]:
        """Callers with equal keys get the same answers from the server."""
        settings = self.access.settings
        trust = settings.known_hosts if self.address.scheme == "ssh" else tuple(settings.tls_certificates.items())
        return (self.name, self.address, self.is_argocd, self.declared, trust, self.config)

    @property
    def is_argocd(self) -> bool:
        """The server sees the same login as it does from Argo CD."""
        return self.server and self.access.complete and not self.credentials.from_cloud

    def absent(self, what: str) -> Failure:
        """The server says that there is nothing at the URL."""
        address = self.address
        may_be_private = self.declared or self.server or any(name in address.host for name in _DISCREET)
        if may_be_private and address.scheme != "git":
            return self.refused()
        return Failure("repo-missing", f"there is no {what} at {address.shown}", "correct the URL", field=URL)

    def refused(self, *, certain: bool = True) -> Failure:
        """Hosts answer alike for a private repository and for one that does not exist."""
        address = self.address
        if certain and self.is_argocd:
            message = f"{address.shown} does not exist, or Argo CD's credentials do not open it"
            return Failure("repo-missing", message, "correct the URL, or add or mend its repository Secret", field=URL)
        hint = f"check the URL, or log in to {address.server} with git or helm"
        if self.server:
            hint = "check the URL; the webhook can only log in with a password, token or key from Argo CD's Secrets"
        message = f"{address.shown} is private or does not exist"
        return Failure("repo-missing", message, hint, False, URL, cause=f"{address.server} refused the login")
