"""Which namespaces exist in the cluster that Argo CD runs in."""

import time
from typing import NamedTuple, Protocol
from urllib.parse import quote

from gitops_check.base.recent import Recent
from gitops_check.manifests.shapes import text_at
from gitops_check.state.api import Api, ApiError

_PATH = "/api/v1/namespaces"
# How long an answer is believed. A namespace that is missing may be on its way, and one that exists rarely goes.
_SECONDS = {True: 60.0, False: 1.0, None: 60.0}


class Namespaces(Protocol):
    """A list or the API server itself."""

    def exists(self, name: str) -> bool | None:
        """None if that cannot be found out."""


class ListedNamespaces(NamedTuple):
    """All of them, as the plugin read them or as a snapshot has them."""

    names: frozenset[str]

    @classmethod
    def read(cls, api: Api) -> "ListedNamespaces | None":
        """None if the user may not list them, as many may not."""
        try:
            return cls(frozenset(text_at(namespace, "metadata", "name") for namespace in api.list(_PATH)))
        except ApiError:
            return None

    def exists(self, name: str) -> bool:
        return name in self.names


class LiveNamespaces:
    """Asks for one at a time, so that the webhook needs neither a watch nor the right to list."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._answers = Recent[tuple[bool | None, float]](10_000)

    def exists(self, name: str) -> bool | None:
        known = self._answers.get(name)
        if not known or time.monotonic() > known[1]:
            answer = self._ask(name)
            known = self._answers.put(name, (answer, time.monotonic() + _SECONDS[answer]))
        return known[0]

    def _ask(self, name: str) -> bool | None:
        try:
            self._api.request("GET", f"{_PATH}/{quote(name, safe='')}", timeout=1)
        except ApiError as error:
            return False if error.status == 404 else None
        return True
