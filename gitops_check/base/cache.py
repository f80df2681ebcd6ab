"""A disposable disk cache that several processes may share."""

import contextlib
import hashlib
import os
import tempfile
from pathlib import Path


def digest(*parts: str | bytes) -> str:
    """A key for the parts, in their order."""
    total = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        total.update(b"%d:%b" % (len(data), data))
    return total.hexdigest()[:40]


class Cache:
    def __init__(self, root: Path) -> None:
        self.root = root

    def get(self, kind: str, key: str) -> bytes | None:
        try:
            return (self.root / kind / key).read_bytes()
        except OSError:
            return None

    def put(self, kind: str, key: str, data: bytes) -> None:
        """Stores all of the data or none. A full disk only costs speed."""
        with contextlib.suppress(OSError):
            (self.root / kind).mkdir(parents=True, exist_ok=True, mode=0o700)
            handle, partial = tempfile.mkstemp(dir=self.root / kind)
            with os.fdopen(handle, "wb") as file:
                file.write(data)
            os.replace(partial, self.root / kind / key)
