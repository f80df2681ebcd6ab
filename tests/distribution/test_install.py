import hashlib
import json
import os
import sys
import tarfile
import zipfile

import pytest
import yaml

from gitops_check import __version__
from tests.lab.processes import run


def package_files(root):
    """Every file of the three packages, by the path that it has once installed."""
    packages = ("gitops_check", "plugin/gitops_check_plugin", "webhook/gitops_check_webhook")
    return {
        path.relative_to((root / package).parent)
        for package in packages
        for path in (root / package).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


def build(kind, source, env):
    run(sys.executable, "-m", "build", "--no-isolation", f"--{kind}", source, env=env, cwd=source.parent)
    [built] = (source / "dist").iterdir()
    return built


def assert_finds_the_faults_in_the_examples(published, env, *command):
    done = run(*command, "--local", "-o", "json", "examples", cwd=published.path, env=env, check=False)
    assert done.returncode == 1, done.stderr
    assert {"label-not-string", "render-failed"} <= {each["rule"] for each in json.loads(done.stdout)["findings"]}


@pytest.mark.slow
def test_the_wheel_holds_every_file_of_the_packages_and_nothing_else(source, env):
    expected = {path.as_posix() for path in package_files(source)}
    with zipfile.ZipFile(build("wheel", source, env)) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_an_installed_copy_gives_every_command(kind, source, published, env, tmp_path):
    wanted = f"git+{source.as_uri()}" if kind == "git" else build(kind, source, env)
    venv = tmp_path / "venv"
    run("python", "-m", "venv", "--without-pip", venv, env=env)
    env["PATH"] = f"{venv / 'bin'}{os.pathsep}{env['PATH']}"
    run("python", "-m", "pip", "install", wanted, env=env, cwd=tmp_path)
    source.rename(tmp_path / "out-of-reach")

    for command in (["gitops-check"], ["kubectl", "gitops-check"], ["argocd", "gitops-check"]):
        assert __version__ in run(*command, "--version", env=env, cwd=tmp_path).stdout
    assert __version__ in run("gitops-check-webhook", "--version", env=env, cwd=tmp_path).stdout
    assert "snapshot" in run("kubectl", "__complete", "gitops-check", "snap", env=env, cwd=tmp_path).stdout
    assert_finds_the_faults_in_the_examples(published, env, "kubectl", "gitops-check")


@pytest.mark.slow
def test_the_krew_archive_matches_its_manifest_and_runs_once_unpacked(source, published, env, tmp_path):
    run("python3", "scripts/krew/build.py", "--url=https://example.com/v1/", cwd=source, env=env)
    archive, spec = source / "dist/gitops-check.tar.gz", yaml.safe_load((source / "dist/gitops-check.yaml").read_text())
    [platform] = spec["spec"]["platforms"]
    assert spec["spec"]["version"] == f"v{__version__}"
    assert platform["uri"] == "https://example.com/v1/gitops-check.tar.gz"
    assert platform["sha256"] == hashlib.sha256(archive.read_bytes()).hexdigest()

    # As krew does: unpack into its store, and link the program onto PATH.
    with tarfile.open(archive) as packed:
        packed.extraction_filter = getattr(tarfile, "data_filter", None)  # since Python 3.11.4
        packed.extractall(tmp_path / "krew store")
    (tmp_path / "programs/kubectl-gitops_check").symlink_to(tmp_path / "krew store" / platform["bin"])
    assert_finds_the_faults_in_the_examples(published, env, "kubectl", "gitops-check")
    again = run("kubectl", "gitops-check", "--help", env=env)
    assert "kubectl gitops-check" in again.stdout
    assert not again.stderr
