"""Writes to a process and reads from it. Each pipe needs a thread, or one that fills up would block the others."""

import contextlib
import os
from collections.abc import Callable
from typing import IO


def feed(pipe: IO[bytes] | None, data: bytes) -> None:
    assert pipe
    with contextlib.suppress(OSError), pipe:
        pipe.write(data)


def drain(pipe: IO[bytes] | None, kept: bytearray, limit: int, overflow: Callable[[], None] = lambda: None) -> None:
    """Reads to the end, but keeps only a little more than `limit` bytes."""
    assert pipe
    with pipe:
        while chunk := os.read(pipe.fileno(), 1 << 16):
            if len(kept) <= limit:
                kept += chunk
            else:
                overflow()
