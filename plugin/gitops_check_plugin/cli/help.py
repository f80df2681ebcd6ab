"""Lays out --help as kubectl does: what the command is for, examples, then the flags."""

import click

from gitops_check_plugin.cli.interface import COMMANDS

_OPERANDS = {"PATH": " [PATH...]", "NAME": " [NAME...]", "RULE": " [RULE]", "SHELL": " bash|zsh|fish", None: ""}
_QUESTION = "Will Argo CD be able to deploy this, and does it take anything from another Application?"


def help_text(name: str | None, program: str, context: click.Context) -> str:
    """With no name it is the program's own help, which lists the commands and has the flags of `check`."""
    command = COMMANDS[name or "check"]
    page = click.HelpFormatter(width=110)
    page.write(f"usage: {program} {name or '[COMMAND]'}{_OPERANDS[command.operand]} [flags]\n\n")
    page.write_text(command.summary[0].upper() + command.summary[1:] if name else _QUESTION)
    if not name:
        with page.section("commands"):
            page.write_dl([(word, listed.summary) for word, listed in COMMANDS.items()])
    with page.section("examples"):
        page.write("\n".join(f"  # {why}\n  {program} {words}".rstrip() + "\n" for why, words in command.examples))
    with page.section("flags"):
        flags = [flag for flag in context.command.params if isinstance(flag, click.Option)]
        page.write_dl([row for flag in flags if (row := flag.get_help_record(context))], col_max=28)
    page.write("\nexit status: 0 nothing to fail on, 1 findings, 2 could not run\n")
    return page.getvalue()
