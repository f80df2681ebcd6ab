import pytest

from tests.render.support import Bench


@pytest.fixture
def render(tmp_path):
    return Bench(tmp_path / "cache")
