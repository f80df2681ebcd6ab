"""The AppProjects of an Argo CD instance."""

from collections.abc import Collection, Mapping, Sequence

from gitops_check.argocd.project import Project, effective_project
from gitops_check.argocd.secrets import Cluster, Repository
from gitops_check.argocd.settings import Settings
from gitops_check.manifests.manifest import Manifest


class Projects:
    """The projects by name. What each one permits is worked out when it is first asked for."""

    def __init__(
        self,
        declared: Mapping[str, Manifest],
        assumed: Collection[str],
        settings: Settings,
        repositories: Sequence[Repository],
        clusters: Sequence[Cluster],
    ) -> None:
        self.declared = declared
        self._assumed = assumed
        self._settings, self._repositories, self._clusters = settings, repositories, clusters
        self._effective: dict[str, Project] = {}

    @property
    def names(self) -> list[str]:
        return [*self.declared, *self._assumed]

    def get(self, name: str) -> Project | None:
        """A project that is only assumed to exist permits everything."""
        if name not in self.declared:
            return Project.assume(name) if name in self._assumed else None
        if name not in self._effective:
            self._effective[name] = effective_project(
                name, self.declared, self._settings, self._repositories, self._clusters
            )
        return self._effective[name]
