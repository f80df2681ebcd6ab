"""What is not known of an instance, and so which errors can only be unverified."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from gitops_check.facts.doubt import Doubt

NO_PROJECTS = Doubt(
    "no-projects",
    "the files declare no project and no cluster was asked",
    "use a cluster or --snapshot, or list it under projects in .gitops-check.yaml",
)
NO_CLUSTERS = Doubt(
    "no-clusters",
    "the list of clusters is not known",
    "use a cluster or --snapshot, or list it under clusters in .gitops-check.yaml",
)
NO_SECRETS = Doubt(
    "no-secrets",
    "Argo CD's Secrets, which hold its clusters and scoped repositories, could not be read",
    "allow listing Secrets in Argo CD's namespace, or list the clusters in the configuration",
)
NO_NAMESPACE = Doubt(
    "no-namespace",
    "nothing in the files shows which namespace is Argo CD's",
    "pass --argocd-namespace, or set argocdNamespace in .gitops-check.yaml",
)
UNSEEN_PROJECT = Doubt(
    "unseen-project",
    "the project itself was not seen",
    "use a cluster or --snapshot, or include the AppProject's file",
)
UNSEEN_GLOBAL_PROJECT = Doubt(
    "unseen-global-project",
    "a global project that was not seen may permit it",
    "use a cluster or --snapshot, or give globalProjects under settings in .gitops-check.yaml and include that project",
)
GUESSED_ROOT = Doubt(
    "guessed-root",
    "nothing shows that this root is deployed as it was checked",
    "name it, with its values, under roots in .gitops-check.yaml",
)
GUESSED_OBJECT = Doubt(
    "guessed-object",
    "its kustomization could not be built, and may change it",
    "let the kustomization's remote resources be fetched",
)


class Topic(Enum):
    """Something about Argo CD itself that a source may define."""

    PROJECTS = auto()
    CLUSTERS = auto()
    GLOBAL_PROJECTS = auto()
    BUILD_OPTIONS = auto()


@dataclass(frozen=True)
class UnrenderedSource:
    """A source that did not render, and so may define projects, clusters or settings that were not seen."""

    # The id of its Application, or the path of its folder; and how a message names it.
    id: str
    title: str
    # Its spec, values and files, as far as they could be read, and the topics that occur in them.
    text: str
    topics: frozenset[Topic]
    # Nothing of it could be read, and it deploys to Argo CD's namespace: it may hold anything.
    opaque: bool

    def may_define(self, topic: Topic, name: str) -> bool:
        if self.opaque:
            return True
        return topic in self.topics and bool(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", self.text))


@dataclass(frozen=True)
class Unknowns:
    """The gaps in what is known of an instance, each with the doubt that it casts. The default has no gaps."""

    projects: Doubt | None = None
    clusters: Doubt | None = None
    namespace: Doubt | None = None
    global_projects: Doubt | None = None
    # The repositories and clusters that Secrets add to a project.
    secrets: Doubt | None = None
    build_options: bool = False
    unrendered: tuple[UnrenderedSource, ...] = ()

    def project(self, name: str) -> Doubt | None:
        """Why a project that was not found may exist all the same."""
        return self.projects or self._in_unrendered(Topic.PROJECTS, name, "projects")

    def cluster(self, name: str) -> Doubt | None:
        """Why a cluster that was not found may be registered all the same."""
        return self.clusters or self._in_unrendered(Topic.CLUSTERS, name, "clusters")

    def _in_unrendered(self, topic: Topic, name: str, setting: str) -> Doubt | None:
        for source in self.unrendered:
            if source.may_define(topic, name):
                return Doubt(
                    f"unrendered {source.id}",
                    f"{source.title} did not render and may define it",
                    f"let that source render, or list it under {setting} in .gitops-check.yaml",
                )
        return None
