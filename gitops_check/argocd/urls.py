"""How repository URLs are compared and shown."""

import functools
import re
from urllib.parse import quote, unquote

_SCP = re.compile(r"(ssh://)?([^/:]*?)@[^@]+")
_PARTS = re.compile(r"(?:([a-z][a-z0-9+.-]*):)?(//[^/?#]*)?([^?#]*)(.*)", re.DOTALL)
_AUTHORITY = re.compile(r"//(.*@)?(\[.*\]|[^ {}|\\^`\[]*?)(:[0-9]*)?")
_USERINFO = re.compile(r"\b((?!ssh:)[a-zA-Z][a-zA-Z0-9+.-]*://)[^/\s]*@|(ssh://[^/\s:@]*):[^/\s]*(?=@)")


@functools.lru_cache(maxsize=4096)
def normalize(url: str) -> str:
    """As Argo CD's NormalizeGitURL, which also reads patterns. What Go cannot parse as a URL becomes empty."""
    url = url.strip().lower()
    if _SCP.fullmatch(url) and not url.startswith("ssh://"):
        url = "ssh://" + url.replace(":", "/", 1)
    parts = _PARTS.fullmatch(url.removesuffix(".git"))
    assert parts
    scheme, authority, path, rest = parts.groups("")
    if scheme and not authority and not path.startswith("/"):
        return parts[0]
    host = _AUTHORITY.fullmatch(authority)
    if (authority and (not host or (":" in host[2] and "[" not in host[2]))) or re.search(r"%(?![0-9a-f]{2})", path):
        return ""
    if not scheme and not authority and ":" in path.partition("/")[0]:
        return ""
    if not re.fullmatch(r"[a-z0-9\-_.~!$&'()*+,;=:@\[\]%/]*", path):
        path = quote(unquote(path), safe="$&+,/:;=@")
    return f"{scheme + ':' if scheme else ''}{authority}{path}{rest}".removeprefix("ssh://")


@functools.lru_cache(maxsize=4096)
def repository_id(url: str) -> str:
    """host/path: equal for the SSH and HTTPS spellings of one repository."""
    url = url.strip().lower()
    scheme, found, rest = url.partition("://")
    host, _, path = (rest if found else url.replace(":", "/", 1)).partition("/")
    host = host.rpartition("@")[2]
    host = host.partition(":")[0] if scheme == "ssh" else host.removesuffix(":443")
    return f"{host}/{path.strip('/').removesuffix('.git')}"


def redact(text: str) -> str:
    """Drops the credentials from every URL in the text."""
    return _USERINFO.sub(lambda found: found[1] or found[2], text)
