"""The engine is tested through the plugin, in this process."""

from tests.plugin.conftest import check, cli, repo

__all__ = ["check", "cli", "repo"]
