"""Starts servers that cannot outlive the process that started them, and waits for things to happen."""

import os
import random
import shutil
import socket
import subprocess
import time
from collections import deque
from contextlib import ExitStack
from pathlib import Path

_reservations = deque()


def free_port():
    """A loopback port that no other lab will pick before its server has bound it."""
    while True:
        # Below the range from which the kernel gives outgoing connections their ports.
        address = ("127.0.0.1", random.SystemRandom().randrange(20000, 32000))
        # Holding the UDP port of the same number tells other labs that this one is taken.
        reservation = socket.socket(type=socket.SOCK_DGRAM)
        try:
            reservation.bind(address)
            with socket.socket() as probe:
                probe.bind(address)
        except OSError:
            reservation.close()
            continue
        _reservations.append(reservation)
        if len(_reservations) > 100:
            _reservations.popleft().close()
        return address[1]


def listening(port, host="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


def wait_for(condition, seconds=60, *, interval=0.1, explain=None):
    """Polls until `condition()` is true and returns its value. `explain()` adds to the failure's message."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            name = getattr(condition, "__qualname__", condition)
            raise AssertionError(f"{name} was still {value!r} after {seconds} s\n{explain() if explain else ''}")
        time.sleep(interval)
    return value


def run(*argv, input=None, check=True, timeout=300, **options):
    """Runs a command to its end, with text in and out. A failure shows what it printed."""
    argv = [str(word) for word in argv]
    done = subprocess.run(argv, input=input or "", capture_output=True, encoding="utf-8", timeout=timeout, **options)
    if check and done.returncode:
        raise AssertionError(f"{' '.join(argv)} exited with {done.returncode}\n{done.stdout}{done.stderr}")
    return done


class Process:
    """A running server, whose output goes to the file `log`. `env` is added to the environment."""

    def __init__(self, argv, log, *, env=None, cwd=None):
        argv = [str(word) for word in argv]
        env = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
        if not shutil.which(argv[0], path=env["PATH"]):
            raise AssertionError(f"{argv[0]} is not installed: run `make tools`")
        self.log = Path(log)
        # The guard leads the server's process group, and kills it when its pipe from this process closes,
        # which happens even if this process is killed.
        self._guard = subprocess.Popen(["sh", "-c", "read _; kill -9 0"], stdin=subprocess.PIPE, process_group=0)
        with self.log.open("ab") as output:
            self.popen = subprocess.Popen(
                argv,
                cwd=cwd or self.log.parent,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=self._guard.pid,
            )
        self.pid = self.popen.pid

    def logs(self):
        return self.log.read_text(errors="replace")

    def wait_until(self, condition, seconds=120):
        """Like `wait_for`, but gives up as soon as the server has exited."""

        def ready():
            assert self.popen.poll() is None, f"{self.log.stem} exited:\n{self.logs()[-3000:]}"
            return condition()

        return wait_for(ready, seconds, interval=0.05, explain=lambda: self.logs()[-3000:])

    def stop(self):
        """Kills the server and everything that it started."""
        self._guard.stdin.close()
        self._guard.wait()
        self.popen.kill()
        self.popen.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


class Service:
    """A context manager around `start`, which stops whatever `spawn` began, also when `start` fails halfway."""

    def __init__(self, folder):
        self.folder = Path(folder).resolve()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.processes = {}
        self.cleanup = ExitStack()

    def start(self):
        raise NotImplementedError

    def spawn(self, name, *argv, env=None):
        self.processes[name] = self.cleanup.enter_context(Process(argv, self.folder / f"{name}.log", env=env))
        return self.processes[name]

    def logs(self, name=None):
        """What one of its processes has printed, or all of them."""
        return "".join(self.processes[each].logs() for each in ([name] if name else self.processes))

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.cleanup.close()
            raise
        return self

    def __exit__(self, *_):
        self.cleanup.close()
