import pytest

from tests.kubernetes.server import Server
from tests.lab.kube import Kube


@pytest.fixture(scope="package")
def kube(tmp_path_factory):
    """One for the whole folder: these tests only make dry runs, or objects with names of their own."""
    with Kube(tmp_path_factory.mktemp("kube"), Server.FLAGS) as cluster:
        yield cluster


@pytest.fixture(scope="package")
def server(kube):
    return Server(kube)
