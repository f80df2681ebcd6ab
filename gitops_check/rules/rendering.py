"""A source that cannot be fetched or rendered."""

import re
from collections.abc import Sequence
from dataclasses import replace

from gitops_check.argocd.urls import redact
from gitops_check.base.failure import Failure, FieldPath, dotted
from gitops_check.base.findings import Finding
from gitops_check.rules.rule import Rule

REPO_MISSING = Rule(
    "repo-missing",
    "error",
    "The repository or chart does not exist.",
    "The server says so for certain. A time-out is unverified, and so is a refused login, unless the credentials "
    "were Argo CD's own.",
    "Mend repoURL, or give Argo CD credentials for it.",
)
REVISION_MISSING = Rule(
    "revision-missing",
    "error",
    "The branch, tag, commit or chart version does not exist.",
    "The server says so for certain or, offline, a full clone lacks it.",
    "Mend targetRevision, or push the revision first.",
)
PATH_MISSING = Rule(
    "path-missing",
    "error",
    "The path is not a folder at that revision.",
    "It is absent, absolute, outside the repository or a file. Letter case counts, and Git keeps no empty folder.",
    "Mend path, or commit the folder to the revision that the Application follows.",
)
VALUE_FILE_MISSING = Rule(
    "value-file-missing",
    "error",
    "A Helm value file is not usable at that revision.",
    "It is absent or outside the repository. Its path is relative to the chart; a leading / means the repository's "
    "root, and $name/ the root of the source with that ref.",
    "Mend the entry or commit the file. If the file is optional, set helm.ignoreMissingValueFiles.",
)
RENDER_FAILED = Rule(
    "render-failed",
    "error",
    "A source or an ApplicationSet does not render.",
    "Helm, Kustomize, Jsonnet or a template fails, a manifest is not valid YAML, or an object has no usable name. A "
    "missing tool, a plugin and a generator that needs an outside service are unverified.",
    "Mend the file that the finding names.",
)
RESOURCE_REPEATED = Rule(
    "resource-repeated",
    "warning",
    "One Application renders an object more than once.",
    "Argo CD keeps the last and shows a RepeatedResourceWarning. Between sources, that may be a deliberate override.",
    "Delete or rename one of them.",
)
KUSTOMIZE_URL_LEGACY = Rule(
    "kustomize-url-legacy",
    "warning",
    "A remote base is written with no scheme.",
    "Versions of Kustomize read host/org/repo//dir differently, and some lose the base's ../ siblings.",
    "Write the whole URL: https://host/org/repo//dir?ref=x.",
)

# Each of these stops a render, and so hides whatever else is wrong with the source.
STOPPERS = {each.name for each in (REPO_MISSING, REVISION_MISSING, PATH_MISSING, VALUE_FILE_MISSING, RENDER_FAILED)}


def failed(failure: Failure, path: FieldPath, value: object, *, warning: bool = False) -> Finding:
    """`value` is what the Application holds at `path`."""
    message = redact(failure.message)
    by_value = isinstance(value, str) and failure.rule != RENDER_FAILED.name
    return Finding(
        failure.rule,
        "unverified" if not failure.certain else "warning" if warning else "error",
        message,
        failure.hint and redact(failure.hint),
        field=dotted(path) or None,
        path=path,
        # Lines move, and commits change, while a fault stays the same.
        subject=redact(str(value)) if by_value else re.sub(r"(:|line )\d+|\b[0-9a-f]{7,40}\b", "", message),
        cause=None if failure.certain else failure.cause,
    )


def not_fetched() -> Finding:
    message = "its sources were not fetched, because its project is not known to permit them"
    return RENDER_FAILED.finding(message, "mend the project or the destination first", severity="unverified")


def too_slow(suspected: Sequence[Finding]) -> Finding:
    """`suspected` are the errors that there was no time to confirm."""
    if suspected:
        message = f"{suspected[0].message}, but there was no time to confirm that"
        return replace(suspected[0], severity="unverified", message=message, hint="try again")
    hint = "the work goes on, so try again shortly, or run kubectl gitops-check"
    return RENDER_FAILED.finding("the check did not finish before its deadline", hint, severity="unverified")
