"""Prints the key under which the GitHub Action caches its install. Its arguments count towards the key.

A workflow's hashFiles cannot do this, since it sees only the workspace, and the action's files lie outside it.
"""

import hashlib
import platform
import sys
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
_PACKAGES = ("gitops_check", "plugin/gitops_check_plugin", "webhook/gitops_check_webhook")


def main() -> None:
    files = [PROJECT / "setup.cfg", PROJECT / "scripts/install_tools.py"]
    files += sorted(path for package in _PACKAGES for path in (PROJECT / package).rglob("*") if path.is_file())
    # A virtual environment works only with the interpreter and the system's libraries that it was made with.
    machine = [sys.executable, sys.version, sys.platform, platform.machine(), platform.libc_ver(), sys.argv[1:]]
    key = hashlib.sha256(repr(machine).encode())
    for file in files:
        if "__pycache__" not in file.parts:
            key.update(f"{file.relative_to(PROJECT)}\0".encode() + file.read_bytes())
    print(key.hexdigest()[:24])


if __name__ == "__main__":
    main()
