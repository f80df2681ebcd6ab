"""The one exception that commands raise on purpose."""

from collections.abc import Iterable

from gitops_check.base.suggest import did_you_mean


class CannotRun(Exception):
    """Ends the program with its message and exit status 2."""


def unknown(what: str, word: str, choices: Iterable[str]) -> CannotRun:
    names = list(choices)
    advice = did_you_mean(word, names) or f"choose from {', '.join(names)}"
    return CannotRun(f'unknown {what} "{word}"; {advice}')
