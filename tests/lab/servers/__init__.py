"""Loopback servers for remote sources. Each is a context manager that takes a folder."""

from tests.lab.servers.git_http import GitHttp
from tests.lab.servers.git_ssh import GitSsh
from tests.lab.servers.helm_repository import HelmRepository, archive, chart_files
from tests.lab.servers.registry import Registry
from tests.lab.servers.web import Web

__all__ = ["GitHttp", "GitSsh", "HelmRepository", "Registry", "Web", "archive", "chart_files"]
