"""Reads the command line."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

from gitops_check import __version__
from gitops_check.base.suggest import did_you_mean
from gitops_check_plugin.cli.errors import CannotRun, unknown
from gitops_check_plugin.cli.interface import COMMANDS, SEVERITIES, Command

_VALUE_FLAGS = {name for command in COMMANDS.values() for flag in command.flags if flag.value for name in flag.names}
_CONTRADICTIONS = (
    ("local", "context"),
    ("snapshot", "context"),
    ("namespace", "all_namespaces"),
)


class Output(NamedTuple):
    format: str
    # None for standard output.
    file: str | None = None


@dataclass(eq=False, repr=False)
class Options:
    """Every command's flags under argparse's names. One that a command lacks keeps its default."""

    command: str
    operands: list[str] = field(default_factory=list)
    output: list[Output] = field(default_factory=list)
    fail_on: Sequence[str] = ("error",)
    filename: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    set: list[str] = field(default_factory=list)
    repo: list[str] = field(default_factory=list)
    kubeconfig: str | None = None
    context: str | None = None
    namespace: str | None = None
    argocd_namespace: str | None = None
    snapshot: str | None = None
    branch: str | None = None
    base: str | None = None
    cache_dir: str | None = None
    config: str | None = None
    owner_of: str | None = None
    kube_version: str | None = None
    application: list[str] = field(default_factory=list)
    project: list[str] = field(default_factory=list)
    selector: str | None = None
    all_namespaces: bool = False
    only_changed: bool = False
    run_plugins: bool = False
    local: bool = False
    offline: bool = False
    fix: bool = False
    diff: bool = False

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys([*self.operands, *self.filename]))


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CannotRun(f"{message}; see {self.prog} --help")


def split_command(words: Sequence[str]) -> tuple[str | None, list[str]]:
    """The command that the first word names, if it does, and the other words. As in kubectl, flags may come first."""
    index = 0
    while index < len(words) and words[index].startswith("-") and words[index] not in ("-", "--"):
        index += 2 if words[index] in _VALUE_FLAGS else 1
    if index < len(words) and words[index] in COMMANDS:
        return words[index], [*words[:index], *words[index + 1 :]]
    return None, list(words)


def parse(words: Sequence[str], program: str) -> Options:
    if words and words[0] == "__complete":
        return Options("complete", list(words[1:]))
    if words and words[0] == "help":
        words = [*words[1:], "--help"]
    name, words = split_command(words)
    # parse_known_intermixed_args mishandles "--" before Python 3.13.
    end = words.index("--") if "--" in words else len(words)
    command = COMMANDS[name or "check"]
    parsed, extra = _parser(name, program).parse_known_intermixed_args(words[:end])
    if flags := [word.partition("=")[0] for word in extra if word.startswith("-")]:
        raise _unknown_flag(flags[0], name or "check", program)
    given: dict[str, Any] = {key: value for key, value in vars(parsed).items() if value is not None}
    given["operands"] = [*given.get("operands", ()), *extra, *words[end + 1 :]]
    if given["operands"] and not command.operand:
        raise CannotRun(f'{name} takes no arguments, but got "{given["operands"][0]}"')
    given["output"] = _outputs(given.get("output", ()), command)
    if "fail_on" in given:
        given["fail_on"] = _severities(given["fail_on"])
    for first, second in _CONTRADICTIONS:
        if given.get(first) and given.get(second):
            raise CannotRun(f"--{first} and --{second.replace('_', '-')} cannot be used together")
    return Options(name or "check", **given)


def _parser(name: str | None, program: str) -> _Parser:
    command = COMMANDS[name or "check"]
    operand = {"PATH": " [PATH...]", "NAME": " [NAME...]", "RULE": " [RULE]", "SHELL": " bash|zsh|fish", None: ""}
    examples = "\n\n".join(f"  # {why}\n  {program} {words}".rstrip() for why, words in command.examples)
    parser = _Parser(
        prog=f"{program} {name}" if name else program,
        usage=f"{program} {name or '[COMMAND]'}{operand[command.operand]} [flags]",
        description=f"{_introduction(name)}\n\nexamples:\n{examples}",
        epilog="exit status: 0 nothing to fail on, 1 findings, 2 could not run",
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, max_help_position=30, width=110),
        allow_abbrev=False,
    )
    parser.add_argument("operands", nargs="*", help=argparse.SUPPRESS)
    for flag in command.flags:
        text = flag.help.format(formats=", ".join(command.formats)) + (" (repeatable)" if flag.repeatable else "")
        if flag.value:
            action = "append" if flag.repeatable else "store"
            parser.add_argument(*flag.names, metavar=flag.value, action=action, help=text)
        else:
            parser.add_argument(*flag.names, action="store_true", help=text)
    parser.add_argument("--version", action="version", version=f"gitops-check {__version__}")
    return parser


def _introduction(name: str | None) -> str:
    if name:
        return COMMANDS[name].summary[0].upper() + COMMANDS[name].summary[1:]
    commands = "\n".join(f"  {each:12}{command.summary}" for each, command in COMMANDS.items())
    question = "Will Argo CD be able to deploy this, and does it take anything from another Application?"
    return f"{question}\n\ncommands:\n{commands}"


def _unknown_flag(word: str, name: str, program: str) -> CannotRun:
    if others := [each for each, command in COMMANDS.items() if any(word in flag.names for flag in command.flags)]:
        return CannotRun(f"{word} is not a flag of {name}, only of {', '.join(others)}")
    known = ["--help", "--version", *(flag.names[-1] for flag in COMMANDS[name].flags)]
    return CannotRun(f"unknown flag {word}; {did_you_mean(word, known) or f'see {program} {name} --help'}")


def _outputs(words: Sequence[str], command: Command) -> list[Output]:
    outputs = []
    for word in dict.fromkeys(words):
        name, equals, file = word.partition("=")
        if name not in command.formats:
            raise unknown("format", name, command.formats)
        if equals and not file:
            raise CannotRun(f"-o {word} names no file; write -o {name}=FILE or -o {name}")
        outputs.append(Output(name, file if file not in ("", "-") else None))
    for index, output in enumerate(outputs):
        rivals = {each.format for each in outputs[: index + 1] if each.file == output.file}
        # GitHub picks its annotations out of any log, so they may share a stream with the text.
        if len(rivals) > 1 and (output.file or rivals != {"text", "github"}):
            names = " and ".join(sorted(rivals))
            raise CannotRun(f"{names} would both go to {output.file or 'standard output'}; use -o FORMAT=FILE")
    if command.formats and all(output.file for output in outputs) and (not outputs or "text" in command.formats):
        # What goes to files is for machines. The person still gets an answer.
        outputs += [] if any(each.format == command.formats[0] for each in outputs) else [Output(command.formats[0])]
    return outputs


def _severities(text: str) -> list[str]:
    words = [word.strip() for word in text.split(",")]
    for word in words:
        if word not in SEVERITIES:
            raise unknown("--fail-on value", word, SEVERITIES)
    return words
