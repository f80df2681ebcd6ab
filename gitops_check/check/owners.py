"""Who renders what: the Applications being checked, laid over those in the cluster."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from gitops_check.argocd.application import Application
from gitops_check.check.graph import Node
from gitops_check.check.world import Holding, World
from gitops_check.manifests.manifest import ResourceKey
from gitops_check.state.applications import StoredApplication


@dataclass(frozen=True)
class Prospect:
    """What is about to become of a live Application at the hands of its parent."""

    fate: Literal["stays", "leaves", "unknown"]
    parent: Application | None = None
    # Its next version, if the parent renders another than the live one.
    successor: Application | None = None


class Owners:
    """The cluster's index only nominates; each live Application is rendered, once, when it matters."""

    def __init__(self, world: World, nodes: Iterable[Node], sets: Mapping[str, bool], syncing: bool = False) -> None:
        self.world = world
        self.nodes = {each.application.id: each for each in nodes if not each.superseded}
        self.consulted: set[tuple[str, str]] = set()
        self._sets = sets
        # At admission a parent is taken at the revision that it is syncing; files are about the next one.
        self._syncing = syncing
        self._holdings: dict[tuple[str, str], Holding] = {}
        self._index: dict[tuple[str, ResourceKey], list[Holding]] = {}
        for node in self.nodes.values():
            if (holding := node.holding) and not node.doubt:
                for key in holding.by_key:
                    self._index.setdefault((holding.cluster.id, key), []).append(holding)

    def checked(self, cluster: str, key: ResourceKey) -> list[Holding]:
        """In the order in which they were declared."""
        return self._index.get((cluster, key), [])

    def nominated(self, cluster: str, key: ResourceKey) -> list[StoredApplication]:
        instance = self.world.instance
        found = instance.fleet.owners(key) if instance.fleet else []
        found = [
            each
            for each in found
            if each.id not in self.nodes and instance.cluster_for(*each.destination).id == cluster
        ]
        self.consulted.update((each.id, each.fingerprint) for each in found)
        return found

    def holding(self, application: Application, *, redacted: bool = False) -> Holding:
        if redacted:
            return self.world.settled(application, None)
        key = (application.id, application.fingerprint)
        if key not in self._holdings:
            self._holdings[key] = self.world.holding(application)
        return self._holdings[key]

    def parent_holding(self, id: str) -> Holding | None:
        if (node := self.nodes.get(id)) and node.holding:
            return node.holding
        if not (live := self.world.instance.live(id)):
            return None
        application = live.application
        return self.holding(application.as_syncing() if self._syncing else application, redacted=live.redacted)

    def parents(self, application: Application) -> list[str]:
        """Nominees, not confirmed."""
        key = application.key
        ids = [each.application.id for home in self.world.home for each in self.checked(home, key)]
        return ids + [each.id for home in self.world.home for each in self.nominated(home, key)]

    def prospect(self, application: Application) -> Prospect:
        """A live Application that the files declare is being checked itself, and never comes here."""
        if name := application.application_set:
            return Prospect("leaves" if self._sets.get(f"{application.namespace}/{name}") else "stays")
        fleet = self.world.instance.fleet
        listing = [each.id for each in fleet.owners(application.key)] if fleet else []
        for id in filter(None, [self.world.instance.tracker(application.body), *listing]):
            if not (parent := self.parent_holding(id)):
                continue
            if successor := parent.children.get(application.id):
                changed = successor.fingerprint != application.fingerprint
                return Prospect("stays", parent.application, successor if changed else None)
            return Prospect("leaves" if parent.complete else "unknown", parent.application)
        return Prospect("stays")
