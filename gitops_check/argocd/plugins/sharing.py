"""Leaves out of a definition the commands that might hold a secret, so that it can go into a snapshot."""

import json
import posixpath
import re
from dataclasses import replace

from gitops_check.argocd.plugins.definition import WITHHELD, Argv, Plugin
from gitops_check.argocd.plugins.script import (
    Command,
    NotUnderstood,
    Text,
    Variable,
    Word,
    commands_in,
    parse,
    script_of,
    shell_text,
)
from gitops_check.argocd.urls import redact

# Their arguments are paths, names and patterns. Any argument of a program that is not listed could be a password.
_PLAIN_PROGRAMS = "[ [[ : argocd-vault-plugin cat cd envsubst exit find grep head kustomize ls set test true xargs"
_PLAIN_HELM = re.compile(r"helm (template|dep\w*|repo) ")
# Flags that take a value of any kind.
_FREE_VALUE = re.compile(r"--(set[\w-]*|password|username|[\w-]*token|env)\b=?")
_RUNS_ANOTHER = re.compile(r"(?:^xargs|-exec\w*) (?!(?:-\S+ |\{\} )*grep )")


def shareable(plugin: Plugin) -> str:
    """The definition as the text of a plugin.yaml."""
    kept = replace(
        plugin,
        init=plugin.init if _is_plain(plugin.init, prints_a_log=True) else WITHHELD,
        generate=plugin.generate if _is_plain(plugin.generate, prints_a_log=False) else WITHHELD,
        find_command=plugin.find_command if _is_plain(plugin.find_command, prints_a_log=True) else WITHHELD,
    )
    return json.dumps(kept.as_document())


def _is_plain(argv: Argv, *, prints_a_log: bool) -> bool:
    try:
        script = script_of(argv) if (text := shell_text(argv)) is None else parse(text)
    except NotUnderstood:
        return False
    # A comment may hold anything.
    if any(redact(word) != word or re.search(r"(^|\s)#(?!!)", word) for word in argv):
        return False
    # An echo that goes nowhere else, and says only plain words, is a line for the log.
    alone = [pipeline.commands[0] for pipeline in script if len(pipeline.commands) == 1] if prints_a_log else []
    logged = [command for command in alone if isinstance(command, Command) and not command.redirects]
    return all(_is_plain_command(command, command in logged) for command in commands_in(script))


def _is_plain_command(command: Command, goes_to_log: bool) -> bool:
    words = [piece for word in command.words for piece in _literal_text(word).split() or [""]]
    program, line = posixpath.basename(words[0]), " ".join(words) + " "
    if program == "echo":
        return not "".join(words[1:]).strip("-") or (goes_to_log and bool(re.fullmatch(r"[A-Za-z .,-]*", line)))
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if flag := _FREE_VALUE.match(word):
            value = word[flag.end() :] if flag[0].endswith("=") else following
            # Only NAME=$VARIABLE, or a variable alone, says nothing itself.
            if value and not (flag[0].startswith("--set") and re.fullmatch(r"[\w.-]+=", value)):
                return False
    return (program in _PLAIN_PROGRAMS.split() or bool(_PLAIN_HELM.match(line))) and not _RUNS_ANOTHER.search(line)


def _literal_text(word: Word) -> str:
    """What is written in the word itself, with the defaults of its variables."""
    return "".join(
        part.text if isinstance(part, Text) else _literal_text(part.word) if isinstance(part, Variable) else ""
        for part in word
    )
