import socket

import pytest

from gitops_check.base.cache import Cache
from gitops_check.base.process import Runner
from gitops_check.sources.fetcher import Fetcher
from tests.lab.repos import Repo


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "cache")


@pytest.fixture
def fetcher(cache):
    """Makes a Fetcher as a new run would, all with one cache. The webhook's is confined."""

    def make(seconds=90, **options):
        return Fetcher(Cache(cache.root), Runner(isolate=options.get("server", False), seconds=seconds), **options)

    return make


@pytest.fixture
def origin(git_daemon, tmp_path):
    return git_daemon.repo(tmp_path.name)


@pytest.fixture
def clone(origin, tmp_path):
    def make(*options):
        origin.git("clone", "--quiet", *options, origin.url, tmp_path / "clone")
        return Repo(tmp_path / "clone")

    return make


@pytest.fixture
def serve(tmp_path):
    """Starts a server for the length of the test."""
    started = []

    def start(kind, **options):
        started.append(kind(tmp_path / f"server-{len(started)}", **options).__enter__())
        return started[-1]

    yield start
    for server in started:
        server.__exit__()


@pytest.fixture
def silent_port():
    """Takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@pytest.fixture
def closed_port():
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]
