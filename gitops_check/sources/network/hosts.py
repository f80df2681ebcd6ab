"""Which hosts may be contacted, and which are not worth trying again."""

import contextlib
import ipaddress
import math
import socket
import time
from collections.abc import Iterator
from dataclasses import replace

from gitops_check.base.failure import Failure
from gitops_check.base.recent import Recent
from gitops_check.sources.network import failures
from gitops_check.sources.network.address import Address
from gitops_check.sources.reasons import Reason

# A healthy server lists even 100,000 refs in a few seconds.
ANSWER_SECONDS = 20.0
_RETRY_SECONDS = 5.0
# Clouds' metadata services that are not link-local: AWS over IPv6, Google over IPv6, Alibaba, Oracle, Azure.
_METADATA = ("fd00:ec2::/32", "fd20:ce::254", "100.100.100.200", "192.0.0.192", "168.63.129.16")


def is_forbidden(ip: str) -> bool:
    """Whether the address is one where a cloud hands out the node's own credentials."""
    address = ipaddress.ip_address(ip.partition("%")[0])
    if address.version == 6 and any(address in ipaddress.ip_network(net) for net in ("::ffff:0:0/96", "64:ff9b::/96")):
        address = ipaddress.IPv4Address(address.packed[-4:])
    return address.is_link_local or any(address in ipaddress.ip_network(net) for net in _METADATA)


def forbidden(host: str) -> Failure:
    message = f"{host} is a link-local or metadata address, which the webhook does not contact"
    return failures.bad_url(Reason.ADDRESS_FORBIDDEN, host, message, "check this source with the plugin", certain=False)


class Hosts:
    """The gate to the network. `server` is true in the webhook, whose URLs come from tenants."""

    def __init__(self, *, offline: bool, server: bool) -> None:
        self.offline = offline
        self.server = server
        self._down = Recent[tuple[float, Failure]](1000)

    @contextlib.contextmanager
    def contacting(self, address: Address, proxy: str = "") -> Iterator[None]:
        """Wraps every use of the network. It fails at once under --offline, and for a host that just did not answer."""
        if self.offline and address.scheme != "file":
            raise failures.offline(address.shown)
        key = (address.origin, proxy)
        if (down := self._down.get(key)) and time.monotonic() < down[0]:
            raise replace(down[1])
        try:
            yield
        except Failure as failure:
            if failure.reason == Reason.UNREACHABLE:
                until = time.monotonic() + _RETRY_SECONDS if self.server else math.inf
                self._down.put(key, (until, replace(failure)))
            raise

    def vet(self, host: str) -> list[str]:
        """In the webhook, the host's addresses, none of them forbidden. Empty if only a proxy can resolve it."""
        if not self.server:
            return []
        try:
            found = socket.getaddrinfo(host.strip("[]"), None, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            return []
        addresses = [str(socket_address[0]) for *_, socket_address in found]
        if any(map(is_forbidden, addresses)):
            raise forbidden(host)
        return addresses
