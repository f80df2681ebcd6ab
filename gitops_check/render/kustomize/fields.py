"""The fields in which a kustomization, or a built-in plugin's configuration, names files."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from gitops_check.base.failure import FieldPath
from gitops_check.render.reasons import Reason

_GENERATOR = ("files.*", "envs.*", "env")
RESOURCES = ("resources.*", "bases.*", "components.*")
PLUGINS = ("generators.*", "transformers.*", "validators.*")
FILES = (
    *("configurations.*", "crds.*", "openapi.path", "replacements.*.path"),
    *("patches.*.path", "patchesJson6902.*.path", "patchesStrategicMerge.*"),
    *(f"{kind}.*.{field}" for kind in ("configMapGenerator", "secretGenerator") for field in _GENERATOR),
)
PLUGIN_FILES = {
    "ConfigMapGenerator": _GENERATOR,
    "SecretGenerator": _GENERATOR,
    "PatchTransformer": ("path",),
    "PatchJson6902Transformer": ("path",),
    "PatchStrategicMergeTransformer": ("paths.*",),
    "ReplacementTransformer": ("replacements.*.path",),
    "ValueAddTransformer": ("targetFilePath",),
}
CHART_FILES = ("valuesFile", "additionalValuesFiles.*")
# What helmChartInflationGenerator calls the fields of helmCharts.
OLD_CHART_FIELDS = {"name": "chartName", "version": "chartVersion", "repo": "chartRepoUrl", "valuesFile": "values"}
# A folder of plugin configurations that has only these leaves the paths in them as they are.
PLAIN_FIELDS = {"apiversion", "kind", "metadata", "resources", "bases", "namespace", "nameprefix", "namesuffix"}


def values_at(document: Any, pattern: str, at: FieldPath = ()) -> list[tuple[FieldPath, Any]]:
    """Each match of a pattern such as patches.*.path. Like Kustomize, it ignores letter case."""
    found = [(at, document)]
    for step in pattern.casefold().split("."):
        found = [((*path, key), node[key]) for path, node in found for key in _keys(node, step)]
    return found


def _keys(node: Any, step: str) -> list[Any]:
    if step == "*":
        return list(range(len(node))) if isinstance(node, list) else []
    keys = [key for key in node if key.casefold() == step] if isinstance(node, dict) else []
    if len(keys) > 1:
        message = f"a kustomization has both {keys[0]} and {keys[1]}"
        raise Reason.KUSTOMIZATION_AMBIGUOUS.failure(message, "keep one", facts=tuple(keys), certain=False)
    return keys


def entries(document: Any, patterns: tuple[str, ...], at: FieldPath = ()) -> Iterator[tuple[FieldPath, str]]:
    # A kustomization uses few of the many fields, so most patterns end at their first step.
    present = {key.casefold() for key in document} if isinstance(document, dict) else set()
    for pattern in patterns:
        if pattern.partition(".")[0].casefold() in present:
            found = values_at(document, pattern, at)
            yield from ((path, value) for path, value in found if value and isinstance(value, str))


def text_of(document: Any, pattern: str) -> str:
    return next((text for _, text in entries(document, (pattern,))), "")


def changed(document: Any, changes: Mapping[FieldPath, Any]) -> Any:
    """A copy with new values at those paths. The round trip parts what YAML's aliases share."""
    copy = json.loads(json.dumps(document))
    for path, value in changes.items():
        node = copy
        for step in path[:-1]:
            node = node[step]
        node[path[-1]] = value
    return copy
