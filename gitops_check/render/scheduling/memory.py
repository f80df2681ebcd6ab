"""Measures the memory of the webhook and of the tools that it has started. It finds none where there is no /proc."""

import contextlib
import mmap
import os
from collections import Counter
from collections.abc import Collection


def own_bytes() -> int:
    return _private_bytes(os.getpid())


def bytes_by_group(groups: Collection[int]) -> Counter[int]:
    """Each tool leads a process group, which holds whatever it starts, such as Kustomize's Helm."""
    found: Counter[int] = Counter()
    with contextlib.suppress(OSError):
        for pid in map(int, filter(str.isdigit, os.listdir("/proc") if groups else ())):
            with contextlib.suppress(OSError):
                if (group := os.getpgid(pid)) in groups:
                    found[group] += _private_bytes(pid)
    return found


def _private_bytes(pid: int) -> int:
    """Without the pages of files, such as the program itself, which the kernel can drop."""
    try:
        with open(f"/proc/{pid}/statm", "rb", buffering=0) as file:
            _, resident, of_files, *_ = map(int, file.read(200).split())
    except (OSError, ValueError):
        return 0
    return (resident - of_files) * mmap.PAGESIZE
