"""One instance as a check sees it: what it permits, and what an Application renders in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from gitops_check.argocd.application import GROUP, Application
from gitops_check.argocd.globs import glob_or_regex_match
from gitops_check.argocd.project import Project
from gitops_check.argocd.resources import Resource, settle
from gitops_check.argocd.secrets import IN_CLUSTER, Cluster
from gitops_check.base.findings import Finding
from gitops_check.check import unknowns
from gitops_check.check.config import Config
from gitops_check.check.unknowns import Unknowns
from gitops_check.manifests.manifest import ResourceKey
from gitops_check.render.renderer import Renderer
from gitops_check.render.result import Rendered, Target
from gitops_check.rules import destination, projects
from gitops_check.rules.rule import Doubt
from gitops_check.sources.access import Access
from gitops_check.state.instance import Instance

_FORBIDDING = {each.name for each in (projects.DENIES_SOURCE, projects.DENIES_NAMESPACE, projects.PROJECT_MISSING)}


@dataclass(frozen=True)
class Holding:
    """An Application and what it renders."""

    application: Application
    cluster: Cluster
    # None if it was not rendered at all.
    renders: Sequence[Rendered] | None
    resources: Sequence[Resource] = ()

    @property
    def complete(self) -> bool:
        return self.renders is not None and not any(each.failure for each in self.renders)

    @cached_property
    def by_key(self) -> dict[ResourceKey, Resource]:
        """As in Argo CD, the last of a key wins."""
        return {each.key: each for each in self.resources if each.fate != "dropped" and each.key.name}

    @cached_property
    def children(self) -> dict[str, Application]:
        return {
            f"{key.namespace}/{key.name}": Application(each.manifest.body, key.namespace)
            for key, each in self.by_key.items()
            if key[:2] == (GROUP, "Application") and each.fate != "skipped"
        }


@dataclass(frozen=True)
class World:
    instance: Instance
    renderer: Renderer
    config: Config
    unknowns: Unknowns = field(default_factory=Unknowns)
    # Passed on to Access.
    not_before: float = 0.0
    # The ids of the cluster that this Argo CD runs in.
    home: frozenset[str] = frozenset([IN_CLUSTER])

    def cluster(self, application: Application) -> Cluster:
        return self.instance.cluster_for(application.destination_server, application.destination_name)

    def belongs_elsewhere(self, application: Application) -> bool:
        return application.namespace in self.instance.other_instances and not self._watched(application.namespace)

    def _watched(self, namespace: str) -> bool:
        return any(glob_or_regex_match(each, namespace) for each in self.instance.settings.application_namespaces)

    def gate(self, application: Application) -> list[Finding]:
        """What Argo CD checks before it fetches anything."""
        if self.belongs_elsewhere(application):
            return [projects.other_instance(application)]
        project = self.instance.project(application.project)
        invalid = self._destination(application)
        findings = [invalid] if invalid else []
        if not project:
            known = [
                *self.instance.projects,
                *self.instance.other_projects,
                *([] if self.instance.fleet else ["default"]),
            ]
            doubt = self.unknowns.project(application.project)
            return [projects.missing(application, self.instance.namespace, known, doubt), *findings]
        findings += self._namespace(application, project)
        doubt = self.global_doubt(project)
        findings += projects.check_sources(application, project, doubt or self.unknowns.secrets)
        if not invalid or invalid.severity == "unverified":
            cluster = self.cluster(application)
            scoped = None if cluster.server == IN_CLUSTER else self.unknowns.secrets
            findings += projects.check_destination(application, project, cluster, doubt or scoped)
        return findings

    def global_doubt(self, project: Project) -> Doubt | None:
        unseen = project.partial and not self.instance.fleet
        return unknowns.UNSEEN_GLOBAL_PROJECT if unseen else self.unknowns.global_projects

    def _destination(self, application: Application) -> Finding | None:
        server, name = application.destination_server, application.destination_name
        if malformed := destination.malformed(application):
            return malformed
        if not (found := self.instance.clusters_for(server, name)):
            disabled = server.rstrip("/") == IN_CLUSTER
            doubt = None if disabled else self.unknowns.cluster(server or name)
            return destination.unknown(application, self.instance.clusters, doubt)
        return destination.ambiguous(application, found) if len({each.server for each in found}) > 1 else None

    def _namespace(self, application: Application, project: Project) -> Iterator[Finding]:
        if application.namespace == self.instance.namespace:
            return
        if not project.permits_namespace(application.namespace):
            doubt = self.unknowns.namespace or (unknowns.UNSEEN_PROJECT if project.assumed else None)
            yield projects.denied_namespace(application, self.instance.namespace, doubt)
        elif "argocd-cmd-params-cm" in self.instance.config_maps and not self._watched(application.namespace):
            yield projects.unwatched_namespace(application)

    def may_fetch(self, gate: Sequence[Finding]) -> bool:
        """A tenant must not make us read a repository that Argo CD would not read for them."""
        return not any(
            each.severity == "error" or (each.severity == "unverified" and each.rule in _FORBIDDING) for each in gate
        )

    def access(self, project: str) -> Access:
        instance = self.instance
        complete = instance.credentials and instance.secrets_readable
        return Access(project, instance.repositories, instance.settings, complete, self.not_before)

    def target(self, project: str, cluster: Cluster) -> Target:
        instance = self.instance
        configured = (each for each in self.config.clusters if cluster.id in (each.server, each.name))
        described = next(configured, cluster)
        versions = (described.kube_version or cluster.kube_version, described.api_versions)
        if cluster.server == IN_CLUSTER and instance.discovery.kube_version:
            versions = (instance.discovery.kube_version, instance.discovery.api_versions)
        known = instance.project(project) or Project.assume(project)
        return Target(
            self.access(project),
            instance.namespace,
            *versions,
            plugin_paths=self.config.plugin_paths,
            settings_known=not self.unknowns.build_options,
            permits=known.permits_source,
        )

    def render(self, application: Application) -> list[Rendered]:
        return self.renderer.render(application, self.target(application.project, self.cluster(application)))

    def settled(self, application: Application, renders: Sequence[Rendered] | None) -> Holding:
        cluster, instance = self.cluster(application), self.instance
        manifests = (each.manifests for each in renders or ())
        resources = settle(
            manifests, application.destination_namespace, cluster.server, instance.scope, instance.settings
        )
        return Holding(application, cluster, renders, resources)

    def holding(self, application: Application) -> Holding:
        """Renders a stored Application, if its project permits that."""
        permitted = application.sources and self.may_fetch(self.gate(application))
        return self.settled(application, self.render(application) if permitted else None)
