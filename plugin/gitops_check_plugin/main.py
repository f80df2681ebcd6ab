"""Starts a command and turns whatever ends it into an exit status, never a traceback."""

import atexit
import contextlib
import gc
import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence

from gitops_check.base.failure import Failure
from gitops_check_plugin.cli import terminal
from gitops_check_plugin.cli.arguments import parse
from gitops_check_plugin.cli.errors import CannotRun

CANNOT_RUN = 2
# What a shell reports for SIGINT and SIGPIPE.
INTERRUPTED = 130
PIPE_CLOSED = 141


def main(words: Sequence[str] | None = None) -> int:
    _use_utf8()
    if words is None:
        # Nearly all that a run makes lives to its end, so looking for garbage mostly wastes time.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    try:
        options = parse(sys.argv[1:] if words is None else words, terminal.program())
        status: int = importlib.import_module(f"gitops_check_plugin.commands.{options.command}").run(options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        from gitops_check.base.process import stop_all

        stop_all()
        # Worker threads are joined at exit. A second Ctrl-C ends that wait without a traceback.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        terminal.say("interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return PIPE_CLOSED
    except Exception as error:
        if os.environ.get("GITOPS_CHECK_DEBUG"):
            raise
        terminal.say(_describe(error))
        _discard_output()
        return CANNOT_RUN
    return status


def complete() -> int:
    """kubectl_complete-gitops_check, which kubectl runs with the words typed so far."""
    return main(["__complete", *sys.argv[1:]])


def _describe(error: Exception) -> str:
    from gitops_check.argocd.urls import redact

    if isinstance(error, CannotRun):
        text = str(error)
    elif isinstance(error, Failure):
        text = f"{error.message}; {error.hint}" if error.hint else error.message
    elif isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    else:
        detail = str(error).partition("\n")[0][:200]
        text = f"internal error ({type(error).__name__}: {detail}); GITOPS_CHECK_DEBUG=1 shows where"
    return redact(text)


def _use_utf8() -> None:
    """Reports are UTF-8 whatever the locale, and a file name that is not must still be printable."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _discard_output() -> None:
    """Python flushes standard output again at exit, and would complain if it still could not be written."""
    try:
        sys.stdout.flush()
    except OSError:
        with contextlib.suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
