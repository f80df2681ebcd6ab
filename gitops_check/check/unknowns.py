"""What is not known of an instance, and so which errors can only be unverified."""

import re
from dataclasses import dataclass

from gitops_check.rules.rule import Doubt

NO_PROJECTS = Doubt(
    "the files declare no project and no cluster was asked",
    "use a cluster or --snapshot, or list it under projects in .gitops-check.yaml",
)
NO_CLUSTERS = Doubt(
    "the list of clusters is not known",
    "use a cluster or --snapshot, or list it under clusters in .gitops-check.yaml",
)
NO_SECRETS = Doubt(
    "Argo CD's Secrets, which hold its clusters and scoped repositories, could not be read",
    "allow listing Secrets in Argo CD's namespace, or list the clusters in the configuration",
)
NO_NAMESPACE = Doubt(
    "nothing in the files shows which namespace is Argo CD's",
    "pass --argocd-namespace, or set argocdNamespace in .gitops-check.yaml",
)
UNSEEN_PROJECT = Doubt(
    "the project itself was not seen",
    "use a cluster or --snapshot, or include the AppProject's file",
)
UNSEEN_GLOBAL_PROJECT = Doubt(
    "a global project that was not seen may permit it",
    "use a cluster or --snapshot, or give globalProjects under settings in .gitops-check.yaml and include that project",
)
GUESSED_ROOT = Doubt(
    "nothing shows that this root is deployed as it was checked",
    "name it, with its values, under roots in .gitops-check.yaml",
)
GUESSED_OBJECT = Doubt(
    "its kustomization could not be built, and may change it",
    "let the kustomization's remote resources be fetched",
)


@dataclass(frozen=True)
class BlindSpot:
    """A source that did not render."""

    title: str
    # Its spec, values and files, as far as they could be read.
    text: str
    # Nothing of it could be read, and it deploys to Argo CD's namespace: it may hold anything.
    opaque: bool

    def mentions(self, name: str, *signs: str) -> bool:
        if self.opaque:
            return True
        named = re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", self.text)
        return bool(named) and (not signs or any(each in self.text for each in signs))


@dataclass(frozen=True)
class Unknowns:
    """The default is complete knowledge."""

    projects: Doubt | None = None
    clusters: Doubt | None = None
    namespace: Doubt | None = None
    global_projects: Doubt | None = None
    # Scoped repositories and clusters.
    secrets: Doubt | None = None
    build_options: bool = False
    blind_spots: tuple[BlindSpot, ...] = ()

    def project(self, name: str) -> Doubt | None:
        return self.projects or self._hidden(name, "projects", "AppProject", "rojects")

    def cluster(self, name: str) -> Doubt | None:
        return self.clusters or self._hidden(name, "clusters", "secret-type", "clusterCredentials")

    def _hidden(self, name: str, setting: str, *signs: str) -> Doubt | None:
        for each in self.blind_spots:
            if each.mentions(name, *signs):
                remedy = f"let that source render, or list it under {setting} in .gitops-check.yaml"
                return Doubt(f"{each.title} did not render and may define it", remedy)
        return None
