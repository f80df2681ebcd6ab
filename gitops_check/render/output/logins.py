"""Keeps the logins that URLs carry out of the cache."""

import hmac
import re
from typing import Any

from gitops_check.kubernetes.placeholders import is_placeholder

_MARK = "concealed-"
_LOGIN = re.compile(
    # Before the host: anything up to the last @, or a password that holds a / as base64 does.
    r"(?<=://)(?P<user>[^/\s]{1,2000}|[^/\s:@]{0,200}:(?!\d*/)[^\s@]{1,2000})(?=@(?!sha256:))"
    r"|(?P<name>[?&][\w.-]{0,40}?(?:token|password|secret|signature|sig|api_?key)=)(?P<token>(?!\{\{)[^&#\s\"']+)",
    re.IGNORECASE,
)
# It is filled in later, by a shell, the kubelet or a template.
_REFERENCE = re.compile(r"\$\(\w+\)|\$\{\w+\}|\$[A-Z_]+|\{\{.*\}\}")


def may_hold_login(text: str) -> bool:
    """A quick look at YAML or JSON."""
    return "://" in text and bool(_LOGIN.search(text))


def conceal_logins(value: Any, key: bytes) -> Any:
    """A copy of JSON data in which each login is a keyed digest, so that a diff still shows when one changes."""
    if isinstance(value, dict):
        return {conceal_logins(name, key): conceal_logins(item, key) for name, item in value.items()}
    if isinstance(value, list):
        return [conceal_logins(item, key) for item in value]
    if isinstance(value, str) and "://" in value:
        return _LOGIN.sub(lambda found: _concealed(found, key), value)
    return value


def _concealed(found: re.Match[str], key: bytes) -> str:
    login = found["user"] or found["token"]
    password = login.partition(":")[2]
    # A name alone is a token only over HTTP: ssh://git@host holds no secret.
    only_a_name = (
        found["user"] and not password and not found.string.endswith(("http://", "https://"), 0, found.start())
    )
    if only_a_name or login.startswith(_MARK) or _REFERENCE.fullmatch(password or login) or is_placeholder(login):
        return found[0]
    digest = hmac.digest(key, login.encode(errors="replace"), "sha256").hex()[:12]
    return f"{found['name'] or ''}{_MARK}{digest}"
