"""Config management plugins are tested through the command line, in this process."""

import pytest
import yaml

from tests.plugin.conftest import check, cli, repo
from tests.plugin.support import app
from tests.plugins.support import definition, installed

__all__ = ["check", "cli", "repo"]


@pytest.fixture
def render(repo, check, tmp_path):
    """Checks the folder `web` with the plugin "tool". The outcome also has the rendered `objects`, by name."""

    def run(generate, files, *flags, plugin=None, **spec):
        source = {"name": "tool", **(plugin or {})}
        repo.write(
            installed(definition("tool", generate, **spec)) | {"apps/web.yaml": app("web", "web", plugin=source)}
        )
        repo.write({f"web/{name}": content for name, content in files.items()})
        outcome = check("apps", "-o", f"yaml={tmp_path}/objects.yaml", *flags)
        objects = filter(None, yaml.safe_load_all((tmp_path / "objects.yaml").read_text()))
        outcome.objects = {body["metadata"]["name"]: body for body in objects}
        return outcome

    return run
