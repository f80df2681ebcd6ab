"""Runs a command that can make connections but never accept one: `python deaf.py COMMAND [ARG...]`.

Argo CD's application controller serves its metrics on every address, has no setting for that, and exits if it
cannot. Under this seccomp filter `listen` succeeds without effect, and `accept` never has a caller.
"""

import ctypes
import errno
import os
import platform
import struct
import sys

_LISTEN_AND_ACCEPT4 = {"x86_64": (50, 288), "aarch64": (201, 242)}

# From linux/filter.h, linux/seccomp.h and linux/prctl.h.
_LOAD_WORD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ERRNO, _ALLOW = 0x00050000, 0x7FFF0000
_SET_NO_NEW_PRIVS, _SET_SECCOMP, _MODE_FILTER = 38, 22, 2


def deafen():
    listen, accept4 = _LISTEN_AND_ACCEPT4[platform.machine()]
    steps = [
        (_LOAD_WORD, 0, 0, 0),  # the system call's number
        (_JUMP_IF_EQUAL, 0, 1, listen),
        (_RETURN, 0, 0, _ERRNO),  # error 0 is success
        (_JUMP_IF_EQUAL, 0, 1, accept4),
        (_RETURN, 0, 0, _ERRNO | errno.EAGAIN),
        (_RETURN, 0, 0, _ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    prctl = ctypes.CDLL(None, use_errno=True).prctl
    if prctl(_SET_NO_NEW_PRIVS, 1, 0, 0, 0) or prctl(_SET_SECCOMP, _MODE_FILTER, program, 0, 0):
        raise OSError(ctypes.get_errno(), "could not install the seccomp filter")


if __name__ == "__main__":
    deafen()
    os.execvp(sys.argv[1], sys.argv[1:])
