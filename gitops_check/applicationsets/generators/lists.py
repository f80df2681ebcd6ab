"""The list generator."""

from typing import Any

from gitops_check.applicationsets.failures import failed, unverified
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
        raise (unverified if error.limit else failed)(f"cannot read elementsYaml: {error}", place) from None
    if more is not None and not isinstance(more, list):
        raise failed(f"elementsYaml holds a {type_name(more)}, not a list", place, "write the list with toJson")
    elements += [_element(each, place) for each in more or []]
    return [Row(each, f"element {number} of the list") for number, each in enumerate(elements, 1)]


def _element(element: Any, field: FieldPath) -> Json:
    if element is not None and not isinstance(element, dict):
        raise failed(f"an element is a {type_name(element)}, not a map", field, "write it as `- name: value`")
    parameters: Json = from_json(element or {})
    return parameters


def _strings(element: Json, field: FieldPath) -> Json:
    """The default dialect takes only strings, at the top or under `values`."""
    values = element.pop("values", {})
    if not isinstance(values, dict):
        raise failed("an element's values must be a map", (*field, "values"), "rename it, or set goTemplate: true")
    paths = {(key,): each for key, each in element.items()} | {("values", key): each for key, each in values.items()}
    for path, value in paths.items():
        if not isinstance(value, str):
            found = "null" if value is None else f"a {type_name(value)}"
            hint = "set goTemplate: true" if isinstance(value, dict | list) else "put it in quotes"
            raise failed(
                f"{'.'.join(path)} is {found}, but without goTemplate it must be a string", (*field, *path), hint
            )
    return {".".join(path): value for path, value in paths.items()}
