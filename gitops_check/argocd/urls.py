"""How repository URLs are compared and shown."""

import functools
import re
from urllib.parse import quote, unquote_to_bytes

_SCP = re.compile(r"(ssh://)?([^/:]*?)@[^@]+")
_PARTS = re.compile(r"(?:([a-z][a-z0-9+.-]*):)?(?:(?!^///)//([^/?#]*))?([^?#]*)([^#]*)#?(.*)", re.DOTALL)
_PLAIN = r"a-z0-9\-_.~!$&'()*+,;=:"
_AUTHORITY = re.compile(
    rf"(?:([{_PLAIN}%@]*)@)?"
    rf'(\[[0-9a-f.]*:[0-9a-f:.]+(?:%25\w+)?\]|(?:[{_PLAIN}\]<>"\x80-\U0010ffff]|%25|%[89a-f].)*?)(:[0-9]*)?'
)
_BAD_ESCAPE = re.compile(r"%(?![0-9a-f]{2})")
_USERINFO = re.compile(r"\b((?!ssh:)[a-zA-Z][a-zA-Z0-9+.-]*://)[^/\s]*@|(ssh://[^/\s:@]*):[^/\s]*(?=@)")


@functools.lru_cache(maxsize=4096)
def normalize(url: str) -> str:
    """As Argo CD's NormalizeGitURL, which also reads patterns. What Go cannot parse as a URL becomes empty."""
    url = url.strip().lower()
    if _SCP.fullmatch(url) and not url.startswith("ssh://"):
        url = "ssh://" + url.replace(":", "/", 1)
    url = url.removesuffix(".git")
    parts = _PARTS.fullmatch(url)
    assert parts
    scheme, authority, path, query, fragment = parts.groups("")
    if re.match(r"[^#]*[\x00-\x1f\x7f]", url) or _BAD_ESCAPE.search(fragment):
        return ""
    rest = query + (fragment and "#" + _escape(fragment, "$&+,/:;=@?!()*", keep=f"[{_PLAIN}@\\[\\]%/?]*"))
    if scheme and parts[2] is None and not path.startswith("/"):
        return f"{scheme}:{path}{rest}"
    server = _server(authority, scheme)
    if server is None or _BAD_ESCAPE.search(path) or ":" in path.partition("/")[0]:
        return ""
    slashes = "//" if server or (scheme and path and parts[2] is not None) else ""
    path = _escape(path, "$&+,/:;=@", keep=f"[{_PLAIN}@\\[\\]%/]*")
    return f"{scheme and scheme + ':'}{slashes}{server}{path}{rest}".removeprefix("ssh://")


def _server(authority: str, scheme: str) -> str | None:
    if _BAD_ESCAPE.search(authority) or not (found := _AUTHORITY.fullmatch(authority)):
        return None
    login, host, port = found.groups("")
    # Only the last colon starts the port, and HTTP allows no other.
    if ":" in host and not host.startswith("[") and (not port or scheme in ("http", "https")):
        return None
    login = ":".join(_escape(each, "$&+,;=") for each in login.split(":", 1))
    return ("" if found[1] is None else f"{login}@") + _escape(host, "!$&'()*+,;=:[]<>\"") + port


def _escape(text: str, safe: str, keep: str = "") -> str:
    """Go keeps a path's own spelling if that is valid, and otherwise escapes the whole of it afresh."""
    return text if re.fullmatch(keep, text) else quote(unquote_to_bytes(text.encode(errors="replace")), safe=safe)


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
