"""Tells the API server from anyone else who can reach the port."""

import hmac
import ssl
from collections.abc import Sequence
from typing import Any


class Callers:
    """Decides who gets verdicts: by the secret path, by a client certificate, or by both."""

    def __init__(self, *, need_certificate: bool, names: Sequence[str], need_secret: bool) -> None:
        # The last steps of the paths that get an answer. There are several during a rotation.
        self.secrets: Sequence[str] = () if need_secret else ("",)
        self._need_certificate = need_certificate
        self._names = set(names)

    def refusal(self, secret: str, connection: ssl.SSLSocket) -> str | None:
        if self._need_certificate:
            # The handshake has verified any that was sent. It cannot demand one, as the kubelet's probes have none.
            certificate: Any = connection.getpeercert()
            if not certificate:
                return "send a client certificate: only the API server gets verdicts"
            names = {value for part in certificate["subject"] for key, value in part if key == "commonName"}
            if self._names and not names & self._names:
                return "the client certificate's common name is not among those of --client-name"
        if not any(hmac.compare_digest(secret.encode(), known.encode()) for known in self.secrets):
            return "wrong path: only the API server gets verdicts"
        return None
