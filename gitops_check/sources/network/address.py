"""The parts of a repository's URL."""

import functools
import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from gitops_check.argocd.urls import redact

_URL = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]*)://(?:([^/]*)@)?(\[[0-9a-fA-F:.]+\]|[^/:@?#]*)(?::([0-9]{0,5}))?([/?].*)?")
_SCP = re.compile(r"(?:([^/:@]+)@)?(\[[0-9a-fA-F:.]+\]|[^/:@]{2,}):(?!:|//)(.*)")
# Argo CD reads user@host/path as SSH too.
_SCP_WITH_SLASH = re.compile(r"([^/:@]+)@([^/:@]+)/(.*)")
_NAME = re.compile(r"\w[\w.+~=-]*|\[[0-9a-fA-F:.]+\]")
_PORTS = {"http": 80, "https": 443, "ssh": 22, "git": 9418}


@dataclass(frozen=True)
class Address:
    """A URL that has been checked and taken apart."""

    # http, https, ssh, git or file.
    scheme: str
    host: str
    port: int
    # Without an HTTP login, and safe to pass to git.
    url: str
    username: str = field(default="", repr=False)
    password: str = field(default="", repr=False)

    @property
    def server(self) -> str:
        return self.host if self.port == _PORTS.get(self.scheme, 0) else f"{self.host}:{self.port}"

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.server}"

    @property
    def shown(self) -> str:
        """For messages: without the query or a token in the path."""
        return redact(self.base)

    @property
    def base(self) -> str:
        """The URL without its query."""
        return self.url.partition("?")[0]

    @property
    def is_loopback(self) -> bool:
        return bool(re.fullmatch(r"localhost|127(\.[0-9]+){3}|\[::1\]", self.host))

    def shares_login_with(self, other: "Address") -> bool:
        """Whether a login for this address may go to the other: the same server, or its move from HTTP to HTTPS."""
        return other.origin in (self.origin, f"https://{self.host}" if self.origin == f"http://{self.host}" else "")


def masked(text: str) -> str:
    """For showing what could not be parsed, where a password may be anywhere before an @."""
    return re.sub(r"^(\w+://)?.*@", r"\1...@", text, flags=re.DOTALL).partition("?")[0][:200]


@functools.lru_cache(maxsize=4096)
def parse_address(url: str) -> Address | None:
    """None if the text is neither a URL nor a path, or if git could take it for an option or a remote helper."""
    url = url.strip()
    if not url or url.startswith("-") or not url.isprintable():
        return None
    if found := _URL.fullmatch(url):
        scheme, login, host, port, path = found.groups("")
        scheme = scheme.lower().replace("git+ssh", "ssh").replace("ssh+git", "ssh")
        if scheme == "file":
            return Address(scheme, "", 0, url)
        username, _, password = login.partition(":")
        if scheme not in _PORTS or not _NAME.fullmatch(host) or int(port or 0) > 65535:
            return None
        if scheme == "ssh" and username and not _NAME.fullmatch(username):
            return None
        user = f"{username}@" if scheme == "ssh" and username else ""
        plain = f"{scheme}://{user}{host}{':' if port else ''}{port}{path}"
        return Address(scheme, host.lower(), int(port or _PORTS[scheme]), plain, unquote(username), unquote(password))
    if found := _SCP.fullmatch(url) or _SCP_WITH_SLASH.fullmatch(url):
        username, host, path = found.groups("")
        if not _NAME.fullmatch(host) or not _NAME.fullmatch(username or "git") or path.startswith("-") or "@" in path:
            return None
        return Address("ssh", host.lower(), 22, f"{username}{'@' if username else ''}{host}:{path}")
    return Address("file", "", 0, url) if re.match(r"[/.]|[A-Za-z]:[/\\]", url) else None
