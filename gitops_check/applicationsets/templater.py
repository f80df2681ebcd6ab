"""Fills parameters into strings, in either of an ApplicationSet's two dialects."""

import re
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from gitops_check.applicationsets.failures import failed, unverified
from gitops_check.applicationsets.gotemplate.execute import execute
from gitops_check.applicationsets.gotemplate.values import TemplateError, Unsupported, within_limit
from gitops_check.base import limits
from gitops_check.base.failure import Failure, FieldPath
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


class Exhausted(Exception):
    """The whole set has taken too much time or space."""


class Templater:
    def __init__(self, spec: Json) -> None:
        self.go: bool = spec.get("goTemplate", False)
        self.missing_key = "default"
        self.deadline = time.monotonic() + SECONDS
        self.size = 0
        for index, option in enumerate(spec.get("goTemplateOptions", []) if self.go else []):
            if option not in _OPTIONS:
                hint = did_you_mean(option, _OPTIONS) or "the usual option is missingkey=error"
                field = ("spec", "goTemplateOptions", index)
                raise Failure("spec-invalid", f'Go has no template option "{option}"', hint, field=field)
            self.missing_key = option.partition("=")[2]

    def spend(self, size: int) -> None:
        self.size += size
        if self.size > limits.RENDER_BYTES:
            raise Exhausted(f"an ApplicationSet generates more than {limits.RENDER_BYTES // limits.MB} MB")
        if time.monotonic() > self.deadline:
            raise Exhausted(f"an ApplicationSet takes more than {SECONDS:.0f} seconds to expand")

    def text(self, text: str, row: Row, field: FieldPath, missing_key: str | None = None) -> str:
        try:
            if "{{" in text and self.go:
                text = execute(text, row.parameters, missing_key or self.missing_key, self.deadline)
            elif "{{" in text:
                text = _substitute(text, row.parameters)
        except TemplateError as error:
            raise failed(f"the template fails for {row.origin}: {error}", field, error.hint) from None
        except Unsupported as error:
            raise unverified(str(error), field) from None
        self.spend(len(text) + 10)
        return text

    def tree(self, value: Any, row: Row, field: FieldPath, spare: Callable[[FieldPath], bool] | None = None) -> Any:
        """Each string and key on its own. As in Argo CD, a key whose value is null is lost."""
        if isinstance(value, str):
            return self.text(value, row, field)
        if isinstance(value, list):
            self.spend(10 * len(value))
            return [self.tree(each, row, (*field, index), spare) for index, each in enumerate(value)]
        if not isinstance(value, dict) or (spare and spare(field)):
            return value
        return {
            self.text(key, row, (*field, key)): self.tree(each, row, (*field, key), spare)
            for key, each in value.items()
            if each is not None
        }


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
