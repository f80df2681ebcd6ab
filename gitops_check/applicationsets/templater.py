"""Fills parameters into strings, in either of an ApplicationSet's two dialects."""

import re
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from gitops_check.applicationsets.failures import Reason, failed, invalid, unverified
from gitops_check.applicationsets.gotemplate.execute import execute
from gitops_check.applicationsets.gotemplate.references import Reference, references
from gitops_check.applicationsets.gotemplate.values import MissingParameter, TemplateError, Unsupported, within_limit
from gitops_check.applicationsets.parameter_hints import TAG, go_hint
from gitops_check.applicationsets.placeholders import Assumptions, Unknown, plain
from gitops_check.base import limits
from gitops_check.base.failure import FieldPath
from gitops_check.base.suggest import did_you_mean
from gitops_check.manifests.shapes import Json

# For one ApplicationSet, not counting Git. Thousands of Applications take about a second.
SECONDS = 30.0

_OPTIONS = [f"missingkey={mode}" for mode in ("default", "invalid", "zero", "error")]


class Row(NamedTuple):
    """The parameters of one Application."""

    parameters: Json
    # For messages: "cluster edge", "apps/web/config.json".
    origin: str
    # Only for a row that is made up, because the generator's real rows are not known.
    assumptions: Assumptions | None = None


class Exhausted(Exception):
    """The whole set has taken too much time or space."""


class Templater:
    """Fills in the templates of one ApplicationSet, and keeps count of the time and space that they take."""

    def __init__(self, spec: Json) -> None:
        self.go: bool = spec.get("goTemplate", False)
        self.missing_key = "default"
        self.deadline = time.monotonic() + SECONDS
        self.size = 0
        for index, option in enumerate(spec.get("goTemplateOptions", []) if self.go else []):
            if option not in _OPTIONS:
                hint = did_you_mean(option, _OPTIONS) or "the usual option is missingkey=error"
                message, field = f'Go has no template option "{option}"', ("spec", "goTemplateOptions", index)
                raise invalid(Reason.TEMPLATE_OPTION_UNKNOWN, message, field, hint, value=option)
            self.missing_key = option.partition("=")[2]

    def spend(self, size: int) -> None:
        self.size += size
        if self.size > limits.RENDER_BYTES:
            raise Exhausted(f"an ApplicationSet generates more than {limits.RENDER_BYTES // limits.MB} MB")
        if time.monotonic() > self.deadline:
            raise Exhausted(f"an ApplicationSet takes more than {SECONDS:.0f} seconds to expand")

    def text(self, text: str, row: Row, field: FieldPath, missing_key: str | None = None) -> str:
        """The result is an `Unknown` if the template reads a parameter whose real value is not known."""
        result = self._filled(text, row, field, missing_key or self.missing_key) if "{{" in text else text
        self.spend(len(result) + 10)
        return result

    def _filled(self, text: str, row: Row, field: FieldPath, missing_key: str) -> str:
        parameters, read, reads_unknown = row.parameters, tuple[Reference, ...](), False
        try:
            if row.assumptions:
                read = references(plain(text)) if self.go else _tags(text)
                parameters, reads_unknown = row.assumptions.parameters_for(parameters, read)
            if self.go:
                result = execute(plain(text), parameters, missing_key, self.deadline)
            else:
                result = _substitute(text, parameters)
        except TemplateError as error:
            # A parameter that no such row can have is missing whatever the unknown values are.
            misnamed = isinstance(error, MissingParameter) and any(
                reference.path[: len(error.path)] == error.path for reference in read
            )
            if reads_unknown and not misnamed:
                cause = "a template cannot be filled in without the generator's real rows"
                raise unverified(Reason.NEEDS_REAL_ROW, cause, field) from None
            hint = (go_hint(text, parameters) if self.go else None) or error.hint
            message = f"the template fails for {row.origin}: {error}"
            raise failed(Reason.TEMPLATE_FAILS, message, field, hint, value=text[:200]) from None
        except Unsupported as error:
            raise unverified(Reason.UNSUPPORTED, str(error), field, value=error.function) from None
        return Unknown(result) if reads_unknown or isinstance(text, Unknown) else result

    def tree(self, value: Any, row: Row, field: FieldPath, spare: Callable[[FieldPath], bool] | None = None) -> Any:
        """Fills in each string and each key as a template of its own, except in the maps that `spare` picks.

        As in Argo CD, a key whose value is null is dropped.
        """
        if isinstance(value, str):
            return self.text(value, row, field)
        if isinstance(value, list):
            self.spend(10 * len(value))
            return [self.tree(item, row, (*field, index), spare) for index, item in enumerate(value)]
        if not isinstance(value, dict) or (spare and spare(field)):
            return value
        return {
            self.text(key, row, (*field, key)): self.tree(item, row, (*field, key), spare)
            for key, item in value.items()
            if item is not None
        }


def _tags(text: str) -> tuple[Reference, ...]:
    """The tags that can be the names of parameters in the default dialect."""
    names = map(str.strip, TAG.findall(text))
    return tuple(Reference((name,)) for name in names if re.fullmatch(r"\w[\w./-]*", name))


def _substitute(text: str, parameters: Json) -> str:
    """The default dialect leaves an unknown {{name}} as it is."""
    if not re.search(r"(?m)^(?>.*?\{\{).*\}\}", text):
        return text
    parts, at, size = [], 0, 0
    while (start := text.find("{{", at)) >= 0:
        if (end := text.find("}}", start + 2)) < 0:
            raise TemplateError("a {{ is never closed")
        name = text[start + 2 : end].strip()
        value = parameters.get(name) if name else None
        parts += [text[at:start], value if isinstance(value, str) else text[start : end + 2]]
        within_limit(size := size + len(parts[-1]))
        at = end + 2
    return "".join(parts) + text[at:]
