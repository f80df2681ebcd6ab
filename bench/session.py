"""What the rows of one run share."""

import itertools
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from bench.fleet import Fleet
from tests.lab.repos import GitDaemon

CRD_BYTES = 5_000_000


@dataclass
class Session:
    folder: Path
    git: GitDaemon
    cleanup: ExitStack
    scale: float
    rounds: int
    profiles: Path | None
    _shared: dict = field(default_factory=dict)
    _serial: itertools.count = field(default_factory=itertools.count)

    def scaled(self, count):
        """Never fewer than one Application of each kind."""
        return max(3, round(count * self.scale))

    def new_folder(self, name):
        return self.folder / f"{name}-{next(self._serial)}"

    def once(self, key, make):
        if key not in self._shared:
            self._shared[key] = make()
        return self._shared[key]

    def fleet(self, name, size):
        return self.once(name, lambda: Fleet.generate(self.git.repo(name), self.scaled(size), self.scaled(CRD_BYTES)))
