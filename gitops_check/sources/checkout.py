"""A folder on the user's disk, usually a Git checkout."""

from pathlib import Path

from gitops_check.sources.tree import Tree


class Checkout:
    root: Path
    # Empty outside Git.
    remote_urls: list[str]
    # The branch that the working tree stands in for.
    branch: str

    @classmethod
    def enclosing(cls, path: Path, *, branch: str | None = None, base: str | None = None) -> "Checkout":
        """The checkout that holds `path` or, outside Git, the folder itself. `branch` and `base` are the flags."""
        raise NotImplementedError

    @property
    def tree(self) -> Tree:
        """What `git add -A` would commit. Read once."""
        raise NotImplementedError

    def at(self, ref: str, *, offline: bool = False) -> "Checkout":
        """The same checkout as if its working tree were that revision, for --base. Raises Failure."""
        raise NotImplementedError
