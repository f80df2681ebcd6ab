import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from gitops_check.base import sandbox
from gitops_check.base.failure import Failure
from gitops_check.base.process import Runner
from tests.lab.processes import wait_for
from tests.lab.servers import Web

ENV = {"PATH": os.environ["PATH"]}
PYTHON = [Path(sys.prefix), Path(sys.base_prefix)]


def shell(runner, script, folder, **options):
    return runner.run(["sh", "-c", script], rule="render-failed", cwd=folder, env=ENV, **options)


def is_gone(pid_file):
    state = subprocess.run(["ps", "-o", "state=", "-p", pid_file.read_text().strip()], capture_output=True, text=True)
    return state.stdout.strip() in ("", "Z")


def test_a_tool_gets_its_input_and_only_the_given_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "secret")
    done = shell(Runner(), 'cat; echo "[$TOKEN]" >&2; exit 3', tmp_path, stdin=b"x" * 300_000)
    assert (done.status, done.stdout, done.stderr) == (3, b"x" * 300_000, "[]\n")


def test_a_tool_has_no_terminal_to_prompt_on(tmp_path):
    code = "import os; print(os.getsid(0) == os.getpid(), os.isatty(0))"
    done = Runner().run([sys.executable, "-c", code], rule="render-failed", cwd=tmp_path, env=ENV)
    assert done.stdout == b"True False\n"


def test_a_missing_tool_is_uncertain_and_says_how_to_install_it(tmp_path):
    with pytest.raises(Failure) as raised:
        Runner().run(["helm"], rule="render-failed", cwd=tmp_path, env={"PATH": str(tmp_path)})
    assert (raised.value.certain, raised.value.cause) == (False, "helm is not installed")
    assert "helm.sh" in raised.value.hint


def test_a_slow_tool_is_killed_with_what_it_started(tmp_path):
    with pytest.raises(Failure, match="sh did not finish in 2 s") as raised:
        shell(Runner(seconds=2), "sleep 300 & echo $! > pid; wait", tmp_path)
    assert not raised.value.certain
    wait_for(lambda: is_gone(tmp_path / "pid"))


def test_endless_output_is_refused(tmp_path):
    with pytest.raises(Failure, match="wrote more than 1 MB"):
        shell(Runner(output_bytes=1_000_000), "yes", tmp_path)


def test_memory_is_capped(tmp_path):
    code = "import sys; sys.stdin.read(); bytearray(400_000_000)"
    runner = Runner(memory_bytes=200_000_000)
    with pytest.raises(Failure, match="needed more than 200 MB of memory"):
        runner.run([sys.executable, "-c", code], rule="render-failed", cwd=tmp_path, env=ENV, stdin=b"go")


def test_an_argument_that_no_process_can_take_is_a_failure(tmp_path):
    with pytest.raises(Failure, match="could not be started"):
        shell(Runner(), "echo \0", tmp_path)


def test_ctrl_c_ends_a_tool_that_another_thread_started(tmp_path):
    code = """
import os, pathlib, threading, time
from gitops_check.base.process import Runner
argv = ["sh", "-c", "echo $$ > pid; exec sleep 300"]
options = dict(rule="render-failed", cwd=pathlib.Path.cwd(), env=os.environ)
threading.Thread(target=Runner().run, args=[argv], kwargs=options, daemon=True).start()
while not os.path.exists("pid") or threading.active_count() < 4:
    time.sleep(0.01)
print("ready", flush=True)
time.sleep(300)
"""
    restored = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler){code}"
    with subprocess.Popen([sys.executable, "-c", restored], cwd=tmp_path, stdout=subprocess.PIPE) as program:
        program.stdout.readline()
        wait_for((tmp_path / "pid").read_text)
        program.send_signal(signal.SIGINT)
    wait_for(lambda: is_gone(tmp_path / "pid"))


def test_an_isolated_tool_sees_only_the_paths_that_its_call_names(tmp_path):
    assert sandbox.available()
    for name in ("work", "lent", "private"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_text(f"{name}\n")
    script = "cat file ../lent/file ../private/file; echo a > ../lent/new; echo a > new; ls /proc"
    paths = {"readable": [tmp_path / "lent"], "writable": [tmp_path / "work"]}
    done = shell(Runner(isolate=True), script, tmp_path / "work", **paths)
    assert done.stdout == b"work\nlent\n"
    assert [path.parent.name for path in tmp_path.glob("*/new")] == ["work"]
    assert (tmp_path / "private" / "file").read_text() == "private\n"


@pytest.mark.parametrize("network", [False, True])
def test_an_isolated_tool_connects_only_when_its_call_allows_it(tmp_path, network):
    with Web(tmp_path / "web") as web:
        argv = [sys.executable, "-c", f"import socket; socket.create_connection(('127.0.0.1', {web.port}))"]
        options = {"cwd": tmp_path, "env": ENV, "readable": PYTHON, "network": network}
        done = Runner(isolate=True).run(argv, rule="render-failed", **options)
    refused = not network and sandbox.landlock_version() >= 4
    assert (done.status, "PermissionError" in done.stderr) == (int(refused), refused)
