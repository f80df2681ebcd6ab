import itertools

import pytest

from tests.admission.support import Cluster
from tests.lab.webhook import Webhook

_numbers = itertools.count()


@pytest.fixture(scope="module")
def webhook(kube, tmp_path_factory):
    with Webhook(kube, tmp_path_factory.mktemp("webhook"), {"webhook": {"deadlineSeconds": 25}}) as running:
        yield running


@pytest.fixture
def name():
    """A prefix that no other test's objects have."""
    return f"t{next(_numbers):03}"


@pytest.fixture
def repo(git_daemon, name):
    return git_daemon.repo(f"admission-{name}")


@pytest.fixture
def cluster(kube, name):
    yield (view := Cluster(kube))
    view.remove(name)
