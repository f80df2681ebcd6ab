"""Git over SSH. The server is AsyncSSH, because sshd does not start as root without a system account of its own."""

import asyncio
import os
import shlex
import subprocess
import threading

import asyncssh

from tests.lab.processes import Service
from tests.lab.repos import Repo


def new_key():
    """A private key and its public one, as OpenSSH writes them."""
    key = asyncssh.generate_private_key("ssh-ed25519")
    return key.export_private_key().decode(), key.export_public_key().decode()


class GitSsh(Service):
    """Lets `private_key` (also in `key_file`) fetch. `known_hosts` is the line that trusts the server."""

    def start(self):
        self.private_key, public_key = new_key()
        self.key_file = self.folder / "client"
        self.key_file.touch(0o600)
        self.key_file.write_text(self.private_key)
        host_key, host_public_key = new_key()

        async def listen():
            return await asyncssh.listen(
                "127.0.0.1",
                port=0,
                server_host_keys=[host_key.encode()],
                authorized_client_keys=asyncssh.import_authorized_keys(public_key),
                process_factory=self._upload_pack,
                encoding=None,
            )

        loop = asyncio.new_event_loop()
        threading.Thread(target=loop.run_forever, daemon=True).start()
        self.cleanup.callback(loop.call_soon_threadsafe, loop.stop)
        server = asyncio.run_coroutine_threadsafe(listen(), loop).result()
        self.cleanup.callback(loop.call_soon_threadsafe, server.close)
        self.port = server.get_port()
        self.url = f"ssh://git@127.0.0.1:{self.port}"
        self.known_hosts = f"[127.0.0.1]:{self.port} {host_public_key}"

    def repo(self, name):
        """The repository of that name, made on first use."""
        return Repo(self.folder / "repos" / f"{name}.git", f"{self.url}/{name}.git")

    async def _upload_pack(self, session):
        path = self.folder / "repos" / shlex.split(session.command)[-1].lstrip("/")
        env = {"PATH": os.environ["PATH"], "GIT_PROTOCOL": session.env.get("GIT_PROTOCOL", "")}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        git = await asyncio.create_subprocess_exec("git", "upload-pack", path, env=env, **pipes)
        feeding = asyncio.create_task(_feed(session.stdin, git.stdin))
        await asyncio.gather(_copy(git.stdout, session.stdout), _copy(git.stderr, session.stderr))
        session.exit(await git.wait())
        feeding.cancel()


async def _copy(source, sink):
    while data := await source.read(1 << 16):
        sink.write(data)


async def _feed(source, sink):
    try:
        await _copy(source, sink)
    finally:
        sink.close()
