"""Runs the git commands that talk to a server."""

import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from gitops_check.base.cache import Cache
from gitops_check.base.failure import Failure
from gitops_check.base.process import Output, Runner
from gitops_check.sources import failures, git_errors
from gitops_check.sources.access import Access
from gitops_check.sources.address import Address
from gitops_check.sources.credentials import Credentials
from gitops_check.sources.git_login import Login, argocd_login, bare_environment, basic, user_login
from gitops_check.sources.hosts import Hosts
from gitops_check.sources.objects import NO_NETWORK, Objects, user_environment
from gitops_check.sources.refs import Refs

# A healthy server lists even 100,000 refs in a few seconds.
LISTING_SECONDS = 20.0
_FETCH = (
    *("-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "fetch.unpackLimit=1"),
    *("-c", "fetch.writeCommitGraph=false", "-c", f"core.hooksPath={os.devnull}"),
    *("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"),
)


@dataclass(frozen=True)
class Remote:
    """A repository, and how to log in to it."""

    address: Address
    credentials: Credentials
    access: Access
    # Settings from the user's checkout of it.
    config: tuple[tuple[str, str], ...] = ()

    @property
    def key(self) -> tuple[object, ...]:
        """Callers with equal keys get the same answers from the server."""
        settings = self.access.settings
        trust = (
            settings.known_hosts if self.address.scheme == "ssh" else settings.tls_certificates.get(self.address.host)
        )
        return (self.address, self.credentials.fingerprint, self.access.complete, trust, self.config)


class GitClient:
    def __init__(self, cache: Cache, runner: Runner, hosts: Hosts) -> None:
        self._cache = cache
        self._runner = runner
        self._hosts = hosts

    def objects(self, folder: Path) -> Objects:
        """A bare repository of our own."""
        return Objects(folder, bare_environment() | NO_NETWORK | {"GIT_DIR": str(folder)}, self._runner)

    def list(self, remote: Remote) -> Refs:
        runner = replace(self._runner, seconds=min(self._runner.seconds, LISTING_SECONDS))
        with self._hosts.contacting(remote.address, remote.credentials["proxy"]), self.temporary() as folder:
            started = time.monotonic()
            try:
                done = self._run(runner, remote, folder, ["ls-remote", "--symref"], [])
            except Failure:
                if time.monotonic() - started < runner.seconds:
                    raise
                raise failures.unreachable(remote.address, f"no answer in {runner.seconds:g} s") from None
            if done.status:
                raise self.explain(remote, done)
        return Refs.listed(done.stdout.decode(errors="replace"))

    def fetch(self, remote: Remote, folder: Path, options: Sequence[str], refspecs: Sequence[str]) -> Output:
        with self._hosts.contacting(remote.address, remote.credentials["proxy"]):
            done = self._run(self._runner, remote, folder, [*_FETCH, *options], refspecs)
            if done.status and isinstance(failure := self.explain(remote, done), failures.Unreachable):
                raise failure
        return done

    def explain(self, remote: Remote, done: Output) -> Failure:
        server = self._hosts.server
        complete = server and remote.access.complete and not remote.credentials.from_cloud
        # Without Argo CD's Secrets the webhook cannot tell whether there is one.
        private = bool(remote.credentials.scope) or (server and not complete)
        return git_errors.explain(done.stderr, remote.address, complete=complete, private=private, server=server)

    @contextlib.contextmanager
    def temporary(self) -> Iterator[Path]:
        with self._cache.scratch("repo-missing") as folder:
            initialise(folder)
            yield folder

    def _run(self, runner: Runner, remote: Remote, folder: Path, command: Sequence[str], rest: Sequence[str]) -> Output:
        def attempt(remote: Remote) -> Output:
            url = remote.address.url
            with self._login(remote) as login:
                return runner.run(
                    ["git", *command, "--", os.path.abspath(url) if url.startswith(".") else url, *rest],
                    rule="repo-missing",
                    cwd=folder,
                    env=login.env | {"GIT_DIR": str(folder)},
                    readable=login.readable,
                    writable=[folder],
                    network=True,
                )

        done = attempt(remote)
        if done.status and self._hosts.server and git_errors.is_redirect(done.stderr):
            return attempt(self._moved(remote))
        return done

    def _login(self, remote: Remote) -> contextlib.AbstractContextManager[Login]:
        if not self._hosts.server:
            return contextlib.nullcontext(user_login(remote.address, remote.config, self._ssh_command))
        ips = self._hosts.vet(remote.address.host)
        if proxy := remote.credentials["proxy"]:
            self._hosts.vet(proxy_host(proxy))
        return argocd_login(
            remote.address, remote.credentials, remote.access.settings, self._authorization(remote), ips
        )

    def _authorization(self, remote: Remote) -> str:
        credentials, address = remote.credentials, remote.address
        if credentials["bearerToken"]:
            return f"Bearer {''.join(credentials['bearerToken'].split())}"
        if credentials["password"]:
            return basic(credentials["username"] or "x-access-token", credentials["password"])
        return basic(address.username, address.password) if address.username else ""

    def _moved(self, remote: Remote) -> Remote:
        return remote

    @cached_property
    def _ssh_command(self) -> str:
        with self._cache.scratch("repo-missing") as folder:
            return Objects(folder, user_environment(), self._runner).text("config", "core.sshCommand")


def proxy_host(proxy: str) -> str:
    with contextlib.suppress(ValueError):
        return urlsplit(proxy if "://" in proxy else f"//{proxy}").hostname or ""
    return ""


def initialise(folder: Path) -> None:
    """Makes a bare repository, without a process and without the user's templates."""
    for name in ("objects", "refs"):
        (folder / name).mkdir(exist_ok=True)
    (folder / "config").write_text("[core]\nrepositoryformatversion = 0\nbare = true\n")
    (folder / "HEAD").write_text("ref: refs/heads/none\n")
