"""What is taken to exist in an instance, although no object of the instance shows it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gitops_check.argocd.plugins.definition import Plugin
from gitops_check.argocd.plugins.search import Mount
from gitops_check.argocd.secrets import Cluster


@dataclass(frozen=True)
class Assumptions:
    """They come from the configuration file and from rendered CRDs. The instance's own objects win over them."""

    settings: Mapping[str, str] = field(default_factory=dict)
    projects: tuple[str, ...] = ()
    clusters: tuple[Cluster, ...] = ()
    # By group and kind: True for a namespaced kind.
    scopes: Mapping[tuple[str, str], bool] = field(default_factory=dict)
    # Config management plugins, and the mounts of their sidecars, from files that were not rendered.
    plugins: tuple[Plugin, ...] = ()
    plugin_mounts: frozenset[Mount] = frozenset()
