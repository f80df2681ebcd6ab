"""Applies a rendered templatePatch, which is a strategic merge patch."""

import json
from typing import Any

from gitops_check.applicationsets import schema
from gitops_check.applicationsets.failures import failed, unverified
from gitops_check.base.failure import Failure, FieldPath, dotted
from gitops_check.manifests.compose import YamlError, compose
from gitops_check.manifests.shapes import Json

FIELD = ("spec", "templatePatch")
_DIRECTIVES = ("$patch", "$retainKeys", "$deleteFromPrimitiveList/", "$setElementOrder/")


def patched(application: Json, text: str, origin: str) -> Json:
    problem = f"the templatePatch for {origin} is not valid"
    try:
        patch = json.loads(text) if text.lstrip().startswith("{") else compose(text)
    except YamlError as error:
        raise (unverified if error.limit else failed)(f"{problem}: {error}", FIELD) from None
    except ValueError:
        raise failed(f"{problem}: it starts with {{ but is not JSON", FIELD, "is goTemplate: true missing?") from None
    try:
        schema.read(patch, "Template", (), stored=False)
        result: Json = schema.read(_merge(application, patch or {}, ()), "Template", (), stored=False)
    except Failure as failure:
        if failure.field == FIELD:
            raise
        rule = failure.rule.replace("spec-invalid", "render-failed")
        raise Failure(rule, f"{problem}: {failure}", failure.hint, field=FIELD) from None
    result.setdefault("spec", {})["project"] = application["spec"]["project"]
    return result


def _merge(original: Json, patch: Json, path: FieldPath) -> Json:
    if patch.get("$patch") in ("replace", "delete"):
        return {key: each for key, each in patch.items() if key != "$patch" and patch["$patch"] == "replace"}
    result = dict(original)
    for key, new in patch.items():
        old, place = original.get(key), (*path, key)
        _refuse_directive(key)
        if new is None:
            result.pop(key, None)
        elif type(old) is not type(new) or not isinstance(new, dict | list):
            result[key] = _fresh(new)
        elif "valuesObject" in path:
            message = f"Argo CD cannot merge {dotted(place)}, which both the template and the templatePatch set"
            raise failed(message, FIELD, "set that map or list in only one of them")
        elif isinstance(new, dict):
            result[key] = _merge(original[key], new, place)
        else:
            result[key] = list(dict.fromkeys(new + original[key])) if place == ("metadata", "finalizers") else new
    return result


def _fresh(value: Any) -> Any:
    """A value that the original lacks. Its nulls mean that there is nothing to set."""
    if isinstance(value, list):
        return [_fresh(each) for each in value]
    if not isinstance(value, dict):
        return value
    for key in value:
        _refuse_directive(key)
    return {key: _fresh(each) for key, each in value.items() if each is not None}


def _refuse_directive(key: str) -> None:
    if key.startswith(_DIRECTIVES):
        raise unverified(f"this use of {key.partition('/')[0]} in a templatePatch is not supported", FIELD)
