import io
import sys

import pytest

from gitops_check_plugin.main import main
from tests.lab.repos import Repo
from tests.plugin.support import URL, Outcome


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """An empty checkout of URL, and the current folder."""
    checkout = Repo(tmp_path / "ops")
    checkout.git("remote", "add", "origin", URL)
    monkeypatch.chdir(checkout.path)
    return checkout


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs the program in this process, which is several times faster than starting it."""

    def run(*words, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def check(cli):
    return lambda *words, **options: cli("--local", "--offline", "-o", "json", *words, **options)
