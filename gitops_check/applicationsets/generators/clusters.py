"""The clusters generator."""

import re
from collections.abc import Sequence
from typing import Any

from gitops_check.applicationsets.gotemplate.strings import normalize
from gitops_check.applicationsets.gotemplate.values import StringMap
from gitops_check.applicationsets.templater import Row
from gitops_check.argocd.secrets import IN_CLUSTER, SECRET_TYPE, Cluster
from gitops_check.argocd.selectors import selects
from gitops_check.manifests.shapes import Json

_METADATA = re.compile(r"""\.metadata\b|["`]metadata["`]|\bmetadata\.(labels|annotations)""")


def cluster_rows(clusters: Sequence[Cluster], selector: Json, *, go: bool, implicit: bool) -> list[Row]:
    """With `implicit`, an empty selector also yields the cluster that Argo CD runs in, unless that has a Secret."""
    registered = (cluster for cluster in clusters if not cluster.implicit)
    chosen = {cluster.name: cluster for cluster in registered if selects(selector, _labels(cluster))}
    rows = []
    for cluster in chosen.values():
        rows.append(row := _row(cluster))
        metadata = {"annotations": StringMap(cluster.annotations), "labels": _labels(cluster)}
        if go:
            row.parameters["metadata"] = {name: pairs for name, pairs in metadata.items() if pairs}
        else:
            row.parameters.update(
                {f"metadata.{name}.{key}": pairs[key] for name, pairs in metadata.items() for key in pairs}
            )
    if implicit and not selector and all(cluster.server != IN_CLUSTER for cluster in chosen.values()):
        rows.append(_row(Cluster("in-cluster", IN_CLUSTER)))
    return rows


def reads_metadata(value: Any) -> bool:
    """Whether some part of an ApplicationSet may look at a cluster's labels or annotations."""
    if isinstance(value, dict | list):
        return any(map(reads_metadata, [*value, *value.values()] if isinstance(value, dict) else value))
    return isinstance(value, str) and _METADATA.search(value) is not None


def _labels(cluster: Cluster) -> StringMap:
    return StringMap({**cluster.labels, SECRET_TYPE: "cluster"})


def _row(cluster: Cluster) -> Row:
    names = {"name": cluster.name, "nameNormalized": normalize(cluster.name)}
    return Row({**names, "server": cluster.server, "project": cluster.project}, f"the cluster {cluster.name}")
