"""Real Git repositories, and a server for them."""

import os
import socketserver
import subprocess
import tempfile
import threading
from pathlib import Path

from tests.lab.processes import Service, free_port, run

# Some tests take git off the PATH of this process.
_PATH = os.environ["PATH"]


def write_files(folder, files):
    """Writes text or bytes exactly as given. None deletes the file."""
    for name, content in files.items():
        path = Path(folder, name)
        if content is None:
            path.unlink()
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


class Repo:
    """A repository with a working tree, whose default branch is main."""

    def __init__(self, path, url=None):
        self.path = Path(path)
        self.url = url or self.path.resolve().as_uri()
        self.path.mkdir(parents=True, exist_ok=True)
        if not (self.path / ".git").exists():
            self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *args, input=None, check=True):
        """Returns the output, stripped."""
        identity = ("-c", "user.name=lab", "-c", "user.email=lab@example.com")
        return run("git", *identity, *args, cwd=self.path, input=input, check=check).stdout.strip()

    def write(self, files):
        """Changes the working tree without committing."""
        write_files(self.path, files)

    def commit(self, files, branch=None, symlinks=None, message="Change files"):
        """Commits `files` and returns the hash. A new `branch` starts at HEAD, and HEAD stays where it is."""
        if branch is None or branch == self.git("branch", "--show-current"):
            return self._commit_here(files, symlinks or {}, message)
        if not self.git("rev-parse", "--verify", "--quiet", "HEAD", check=False):
            self._commit_here({}, {}, "Start")
        if not self.git("branch", "--list", branch):
            self.git("branch", branch)
        # A second working tree, because clients of the server would see HEAD move during a checkout.
        with tempfile.TemporaryDirectory() as elsewhere:
            self.git("worktree", "add", "--quiet", elsewhere, branch)
            commit = Repo(elsewhere)._commit_here(files, symlinks or {}, message)
        self.git("worktree", "prune")
        return commit

    def tag(self, name, revision="HEAD", annotated=False):
        self.git("tag", "--force", *(["--message", name] if annotated else []), name, revision)

    def _commit_here(self, files, symlinks, message):
        self.write(files)
        for name, target in symlinks.items():
            link = self.path / name
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(target)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")


class _Listener(socketserver.ThreadingTCPServer):
    request_queue_size = 1024
    daemon_threads = True


class GitDaemon(Service):
    """Serves every repository in `folder` over git://.

    `git daemon` listens with a queue of five, and the kernel resets some connections of a larger burst. So the
    listening is done here, and each connection gets a `git daemon --inetd`.
    """

    def start(self):
        self._trace, self._log = self.folder / "git-trace.log", self.folder / "git-daemon.log"
        self._trace.touch()
        self._log.touch()
        listener = _Listener(("127.0.0.1", free_port()), self._serve)
        self.port = listener.server_address[1]
        self.url = f"git://127.0.0.1:{self.port}"
        threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()
        self.cleanup.callback(listener.server_close)
        self.cleanup.callback(listener.shutdown)

    def _serve(self, connection, *_):
        options = ("--inetd", "--verbose", "--log-destination=stderr", "--export-all", f"--base-path={self.folder}")
        env = {"PATH": _PATH, "GIT_TRACE": str(self._trace)}
        with self._log.open("ab") as log:
            subprocess.run(
                ["git", "daemon", *options], stdin=connection, stdout=connection, stderr=log, cwd=self.folder, env=env
            )

    def logs(self, name=None):
        return self._log.read_text(errors="replace")

    def repo(self, name):
        """The repository of that name, made on first use."""
        repo = Repo(self.folder / f"{name}.git", f"{self.url}/{name}.git")
        # As the large Git hosts do.
        repo.git("config", "uploadpack.allowFilter", "true")
        repo.git("config", "uploadpack.allowAnySHA1InWant", "true")
        return repo

    def connections(self, name):
        """How often a client has listed or fetched that repository."""
        return self.logs().count(f"Request upload-pack for '/{name}.git'")

    def fetches(self):
        """How many packs it has sent, of any repository."""
        return self._trace.read_text().count("built-in: git pack-objects")
