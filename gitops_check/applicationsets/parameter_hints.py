"""Says how to write a parameter that a template names wrongly, often in the other dialect's way."""

import re
from collections.abc import Collection

from gitops_check.applicationsets.gotemplate.references import references
from gitops_check.applicationsets.gotemplate.values import TemplateError, Unsupported
from gitops_check.base.suggest import did_you_mean
from gitops_check.manifests.shapes import Json

# A tag of the default dialect.
TAG = re.compile(r"\{\{([^{}]{0,300})\}\}")
_DEFAULT_NAME = re.compile(r"\.?(?P<name>\w[\w./-]*)(\[(?P<segment>\d{1,3})\])?")


def default_dialect_hint(name: str, parameters: Collection[str]) -> str:
    """For a `{{name}}` that is not among the parameters."""
    if name.startswith(".") or re.search(r"[ |]", name):
        own = _without_go(name.removeprefix("."))
        return "set goTemplate: true" + (f", or write {{{{{own}}}}}" if own in parameters else "")
    if (own := _without_go(name)) in parameters:
        return f"without goTemplate, write {{{{{own}}}}}"
    if re.fullmatch(r".*path\[\d+\]", name) and name.partition("[")[0] in parameters:
        return "the path has fewer segments than that; the first is [0]"
    return did_you_mean(name, parameters) or _listing(parameters)


def _without_go(name: str) -> str:
    return re.sub(r"\bpath\.path$", "path", name)


def go_hint(text: str, parameters: Json) -> str | None:
    """For a Go template that fails, or that prints a map or `<no value>`, if a parameter's name explains it."""
    for tag in TAG.findall(text):
        written = _DEFAULT_NAME.fullmatch(tag.strip())
        if written and (better := _with_go(written, parameters)) and better != written[0]:
            # Plain names are the commonest slip, and deserve the rule behind it.
            if better == f".{written[0]}":
                return f"with goTemplate, a parameter starts with a dot: {better}"
            return f"with goTemplate, write {{{{ {better} }}}}"
    try:
        paths = [reference.path for reference in references(text) if reference.use == "value"]
    except (TemplateError, Unsupported):
        return None
    for path in paths:
        value = parameters
        for depth, key in enumerate(path):
            if not isinstance(value, dict):
                break
            if key not in value:
                return _missing_key_hint(path[: depth + 1], value, parameters)
            value = value[key]
    return None


def _with_go(written: re.Match[str], parameters: Json) -> str | None:
    """The Go form of a name in the default dialect, if there is such a parameter."""
    steps = written["name"].split(".")
    value, path = parameters, ""
    while steps and isinstance(value, dict) and steps[0] in value and steps[0].isidentifier():
        path, value = f"{path}.{steps[0]}", value[steps.pop(0)]
    if not path:
        return None
    if steps:
        # The keys of labels and annotations often hold dots, dashes and slashes.
        key = ".".join(steps)
        return f'index {path} "{key}"' if isinstance(value, dict) and key in value else None
    if isinstance(value, dict) and "segments" in value:
        return f"index {path}.segments {written['segment']}" if written["segment"] else f"{path}.path"
    return None if written["segment"] else path


def _missing_key_hint(path: tuple[str, ...], siblings: Json, parameters: Json) -> str | None:
    if close := did_you_mean(path[-1], siblings):
        return close
    # A pathParamPrefix, or `values`, puts a parameter one level further down.
    for name, inner in parameters.items():
        if isinstance(inner, dict) and path[0] in inner and path[0] not in parameters:
            return f"it is under .{name}, as in {{{{ .{name}.{'.'.join(path)} }}}}"
    return None


def _listing(parameters: Collection[str]) -> str:
    names = sorted(parameters)
    return f"the parameters are {', '.join(names[:8])}{' and more' * (len(names) > 8)}" if names else "there are none"
