"""The one door to Git, Helm and OCI servers and to local checkouts. Every method may raise Failure."""

from collections.abc import Mapping

from gitops_check.base.cache import Cache
from gitops_check.base.process import Runner
from gitops_check.sources.access import Access
from gitops_check.sources.checkout import Checkout
from gitops_check.sources.tree import Tree


class Fetcher:
    def __init__(
        self,
        cache: Cache,
        runner: Runner,
        *,
        # By urls.repository_id.
        checkouts: Mapping[str, Checkout] | None = None,
        offline: bool = False,
        # The webhook: Argo CD's credentials only, nothing from this machine, and answers that age.
        server: bool = False,
    ) -> None:
        raise NotImplementedError

    def git(self, url: str, revision: str, access: Access) -> Tree:
        raise NotImplementedError

    def chart(self, url: str, name: str, version: str, access: Access) -> Tree:
        """A chart from a Helm repository or a registry, with Chart.yaml at the tree's root."""
        raise NotImplementedError

    def oci(self, url: str, revision: str, access: Access) -> Tree:
        raise NotImplementedError

    def download(self, url: str, access: Access) -> bytes:
        """One file over HTTP: a value file or a Kustomize resource."""
        raise NotImplementedError
