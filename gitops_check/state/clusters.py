"""The clusters that an Argo CD instance can deploy to."""

from collections.abc import Iterable

from gitops_check.argocd.secrets import IN_CLUSTER, Cluster


class Clusters:
    """The registered clusters, indexed by the two ways in which a destination can name one."""

    def __init__(self, registered: Iterable[Cluster], *, in_cluster_enabled: bool) -> None:
        clusters = [cluster for cluster in registered if in_cluster_enabled or cluster.server != IN_CLUSTER]
        if in_cluster_enabled and all(cluster.server != IN_CLUSTER for cluster in clusters):
            clusters.append(Cluster("in-cluster", IN_CLUSTER, implicit=True))
        self.all = tuple(clusters)
        self._by_name: dict[str, list[Cluster]] = {}
        self._by_server: dict[str, list[Cluster]] = {}
        for cluster in clusters:
            self._by_name.setdefault(cluster.name, []).append(cluster)
            self._by_server.setdefault(cluster.server, [cluster])

    def matching(self, server: str, name: str) -> list[Cluster]:
        """The registered clusters that a destination names. Several may share a name."""
        if server:
            return self._by_server.get(server.rstrip("/"), [])
        return self._by_name.get(name, []) if name else []

    def for_destination(self, server: str, name: str) -> Cluster:
        """The destination's cluster. One that is not registered has only the name or the server that was given."""
        found = self.matching(server, name)
        return found[0] if found else Cluster("" if server else name, server.rstrip("/"))
