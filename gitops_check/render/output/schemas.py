"""Blanks the schemas of CRDs. They are most of what large charts render, and no check reads them."""

import re

from gitops_check.manifests.documents import documents
from gitops_check.manifests.events import has_sound_syntax
from gitops_check.manifests.lines import count_breaks

_KEY = "openAPIV3Schema:"
_START = re.compile(rf"{_KEY} *\r?(?=\n)")
_CRD = re.compile(r"\nkind: CustomResourceDefinition\s")
# With one of these, Argo CD may refuse a document whose syntax is sound.
_DOUBTFUL = ("\\/", ": {{", "- {{", ": *", "- *", ": &", " null:")


def without_schemas(text: str) -> str:
    """Every line keeps its number. A document that may have a fault stays whole, so that parsing explains it."""
    return "\n---".join(map(_blanked, text.split("\n---"))) if _KEY in text else text


def _blanked(document: str) -> str:
    if _KEY not in document or not _CRD.search("\n" + document) or any(each in document for each in _DOUBTFUL):
        return document
    parts, done = [], 0
    while start := _START.search(document, done):
        indent = start.start() - document.rfind("\n", 0, start.start()) - 1
        after = re.compile(rf"\n {{0,{indent}}}[^ \r\n]").search(document, start.end())
        end = after.start() if after else len(document)
        parts += [document[done : start.end()], "\n" * count_breaks(document[start.end() : end].removesuffix("\r"))]
        done = end
    rest = "".join(parts) + document[done:]
    return rest if has_sound_syntax(document) and not any(each.error for each in documents(rest)) else document
