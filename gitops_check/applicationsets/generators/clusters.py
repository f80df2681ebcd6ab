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
    chosen = {each.name: each for each in clusters if not each.implicit and selects(selector, _labels(each))}
    rows = []
    for cluster in chosen.values():
        rows.append(row := _row(cluster))
        metadata = {"annotations": StringMap(cluster.annotations), "labels": _labels(cluster)}
        if go:
            row.parameters["metadata"] = {name: each for name, each in metadata.items() if each}
        else:
            row.parameters.update(
                {f"metadata.{name}.{key}": each[key] for name, each in metadata.items() for key in each}
            )
    if implicit and not selector and all(each.server != IN_CLUSTER for each in chosen.values()):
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
