"""What is known of one Argo CD instance."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from gitops_check.argocd.application import GROUP
from gitops_check.argocd.project import Project, effective_project
from gitops_check.argocd.secrets import IN_CLUSTER, SECRET_TYPE, Cluster, Repository, cluster_of, secret_data
from gitops_check.argocd.settings import CONFIG_MAPS, Settings, operator_settings
from gitops_check.kubernetes.scopes import well_known_scope
from gitops_check.manifests.manifest import Manifest, ResourceKey
from gitops_check.manifests.shapes import Json, map_at
from gitops_check.state.applications import ApplicationIndex, StoredApplication
from gitops_check.state.discovery import Discovery


def describes_instance(manifest: Manifest) -> bool:
    """Whether an object is one of Argo CD's projects, settings, clusters or repositories."""
    kind = manifest.kind
    if kind in ("AppProject", "ArgoCD"):
        return manifest.group == GROUP
    if kind == "Secret":
        return SECRET_TYPE in manifest.labels and not manifest.group
    return kind == "ConfigMap" and manifest.name in CONFIG_MAPS and not manifest.group


@dataclass(frozen=True)
class Instance:
    """Immutable apart from the fleet. `Instance()` knows nothing: the files are all there is."""

    # Argo CD's namespace; empty until the files have told.
    namespace: str = ""
    # Those that describe an instance, in any namespace.
    objects: Mapping[ResourceKey, Manifest] = field(default_factory=dict)
    discovery: Discovery = field(default_factory=Discovery)
    # Present with a cluster or a snapshot, which then also prove that something is absent.
    fleet: ApplicationIndex | None = None
    secrets_readable: bool = False
    # The Secrets still hold their credentials.
    credentials: bool = False
    argocd_version: str = ""
    # What the configuration and rendered CRDs add. The objects win over it.
    other_settings: Mapping[str, str] = field(default_factory=dict)
    other_projects: tuple[str, ...] = ()
    other_clusters: tuple[Cluster, ...] = ()
    other_scopes: Mapping[tuple[str, str], bool] = field(default_factory=dict)
    # Reads an Application from the API server, in place of the fleet's copy.
    read_application: Callable[[str], StoredApplication | None] | None = None
    # Reads the metadata of the objects that exist in Argo CD's own cluster, as far as it may.
    read_metadata: Callable[[Iterable[ResourceKey]], Mapping[ResourceKey, Json]] | None = None

    def overlaid(self, objects: Mapping[ResourceKey, Manifest]) -> "Instance":
        """A file replaces the live object of the same name."""
        return replace(self, objects={**self.objects, **objects})

    def live(self, id: str) -> StoredApplication | None:
        known = self.fleet.get(id) if self.fleet else None
        if not self.read_application:
            return known
        fresh = self.read_application(id)
        return replace(fresh, rendered=known.rendered) if fresh and known else fresh

    def tracker(self, body: Json) -> str | None:
        """The id of the Application that an object's tracking marker names."""
        name = self.settings.tracked_by(map_at(body, "metadata", "labels"), map_at(body, "metadata", "annotations"))
        return name and (name.replace("_", "/") if "_" in name else f"{self.namespace}/{name}")

    def _own(self, kind: str) -> list[Manifest]:
        return [each for key, each in self.objects.items() if (key.kind, key.namespace) == (kind, self.namespace)]

    @cached_property
    def config_maps(self) -> dict[str, dict[str, str]]:
        return {
            each.name: {key: value for key, value in map_at(each.body, "data").items() if isinstance(value, str)}
            for each in self._own("ConfigMap")
        }

    @cached_property
    def settings(self) -> Settings:
        main, parameters, hosts, certificates = (self.config_maps.get(name, {}) for name in CONFIG_MAPS)
        data = dict(self.other_settings)
        for each in self._own("ArgoCD"):
            data |= operator_settings(map_at(each.body, "spec"))
        # Tracking was by label until 3.0.
        if self.argocd_version.startswith("2."):
            data.setdefault("application.resourceTrackingMethod", "label")
        return Settings(data | parameters | main, hosts.get("ssh_known_hosts", ""), certificates)

    @cached_property
    def projects(self) -> dict[str, Manifest]:
        return {each.name: each for each in self._own("AppProject")}

    @cached_property
    def _effective(self) -> dict[str, Project]:
        return {}

    def project(self, name: str) -> Project | None:
        if name not in self.projects:
            assumed = not self.fleet and (name == "default" or name in self.other_projects)
            return Project.assume(name) if assumed else None
        if name not in self._effective:
            made = effective_project(name, self.projects, self.settings, self.repositories, self.clusters)
            self._effective[name] = made
        return self._effective[name]

    @cached_property
    def repositories(self) -> tuple[Repository, ...]:
        return tuple(
            Repository(secret_data(each), template=each.labels[SECRET_TYPE] == "repo-creds")
            for each in self._own("Secret")
            if each.labels[SECRET_TYPE] in ("repository", "repo-creds")
        )

    @cached_property
    def clusters(self) -> tuple[Cluster, ...]:
        found = [cluster_of(each) for each in self._own("Secret") if each.labels[SECRET_TYPE] == "cluster"]
        if not self.secrets_readable:
            names = {each.name for each in found}
            found += [each for each in self.other_clusters if each.name not in names]
        if not self.settings.flag("cluster.inClusterEnabled", True):
            return tuple(each for each in found if each.server != IN_CLUSTER)
        if all(each.server != IN_CLUSTER for each in found):
            found.append(Cluster("in-cluster", IN_CLUSTER, implicit=True))
        return tuple(found)

    @cached_property
    def _clusters_by(self) -> dict[tuple[str, str], list[Cluster]]:
        index: dict[tuple[str, str], list[Cluster]] = {}
        for each in self.clusters:
            index.setdefault(("", each.name), []).append(each)
            index.setdefault((each.server, ""), [each])
        return index

    def clusters_for(self, server: str, name: str) -> list[Cluster]:
        """The registered clusters that a destination names."""
        return self._clusters_by.get((server.rstrip("/"), "" if server else name), []) if server or name else []

    def cluster_for(self, server: str, name: str) -> Cluster:
        """The destination's cluster or, if it is not known, the half that the destination gives."""
        found = self.clusters_for(server, name)
        return found[0] if found else Cluster("" if server else name, server.rstrip("/"))

    def scope(self, group: str, kind: str) -> bool | None:
        """True for a namespaced kind, None for an unknown one."""
        known = self.discovery.scopes.get((group, kind), self.other_scopes.get((group, kind)))
        return well_known_scope(group, kind) if known is None else known

    @cached_property
    def other_instances(self) -> set[str]:
        """The namespaces that seem to hold an Argo CD of their own."""
        signs = (("ConfigMap", "argocd-cm"), ("AppProject", "default"))
        found = {key.namespace for key in self.objects if key.kind == "ArgoCD" or (key.kind, key.name) in signs}
        return found - {self.namespace}
