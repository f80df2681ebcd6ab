"""The forms that strings must have: names, addresses, times, and the formats that a CRD can ask for.

Where Kubernetes' versions differ, each takes what the most lenient takes.
"""

import ipaddress
import re
from collections.abc import Callable
from typing import NamedTuple

from gitops_check.kubernetes.secrets import decode_base64

_LABEL = "[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = rf"{_LABEL}(?:\.{_LABEL})*"
_WORD = "[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_ENDS = "with a letter or digit at each end"
_DATE = "[0-9]{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12][0-9]|3[01])"
_TIME = re.compile(rf"{_DATE}T([01]?[0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]([.,][0-9]+)?(Z|[-+][0-9]{{2}}:[0-9]{{2}})")


class Format(NamedTuple):
    """`title` and `advice` word a problem: "is X, not {title}", with the advice as its hint."""

    title: str
    advice: str | None
    matches: Callable[[str], object]
    # In bytes. It is tested first, so no pattern meets a long string.
    limit: int = 4096

    def accepts(self, text: str) -> bool:
        return len(text) <= self.limit and bool(self.matches(text))


def pattern(expression: str) -> Callable[[str], object]:
    """Compiled at its first use, since a check needs few of them."""
    return lambda text: re.fullmatch(expression, text)


def is_time(text: str) -> bool:
    return bool(_TIME.fullmatch(text))


def ip_version(text: str) -> int | None:
    """4 or 6 for an address. As in Kubernetes, an IPv4 address may have leading zeros."""
    if re.fullmatch(r"([0-9]{1,9}\.){3}[0-9]{1,9}", text):
        return 4 if all(int(part) < 256 for part in text.split(".")) else None
    try:
        return None if "%" in text else 4 if ipaddress.IPv6Address(text).ipv4_mapped else 6
    except ValueError:
        return None


def _is_cidr(text: str) -> bool:
    address, _, bits = text.partition("/")
    return bool(ip_version(address) and re.fullmatch("[0-9]+", bits)) and int(bits) <= (128 if ":" in address else 32)


def _is_qualified_name(text: str) -> bool:
    prefix, slash, word = text.rpartition("/")
    return bool(re.fullmatch(_WORD, word)) and (not slash or DNS_SUBDOMAIN.accepts(prefix))


DNS_LABEL = Format("a valid name", f"use lower-case letters, digits and '-', {_ENDS}", pattern(_LABEL), 63)
DNS_SUBDOMAIN = Format(
    "a valid name", f"use lower-case letters, digits, '-' and '.', {_ENDS}", pattern(_SUBDOMAIN), 253
)
LETTER_FIRST_LABEL = Format(
    "a valid name", "use lower-case letters, digits and '-', and start with a letter", pattern(f"(?=[a-z]){_LABEL}"), 63
)
HOST_NAME = DNS_SUBDOMAIN._replace(title="a host name")
WILDCARD_HOST = HOST_NAME._replace(matches=pattern(rf"(\*\.)?{_SUBDOMAIN}"))
PATH_SEGMENT = Format("a valid name", "leave out '/' and '%'", pattern(r"(?!\.\.?\Z)[^/%]*"))
QUALIFIED_NAME = Format(
    "a valid key",
    f"after an optional DNS prefix and /, use at most 63 letters, digits, '-', '_' and '.', {_ENDS}",
    _is_qualified_name,
)
LABEL_VALUE = Format(
    "a valid label value", f"use letters, digits, '-', '_' and '.', {_ENDS}", pattern(f"({_WORD})?"), 63
)
DATA_KEY = Format("a valid key", "use letters, digits, '-', '_' and '.'", pattern(r"(?!\.\.|\.\Z)[-._a-zA-Z0-9]+"), 253)
PORT_NAME = Format(
    "a valid port name",
    "use lower-case letters, digits and single hyphens, with at least one letter",
    pattern("(?=.*[a-z])[a-z0-9]+(-[a-z0-9]+)*"),
    15,
)
DESCENDING_PATH = Format("a valid path", "leave out '..'", lambda text: ".." not in text.split("/"), 2**31)
RELATIVE_PATH = Format(
    "a relative path",
    "leave out '..' and the leading /",
    lambda text: not text.startswith("/") and DESCENDING_PATH.matches(text),
    2**31,
)
DOMAIN_PATH = Format(
    "a domain with a path", "write it like example.com/name", pattern(rf"{_SUBDOMAIN}/[-A-Za-z0-9/._~%!$&'()*+,;=:]+")
)
API_VERSION = Format("an API version", "write it like v1 or apps/v1", pattern("([^/]*/)?[^/]+"))
KIND = Format("a valid kind", "use letters and digits", pattern(f"(?ai)(?=[a-z]){_LABEL}"), 63)
IP_ADDRESS = Format("an IP address", "write it like 10.0.0.1 or 2001:db8::1", ip_version)
CIDR = Format("a range of addresses", "write it like 10.0.0.0/24", _is_cidr)

_UUID = Format("a UUID", None, pattern("[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}"))
# By name, without hyphens. The API server ignores a format that it does not know, and so do we.
CRD_FORMATS = {
    "byte": Format("base64", "encode it", lambda text: text and decode_base64(text) is not None, 2**31),
    "cidr": CIDR,
    "date": Format("a date", "write it like 2030-01-31", pattern(_DATE)),
    "datetime": Format(
        "a time",
        "write it like 2030-01-31T12:00:00Z",
        pattern(rf"(?i){_DATE}T([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](.[0-9]+)?(Z|[-+][0-9]{{2}}:[0-9]{{2}})(T.*)?"),
    ),
    # Go's form, or any text in which a number is followed by a word that starts like a unit.
    "duration": Format("a duration", "write it like 90s or 1h30m", pattern(r"(?is)[-+]?0|.*[0-9]\.?\s*[nuµμmshdw].*")),
    "email": Format("an email address", None, pattern(r"(?s).+@.+")),
    "hostname": Format("a host name", None, pattern(r"[^\s/:@,_*.-][^\s/:@,_*]*(?<![-.])"), 255),
    "ipv4": Format("an IPv4 address", None, lambda text: "." in text and ip_version(text)),
    "ipv6": Format("an IPv6 address", None, lambda text: ":" in text and ip_version(text)),
    "mac": Format("a MAC address", None, pattern("[0-9a-fA-F]{2,4}([-:.][0-9a-fA-F]{2,4}){2,}")),
    "uri": Format("a URI", "start it with a scheme or /", pattern(r"(?s)\*|/.*|[A-Za-z][-+.A-Za-z0-9]*:.*"), 2**31),
    **dict.fromkeys(("uuid", "uuid3", "uuid4", "uuid5"), _UUID),
}
