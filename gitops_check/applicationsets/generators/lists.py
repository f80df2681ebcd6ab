"""The list generator."""

from typing import Any

from gitops_check.applicationsets.failures import Reason, failed, unreadable
from gitops_check.applicationsets.gotemplate.values import from_json
from gitops_check.applicationsets.templater import Row
from gitops_check.base.failure import FieldPath
from gitops_check.manifests.compose import YamlError, compose
from gitops_check.manifests.scalars import type_name
from gitops_check.manifests.shapes import Json


def list_rows(generator: Json, field: FieldPath, *, go: bool) -> list[Row]:
    elements = []
    for index, element in enumerate(generator.get("elements", [])):
        place = (*field, "elements", index)
        elements.append(_element(element, place) if go else _strings(_element(element, place), place))
    place = (*field, "elementsYaml")
    try:
        more = compose(generator.get("elementsYaml", ""))
    except YamlError as error:
        message = f"cannot read elementsYaml: {error}"
        raise unreadable(Reason.ELEMENT_INVALID, message, place, over_limit=error.limit) from None
    if more is not None and not isinstance(more, list):
        message = f"elementsYaml holds a {type_name(more)}, not a list"
        raise failed(Reason.ELEMENT_INVALID, message, place, "write the list with toJson")
    elements += [_element(element, place) for element in more or []]
    return [Row(element, f"element {number} of the list") for number, element in enumerate(elements, 1)]


def _element(element: Any, field: FieldPath) -> Json:
    if element is not None and not isinstance(element, dict):
        message = f"an element is a {type_name(element)}, not a map"
        raise failed(Reason.ELEMENT_INVALID, message, field, "write it as `- name: value`")
    parameters: Json = from_json(element or {})
    return parameters


def _strings(element: Json, field: FieldPath) -> Json:
    """The default dialect takes only strings, at the top or under `values`."""
    values = element.pop("values", {})
    if not isinstance(values, dict):
        hint = "rename it, or set goTemplate: true"
        raise failed(Reason.ELEMENT_INVALID, "an element's values must be a map", (*field, "values"), hint)
    paths = {(key,): value for key, value in element.items()} | {
        ("values", key): value for key, value in values.items()
    }
    for path, value in paths.items():
        if not isinstance(value, str):
            found = "null" if value is None else f"a {type_name(value)}"
            hint = "set goTemplate: true" if isinstance(value, dict | list) else "put it in quotes"
            message = f"{'.'.join(path)} is {found}, but without goTemplate it must be a string"
            raise failed(Reason.ELEMENT_INVALID, message, (*field, *path), hint)
    return {".".join(path): value for path, value in paths.items()}
