"""Turns an ApplicationSet into its Applications."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gitops_check.argocd.secrets import Cluster
from gitops_check.argocd.settings import Settings
from gitops_check.base.failure import Failure
from gitops_check.manifests.shapes import Json
from gitops_check.sources.tree import Tree


@dataclass(frozen=True)
class Surroundings:
    """What generators may ask."""

    # By URL and revision. Raises Failure.
    git: Callable[[str, str], Tree]
    clusters: Sequence[Cluster]
    # False when there may be more clusters than those.
    clusters_complete: bool
    settings: Settings


@dataclass(frozen=True)
class Expansion:
    # Whole Application objects, with the set's namespace and an ownerReference to it. Repeated names stay.
    applications: tuple[Json, ...]
    # Their `field` is relative to the ApplicationSet.
    failures: tuple[Failure, ...]


def expand(application_set: Json, namespace: str, surroundings: Surroundings) -> Expansion:
    raise NotImplementedError
