"""Reads the command line of a Go program."""

from collections.abc import Mapping, Sequence

from gitops_check.argocd.plugins.script import NotUnderstood


class Flags:
    """A command's flags, by their long names, and its other arguments. A flag that is not listed is refused."""

    def __init__(
        self, program: str, words: Sequence[str], switches: str, valued: str, short: Mapping[str, str]
    ) -> None:
        self.arguments: list[str] = []
        self.given: list[tuple[str, str]] = []
        remaining = iter(words)
        for word in remaining:
            if word == "-" or not word.startswith("-"):
                self.arguments.append(word)
                continue
            written, equals, value = word.partition("=")
            name = short.get(written, written.removeprefix("--").replace("_", "-"))
            if name in switches.split():
                self.given.append((name, value if equals else "true"))
            elif name in valued.split() and (following := value if equals else next(remaining, None)) is not None:
                self.given.append((name, following))
            else:
                raise NotUnderstood(f"gives {program} the flag {written}, which is not understood")

    def all(self, name: str) -> list[str]:
        return [value for flag, value in self.given if flag == name]

    def last(self, name: str) -> str:
        return "".join(self.all(name)[-1:])

    def is_on(self, name: str) -> bool:
        return self.last(name).lower() in ("true", "t", "1")
