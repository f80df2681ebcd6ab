"""Keys and certificates for programs that only take them as files."""

import contextlib
import os
import tempfile
from pathlib import Path

from gitops_check.base.cache import unwritable

_MEMORY = "/dev/shm"


class PrivateFiles(contextlib.ExitStack):
    """Files that last for one call, outside the cache, and in memory where the system allows."""

    def __init__(self) -> None:
        super().__init__()
        # Empty until something is written.
        self.folders: list[Path] = []

    def write(self, text: str) -> str:
        try:
            if not self.folders:
                parent = _MEMORY if os.access(_MEMORY, os.W_OK) else None
                self.folders.append(Path(self.enter_context(tempfile.TemporaryDirectory(dir=parent))))
            handle, path = tempfile.mkstemp(dir=self.folders[0])
            with os.fdopen(handle, "wb") as file:
                # OpenSSH refuses a key with Windows line ends or without a last one.
                file.write(text.replace("\r\n", "\n").strip().encode() + b"\n")
        except OSError as error:
            raise unwritable("repo-missing", error.strerror) from None
        return path
