"""What a render gave, kept in memory and on disk under a digest of everything that went into it."""

import contextlib
import dataclasses
import functools
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gitops_check import __version__
from gitops_check.base import limits
from gitops_check.base.cache import Cache, digest
from gitops_check.base.failure import Failure
from gitops_check.base.recent import Recent
from gitops_check.manifests.manifest import Manifest

# Of JSON. As Python objects it takes about eight times as much.
_MEMORY_BYTES = 4 * limits.MB


@dataclass(frozen=True)
class Outcome:
    manifests: tuple[Manifest, ...] = ()
    failure: Failure | None = None
    # The caller can get past the failure by changing the input in the way that this names.
    retry: str = ""

    def unwrap(self) -> tuple[Manifest, ...]:
        if self.failure:
            # A copy, since a raised exception keeps its frames alive.
            raise dataclasses.replace(self.failure)
        return self.manifests

    def encode(self) -> bytes:
        manifests = [(m.body, m.file, m.line, m.prefix, list(m.literals.items())) for m in self.manifests]
        failure = dataclasses.asdict(self.failure) if self.failure else None
        return json.dumps((manifests, failure, self.retry), separators=(",", ":")).encode()

    @classmethod
    def decode(cls, data: bytes) -> "Outcome":
        rows, failure, retry = json.loads(data)
        manifests = tuple(
            Manifest(body, file, line, tuple(prefix), {tuple(path): text for path, text in literals})
            for body, file, line, prefix, literals in rows
        )
        return cls(
            manifests,
            Failure(**failure | {name: tuple(failure[name]) for name in ("field", "facts")}) if failure else None,
            retry,
        )


class Outcomes:
    def __init__(self, cache: Cache, *, whole: bool) -> None:
        # Whole bodies hold Secrets' data, so they never reach the disk.
        self.whole = whole
        self._cache = cache
        self._recent = Recent[tuple[Outcome, int]](_MEMORY_BYTES, lambda kept: 100 + kept[1])

    def recent(self, key: str) -> Outcome | None:
        return kept[0] if (kept := self._recent.get(key)) else None

    def get(self, key: str, work: Callable[[], Outcome]) -> Outcome:
        """A failure that `work` returns is kept. One that it raises, such as a time-out, is not."""
        return self._recent.make(key, lambda: self._load(key, work))[0]

    def _load(self, key: str, work: Callable[[], Outcome]) -> tuple[Outcome, int]:
        name = digest(_code(), key)
        if not self.whole and (data := self._cache.get("renders", name)):
            with contextlib.suppress(ValueError, TypeError):
                return Outcome.decode(data), len(data)
        outcome = work()
        data = outcome.encode()
        if not self.whole:
            self._cache.put("renders", name, data)
        return outcome, len(data)


@functools.cache
def _code() -> str:
    """Changes with the code that shapes an outcome, even between two builds of one version."""
    package = Path(__file__).parents[2]
    files = [file for part in ("render", "manifests", "argocd") for file in sorted((package / part).rglob("*.py"))]
    return digest(__version__, *(file.read_bytes() for file in files))
