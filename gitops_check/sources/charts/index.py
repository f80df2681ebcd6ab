"""Reads a Helm repository's index.yaml: which versions each chart has, and where they are."""

import re

from gitops_check.manifests.compose import YamlError
from gitops_check.manifests.documents import load
from gitops_check.manifests.shapes import dig, list_at, text_at

# Each chart's versions, and the URL of each.
Index = dict[str, dict[str, str]]

_SCALAR = rb"""(?:"([^"\\\n]+)"|'([^'\n]+)'|([\w./][^\s]*)) *\r?(?=\n|\Z)"""
_START = re.compile(rb"^entries: *\r?(\n +)[^\s#-].*(\n +)- ", re.MULTILINE)


def read_index(data: bytes) -> Index | None:
    """None for what is not an index."""
    return _skim(data) or _parse(data)


def _skim(data: bytes) -> Index | None:
    """Picks out the few lines that matter, many times faster than YAML. None unless the layout is the usual one."""
    if not (start := _START.search(data)):
        return None
    end = re.compile(rb"\n[^\s#]").search(data, start.start(1))
    stop = end.start() if end else len(data)
    headings = list(re.compile(start[1] + rb"(?![\s#-])(.*)").finditer(data, start.start(1), stop))
    # An item's fields line up with the one after its dash.
    margin = start[2] + b"  "
    version = re.compile(margin + rb"version: +" + _SCALAR)
    urls = re.compile(margin + rb"urls: *\r?\n +- +" + _SCALAR)
    index: Index = {}
    for heading, until in zip(headings, [*(later.start() for later in headings[1:]), stop], strict=True):
        name = re.fullmatch(rb"""(["']?)([\w./+-]+)\1:( \[\])?\s*""", heading[1])
        before, *items = data[heading.end() : until].split(start[2] + b"- ")
        if not name or before.strip():
            return None
        versions = index[name[2].decode()] = {}
        for item in items:
            number, url = version.search(margin + item), urls.search(margin + item)
            if not number or not url:
                return None
            versions.setdefault(_text(number), _text(url))
    return index


def _text(found: re.Match[bytes]) -> str:
    return b"".join(found.groups(b"")).decode(errors="replace")


def _parse(data: bytes) -> Index | None:
    try:
        document = load(data)
    except YamlError:
        return None
    entries = dig(document, "entries")
    if not isinstance(entries, dict):
        return {} if text_at(document, "apiVersion") and "entries" in document else None
    return {
        name: {str(dig(item, "version")): text_at(item, "urls", 0) for item in reversed(list_at(versions))}
        for name, versions in entries.items()
    }
