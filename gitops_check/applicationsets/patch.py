"""Applies a rendered templatePatch, which is a strategic merge patch."""

import json
from dataclasses import replace
from typing import Any

from gitops_check.applicationsets import schema
from gitops_check.applicationsets.failures import Reason, failed, unreadable, unverified
from gitops_check.base.failure import Failure, FieldPath, dotted
from gitops_check.manifests.compose import YamlError, compose
from gitops_check.manifests.shapes import Json

FIELD = ("spec", "templatePatch")
_DIRECTIVES = ("$patch", "$retainKeys", "$deleteFromPrimitiveList/", "$setElementOrder/")


def patched(application: Json, text: str, origin: str) -> tuple[Json, Any]:
    """The patched Application, and the patch as it was parsed. `origin` names the row in messages."""
    problem = f"the templatePatch for {origin} is not valid"
    try:
        patch = json.loads(text) if text.lstrip().startswith("{") else compose(text)
    except YamlError as error:
        raise unreadable(Reason.PATCH_INVALID, f"{problem}: {error}", FIELD, over_limit=error.limit) from None
    except ValueError:
        message = f"{problem}: it starts with {{ but is not JSON"
        raise failed(Reason.PATCH_INVALID, message, FIELD, "is goTemplate: true missing?") from None
    try:
        schema.read(patch, "Template", (), stored=False)
        result: Json = schema.read(_merge(application, patch or {}, ()), "Template", (), stored=False)
    except Failure as failure:
        if failure.field == FIELD:
            raise
        rule = failure.rule.replace("spec-invalid", "render-failed")
        raise replace(failure, rule=rule, message=f"{problem}: {failure}", field=FIELD) from None
    result.setdefault("spec", {})["project"] = application["spec"]["project"]
    return result, patch


def _merge(original: Json, patch: Json, path: FieldPath) -> Json:
    if patch.get("$patch") in ("replace", "delete"):
        return {key: item for key, item in patch.items() if key != "$patch" and patch["$patch"] == "replace"}
    result = dict(original)
    for key, new in patch.items():
        old, place = original.get(key), (*path, key)
        _refuse_directive(key)
        if new is None:
            result.pop(key, None)
        elif type(old) is not type(new) or not isinstance(new, dict | list):
            result[key] = _without_nulls(new)
        elif "valuesObject" in path:
            message = f"Argo CD cannot merge {dotted(place)}, which both the template and the templatePatch set"
            hint = "set that map or list in only one of them"
            raise failed(Reason.PATCH_CLASH, message, FIELD, hint, value=dotted(place))
        elif isinstance(new, dict):
            result[key] = _merge(original[key], new, place)
        else:
            result[key] = list(dict.fromkeys(new + original[key])) if place == ("metadata", "finalizers") else new
    return result


def _without_nulls(value: Any) -> Any:
    """For a value that the original lacks. In a patch a null deletes a key, and here there is none to delete."""
    if isinstance(value, list):
        return [_without_nulls(item) for item in value]
    if not isinstance(value, dict):
        return value
    for key in value:
        _refuse_directive(key)
    return {key: _without_nulls(item) for key, item in value.items() if item is not None}


def _refuse_directive(key: str) -> None:
    if key.startswith(_DIRECTIVES):
        directive = key.partition("/")[0]
        cause = f"this use of {directive} in a templatePatch is not supported"
        raise unverified(Reason.UNSUPPORTED, cause, FIELD, value=directive)
