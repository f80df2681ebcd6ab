"""Kubernetes label selectors."""

from collections.abc import Mapping
from typing import Any

from gitops_check.manifests.shapes import list_at, map_at, text_at, texts_at


def selects(selector: Any, labels: Mapping[str, Any]) -> bool:
    """An empty selector matches everything; an unknown operator, nothing."""
    if any(labels.get(key) != value for key, value in map_at(selector, "matchLabels").items()):
        return False
    for expression in list_at(selector, "matchExpressions"):
        key = text_at(expression, "key")
        among = key in labels and labels[key] in texts_at(expression, "values")
        outcomes = {"In": among, "NotIn": not among, "Exists": key in labels, "DoesNotExist": key not in labels}
        if not outcomes.get(text_at(expression, "operator")):
            return False
    return True
