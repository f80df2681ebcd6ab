import pytest

from tests.plugin.conftest import check, cli, repo

__all__ = ["check", "cli", "repo"]


@pytest.fixture
def change(repo, check):
    """Commits the first files, writes the second over them, and checks the difference."""

    def run(before, after, *words):
        repo.commit(before)
        repo.write(after)
        return check("--base", "main", *words)

    return run
