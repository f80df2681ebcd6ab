"""What generators do to their rows: flatten them, filter them and add `values`."""

import contextlib
import re
from typing import Any

from gitops_check.applicationsets.failures import failed, unverified
from gitops_check.applicationsets.gotemplate.formatting import show
from gitops_check.applicationsets.gotemplate.values import Slice, StringMap
from gitops_check.applicationsets.templater import Row, Templater
from gitops_check.base.failure import Failure, FieldPath
from gitops_check.manifests.shapes import Json

_NAME = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
SUBDOMAIN = rf"(?![^/]{{254}}){_LABEL}(\.{_LABEL})*"


def flatten(parameters: Json) -> dict[str, str]:
    """{"a": {"b": [1]}} as {"a.b.0": "1"}."""
    flat = {}
    pending: list[tuple[str, Any]] = list(parameters.items())
    for key, value in pending:
        if isinstance(value, dict):
            pending += [(f"{key}.{name}", each) for name, each in value.items()]
        elif isinstance(value, list) and not isinstance(value, Slice):
            pending += [(f"{key}.{index}", each) for index, each in enumerate(value)]
        else:
            flat[key] = show(value)
    return flat


def check_selector(selector: Json, field: FieldPath, *, of_labels: bool) -> None:
    """Raises Failure if Argo CD would refuse it. A selector of parameters may hold any value."""
    terms = [((*field, "matchLabels", key), key, "In", [each]) for key, each in selector.get("matchLabels", {}).items()]
    for index, each in enumerate(selector.get("matchExpressions", [])):
        terms.append(((*field, "matchExpressions", index), each["key"], each["operator"], each.get("values", [])))
    for place, key, operator, values in terms:
        if operator not in ("In", "NotIn", "Exists", "DoesNotExist"):
            raise failed(f'a selector has no operator "{operator}"', place, "use In, NotIn, Exists or DoesNotExist")
        if bool(values) != operator.endswith("In"):
            raise failed(f"the operator {operator} {'takes no' if values else 'needs'} values", place)
        if not re.fullmatch(f"({SUBDOMAIN}/)?{_NAME}", key, re.ASCII):
            raise failed(f'a selector cannot have the key "{key}"', place, "it must be a valid label key")
        for value in values if of_labels else ():
            if not re.fullmatch(f"({_NAME})?", value, re.ASCII):
                raise failed(f'a cluster selector cannot have the value "{value}"', place, "it must be a valid label")


def with_values(row: Row, generator: Json, field: FieldPath, templater: Templater, outer: Row | None) -> Row:
    """Adds the generator's `values`. `outer` is the row of a matrix's first generator, if this is in its second."""
    values = StringMap()
    for key, text in generator.get("values", {}).items():
        place, early = (*field, "values", key), text
        if outer:
            with contextlib.suppress(Failure):
                early = templater.text(text, outer, place, "error")
        try:
            values[key] = templater.text(text, row, place)
        except Failure:
            if early == text:
                raise
        if early not in (text, values.get(key)):
            cause = "whether `values` can read the parameters of a matrix's first generator depends on the version"
            raise unverified(cause, place, "Argo CD 3.4 cannot; use those parameters in the template instead")
    if values:
        row.parameters.update({"values": values} if templater.go else {f"values.{key}": values[key] for key in values})
    return row
