import pytest

from tests.render.support import Bench


@pytest.fixture
def render(tmp_path):
    return Bench(tmp_path / "cache")


@pytest.fixture
def render_whole(tmp_path):
    return Bench(tmp_path / "cache", whole=True)
