"""The engine is tested through the plugin, in this process."""

import pytest

from tests.lab.objects import dump
from tests.plugin.conftest import check, cli, repo
from tests.plugin.support import app

__all__ = ["check", "cli", "repo"]


@pytest.fixture
def deploy(repo, check):
    """The report on one Application with these objects. `files` and `flags` aside, keywords go to the Application."""

    def run(*objects, files=None, flags=(), **overrides):
        repo.write({"apps/web.yaml": app("web", "web", **overrides)} | (files or {}))
        repo.write({"web/all.yaml": dump(*objects)} if objects else {})
        return check("apps", *flags).json

    return run
