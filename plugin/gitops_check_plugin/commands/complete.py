"""Answers a shell's or kubectl's question: what may the last of these words become?"""

from gitops_check_plugin.cli.arguments import Options, split_command
from gitops_check_plugin.cli.interface import COMMANDS, SEVERITIES, SHELLS, Command, Flag

# The last line of the answer, in the protocol that kubectl takes from Cobra.
_FILES_TOO, _NO_FILES = ":0", ":4"

Choices = dict[str, str]


def run(options: Options) -> int:
    *before, word = options.operands or [""]
    if word.startswith("--") and "=" in word:
        flag, _, word = word.partition("=")
        before.append(flag)
    choices, files = _choices(before, word)
    for choice, description in choices.items():
        if choice.startswith(word):
            print(f"{choice}\t{description}".rstrip())
    print(_FILES_TOO if files else _NO_FILES)
    return 0


def _choices(before: list[str], word: str) -> tuple[Choices, bool]:
    name, _ = split_command(before)
    command = COMMANDS[name or "check"]
    for flag in command.flags:
        if flag.value and before and before[-1] in flag.names:
            return _values(flag, command, word), flag.value in ("FILE", "DIR", "PATH")
    if word.startswith("-"):
        formats = ", ".join(command.formats)
        flags = {each: flag.help.format(formats=formats) for flag in command.flags for each in flag.names}
        return {**flags, "--help": "show the help"}, False
    if command.operand == "RULE":
        from gitops_check.rules.catalogue import RULES

        return {rule.name: rule.summary for rule in RULES.values()}, False
    if command.operand == "SHELL":
        return dict.fromkeys(SHELLS, ""), False
    may_be_command = name is None and split_command([*before, "check"])[0]
    return {each: COMMANDS[each].summary for each in COMMANDS if may_be_command}, command.operand == "PATH"


def _values(flag: Flag, command: Command, word: str) -> Choices:
    if "--output" in flag.names:
        return dict.fromkeys(command.formats, "")
    if "--fail-on" in flag.names:
        chosen = word.split(",")[:-1]
        return {",".join([*chosen, each]): "" for each in SEVERITIES if each not in chosen}
    return {}
