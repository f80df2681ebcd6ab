import os

import pytest

from tests.image.engine import Engine

# Read before the lab hides the developer's home folder, where an engine keeps its images and settings.
_OWN_ENVIRONMENT = dict(os.environ)


@pytest.fixture(scope="session")
def engine():
    """The engine and the image that `make image-test` names."""
    return Engine(_OWN_ENVIRONMENT["ENGINE"], _OWN_ENVIRONMENT["IMAGE"], _OWN_ENVIRONMENT)
