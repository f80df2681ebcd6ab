"""The paths on the command line, where "-" is standard input."""

import os
import sys

from gitops_check.base import limits
from gitops_check.base.suggest import did_you_mean
from gitops_check_plugin.cli.arguments import Options
from gitops_check_plugin.cli.errors import CannotRun
from gitops_check_plugin.cli.interface import COMMANDS


def require_paths(options: Options) -> None:
    for path in (*options.paths, *options.values):
        if path != "-" and not os.path.exists(path):
            folder, name = os.path.split(path.rstrip("/"))
            choices = os.listdir(folder or ".") if os.path.isdir(folder or ".") else []
            commands = list(COMMANDS) if options.operands[:1] == [path] and not folder else []
            advice = did_you_mean(name, [*choices, *commands])
            raise CannotRun(
                f"{path}: no such file{', folder or command' if commands else ' or folder'}"
                + (f"; {advice}" if advice else "")
            )


def read_stdin(options: Options) -> bytes:
    return sys.stdin.buffer.read(limits.FILE_BYTES + 1) if "-" in options.paths else b""
