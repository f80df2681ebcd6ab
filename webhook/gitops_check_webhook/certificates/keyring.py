"""The identities that the replicas share in a Secret, and the steps of a rotation.

A new identity is first only trusted (`next`), then used (`current`), and the old one stays trusted a while longer
(`previous`). So an API server or replica that lags by one step still gets through.
"""

import base64
from collections.abc import Mapping
from dataclasses import astuple, dataclass

from gitops_check_webhook.certificates.identity import Identity

_PARTS = ("ca.crt", "tls.crt", "tls.key", "path")


@dataclass(frozen=True)
class Keyring:
    """The identity in use, and during a rotation the one before or after it."""

    current: Identity
    previous: Identity | None = None
    next: Identity | None = None

    @staticmethod
    def read(data: Mapping[str, str]) -> "Keyring | None":
        """None for a Secret that is empty or damaged."""

        def identity(stage: str) -> Identity | None:
            found = Identity(*(base64.b64decode(data.get(f"{stage}.{part}", "")) for part in _PARTS))
            return found if found.intact else None

        current = identity("current")
        return Keyring(current, identity("previous"), identity("next")) if current else None

    @property
    def stages(self) -> dict[str, Identity]:
        stages = {"previous": self.previous, "current": self.current, "next": self.next}
        return {stage: identity for stage, identity in stages.items() if identity}

    @property
    def data(self) -> dict[str, str]:
        return {
            f"{stage}.{part}": base64.b64encode(value).decode()
            for stage, identity in self.stages.items()
            for part, value in zip(_PARTS, astuple(identity), strict=True)
        }

    @property
    def ca_bundle(self) -> str:
        return base64.b64encode(b"".join(identity.ca for identity in self.stages.values())).decode()

    def advanced(self) -> "Keyring":
        """The step to take once everyone has seen this one."""
        return Keyring(self.next, previous=self.current) if self.next else Keyring(self.current)
