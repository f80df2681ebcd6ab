"""Reads the URL of a remote base as Kustomize does."""

import re
from typing import NamedTuple
from urllib.parse import parse_qs

_URL = re.compile(r"(?:git::)?((?:ssh|https?|file)://)?([a-z][a-z0-9-]*@)?(.*)", re.IGNORECASE | re.DOTALL)


class RemoteBase(NamedTuple):
    """A folder of a Git repository that a kustomization names by URL."""

    url: str
    revision: str
    folder: str
    # The URL says where the repository ends, so it cannot be a plain file's.
    marked: bool


def remote_base(entry: str) -> RemoteBase | None:
    location, _, query = entry.partition("?")
    parts = _URL.fullmatch(location)
    assert parts
    scheme, user, rest = parts.groups("")
    scheme = scheme.lower()
    github = rest.lower().startswith(("github.com/", "github.com:"))
    if not (scheme or user or github) or not (split := re.search("/" if scheme else "[/:]", rest)):
        return None
    host, path = rest[: split.end()], rest[split.end() :]
    if github:
        path = rest[len("github.com/") :]
        origin = f"{user}github.com:" if scheme == "ssh://" or user else "https://github.com/"
    else:
        origin = scheme + user + host
    marked = (
        re.fullmatch(r"(.*?_git/[^/]*)/?(.*)", path)
        or re.fullmatch(r"(.*?)//(.*)", path)
        or re.fullmatch(r"(.*?\.git)(.*)", path)
    )
    found = marked or re.fullmatch(r"([^/]+(?:/[^/]+)?)/?(.*)", path)
    if not found:
        return None
    options = parse_qs(query)
    revision = (options.get("ref") or options.get("version") or [""])[0]
    return RemoteBase(origin + found[1], revision, found[2].strip("/"), bool(marked))


def is_download(entry: str) -> bool:
    return entry.lower().startswith(("https://", "http://"))


def lacks_scheme(entry: str) -> bool:
    """The old form of a remote base: host/org/repo//folder?ref=v1."""
    return bool(re.match(r"[a-z0-9-]+(\.[a-z0-9-]+)+(:\d+)?/[^/]+/", entry)) and (
        entry.startswith("github.com/") or bool(re.search(r"//|\?(ref|version)=|\.git(/|$)", entry))
    )
