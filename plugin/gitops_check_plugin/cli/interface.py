"""The table of commands, from which parsing, help and completion are all made."""

from typing import Literal, NamedTuple

import click

from gitops_check_plugin.cli import flags
from gitops_check_plugin.reports.formats import FORMATS

REPORT_FORMATS = tuple(FORMATS)
SHELLS = ("bash", "zsh", "fish")


class Command(NamedTuple):
    """One command of the program."""

    # Where its `run(options) -> int` is. It is named, not imported, so that a run loads only its own command.
    module: str
    summary: str
    # Each is a purpose and the words to type.
    examples: tuple[tuple[str, str], ...]
    other_flags: tuple[click.Option, ...] = ()
    operand: Literal["PATH", "NAME", "RULE", "SHELL"] | None = None
    # What -o takes. The first is the default.
    formats: tuple[str, ...] = ()

    @property
    def flags(self) -> tuple[click.Option, ...]:
        return (flags.output(self.formats), *self.other_flags) if self.formats else self.other_flags


_RENDERING = (flags.RUN_PLUGINS, *flags.SOURCES, *flags.CLUSTER, flags.SNAPSHOT, *flags.NAMESPACES)

COMMANDS = {
    "check": Command(
        "gitops_check_plugin.commands.check",
        "check files and folders (the default command)",
        (
            ("Find this repository's roots and check them", ""),
            ("Check a folder with no cluster and no network", "--local --offline apps"),
            ("Check a chart of Applications with one environment's values", "root --values root/values-prod.yaml"),
            ("Annotate only what a pull request breaks", "--base origin/main -o github -o sarif=check.sarif"),
        ),
        (*flags.FILES, *flags.CHANGES, *flags.VERDICT, *flags.FILTERS, *_RENDERING),
        "PATH",
        REPORT_FORMATS,
    ),
    "audit": Command(
        "gitops_check_plugin.commands.audit",
        "check what is in the cluster now",
        (
            ("Check every Application", "audit"),
            ("Check two of them in another cluster", "audit --context prod web db"),
            ("Check one team's", "audit --project 'team-a*'"),
        ),
        (*flags.VERDICT, *flags.FILTERS, *_RENDERING),
        "NAME",
        tuple(name for name, format in FORMATS.items() if not format.needs_base),
    ),
    "tree": Command(
        "gitops_check_plugin.commands.tree",
        "show who owns what, in the files or (with no path) in the cluster",
        (
            ("Draw a folder's Applications", "tree apps -o mermaid"),
            ("Ask the cluster who owns a Deployment", "tree --owner-of Deployment/shop/web"),
        ),
        (flags.OWNER_OF, *flags.FILES, *_RENDERING),
        "PATH",
        ("text", "mermaid", "json"),
    ),
    "recover": Command(
        "gitops_check_plugin.commands.recover",
        "find ownership deadlocks and print the way out",
        (("Print the commands; nothing is changed", "recover"),),
        flags.CLUSTER,
    ),
    "snapshot": Command(
        "gitops_check_plugin.commands.snapshot",
        "export what CI needs to know of the cluster",
        (("Export it", "snapshot > cluster.json"), ("Use it where there is no cluster", "--snapshot cluster.json")),
        (*flags.SOURCES, *flags.CLUSTER),
        formats=("json",),
    ),
    "doctor": Command(
        "gitops_check_plugin.commands.doctor",
        "is the webhook really working?",
        (("Prove it with a dry run", "doctor"),),
        flags.CLUSTER,
    ),
    "explain": Command(
        "gitops_check_plugin.commands.explain",
        "list the rules, or explain one",
        (("Read about a rule", "explain resource-shared"),),
        operand="RULE",
        formats=("text", "markdown"),
    ),
    "completion": Command(
        "gitops_check_plugin.commands.completion",
        "print a shell's completion script",
        (("Load it from ~/.bashrc with eval", "completion bash"),),
        operand="SHELL",
    ),
}
# What shells and kubectl call to complete a word. No help lists it.
COMPLETE = "__complete"
MODULES = {name: command.module for name, command in COMMANDS.items()}
MODULES[COMPLETE] = "gitops_check_plugin.commands.complete"
