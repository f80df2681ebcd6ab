"""The commands and flags as data, from which parsing, help and completion are all made."""

from typing import Literal, NamedTuple

REPORT_FORMATS = ("text", "json", "sarif", "junit", "github", "gitlab", "markdown")
SEVERITIES = ("error", "warning", "unverified")
SHELLS = ("bash", "zsh", "fish")


class Flag(NamedTuple):
    names: tuple[str, ...]
    help: str
    # The value's name in the help. A flag without one is a switch.
    value: str | None = None
    repeatable: bool = False


class Command(NamedTuple):
    summary: str
    examples: tuple[tuple[str, str], ...]
    flags: tuple[Flag, ...] = ()
    operand: Literal["PATH", "NAME", "RULE", "SHELL"] | None = None
    formats: tuple[str, ...] = ()


_OUTPUT = Flag(("-o", "--output"), "{formats}; to FILE or standard output", "FORMAT[=FILE]", repeatable=True)
_FAIL_ON = Flag(("--fail-on",), "exit with 1 on these, of error,warning,unverified (default: error)", "LIST")
_CLUSTER = (
    Flag(("--kubeconfig",), "the kubeconfig file to use", "FILE"),
    Flag(("--context",), "the kubeconfig context to use; it must work", "NAME"),
    Flag(("--argocd-namespace",), "where Argo CD runs (default: found from the cluster or the files)", "NAME"),
)
_SNAPSHOT = Flag(("--snapshot",), "use a snapshot in the cluster's place", "FILE")
_NAMESPACES = (
    Flag(("-n", "--namespace"), "of Applications in files that name none, or of those read from the cluster", "NAME"),
    Flag(("-A", "--all-namespaces"), "read the cluster's Applications in every namespace (the default)"),
)
_SOURCES = (
    Flag(("--offline",), "contact no Git, Helm or OCI server"),
    Flag(("--repo",), "read that repository from a local checkout", "URL=DIR", repeatable=True),
    Flag(("--branch",), "the branch that the working tree stands in for", "NAME"),
    Flag(("--cache-dir",), "where fetches and renders are kept (default: your cache folder)", "DIR"),
    Flag(("--config",), "the configuration (default: .gitops-check.yaml at the repository's root)", "FILE"),
)
_FILES = (
    Flag(("-f", "--filename"), "a file or folder, or - for standard input", "PATH", repeatable=True),
    Flag(("--values",), "a values file for an entry point that is a Helm chart", "FILE", repeatable=True),
    Flag(("--set",), "a value for an entry point that is a Helm chart", "K=V", repeatable=True),
    Flag(("--local",), "do not contact a cluster"),
)
_CHANGES = (
    Flag(("--base",), "report only what is new since that Git revision", "REF"),
    Flag(("--fix",), "quote the labels and annotations that are not strings, then check again"),
    Flag(("--diff",), "show what --fix would change, and change nothing"),
)
_OWNER_OF = Flag(("--owner-of",), "show only who owns this object", "KIND/[NAMESPACE/]NAME")

COMMANDS = {
    "check": Command(
        "check files and folders (the default command)",
        (
            ("Find this repository's roots and check them", ""),
            ("Check a folder with no cluster and no network", "--local --offline apps"),
            ("Check a chart of Applications with one environment's values", "root --values root/values-prod.yaml"),
            ("Annotate only what a pull request breaks", "--base origin/main -o github -o sarif=check.sarif"),
        ),
        (*_FILES, _OUTPUT, _FAIL_ON, *_CHANGES, *_SOURCES, *_CLUSTER, _SNAPSHOT, *_NAMESPACES),
        "PATH",
        REPORT_FORMATS,
    ),
    "audit": Command(
        "check what is in the cluster now",
        (("Check every Application", "audit"), ("Check two of them in another cluster", "audit --context prod web db")),
        (_OUTPUT, _FAIL_ON, *_SOURCES, *_CLUSTER, _SNAPSHOT, *_NAMESPACES),
        "NAME",
        REPORT_FORMATS,
    ),
    "tree": Command(
        "show who owns what, in the files or (with no path) in the cluster",
        (
            ("Draw a folder's Applications", "tree apps -o mermaid"),
            ("Ask the cluster who owns a Deployment", "tree --owner-of Deployment/shop/web"),
        ),
        (_OWNER_OF, *_FILES, _OUTPUT, *_SOURCES, *_CLUSTER, _SNAPSHOT, *_NAMESPACES),
        "PATH",
        ("text", "mermaid", "json"),
    ),
    "recover": Command(
        "find ownership deadlocks and print the way out",
        (("Print the commands; nothing is changed", "recover"),),
        _CLUSTER,
    ),
    "snapshot": Command(
        "export what CI needs to know of the cluster",
        (("Export it", "snapshot > cluster.json"), ("Use it where there is no cluster", "--snapshot cluster.json")),
        (_OUTPUT, *_SOURCES, *_CLUSTER),
        formats=("json",),
    ),
    "doctor": Command("is the webhook really working?", (("Prove it with a dry run", "doctor"),), _CLUSTER),
    "explain": Command(
        "list the rules, or explain one",
        (("Read about a rule", "explain resource-shared"),),
        (_OUTPUT,),
        "RULE",
        ("text", "markdown"),
    ),
    "completion": Command(
        "print a shell's completion script",
        (("Load it from ~/.bashrc with eval", "completion bash"),),
        operand="SHELL",
    ),
}
