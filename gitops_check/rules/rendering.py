"""A source that cannot be fetched or rendered, and objects that Argo CD cannot apply."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from gitops_check.argocd.resources import Resource
from gitops_check.argocd.urls import redact
from gitops_check.base.failure import Failure, FieldPath, dotted
from gitops_check.base.findings import Finding
from gitops_check.manifests.manifest import ResourceKey
from gitops_check.manifests.shapes import text_at
from gitops_check.rules import projects, spec
from gitops_check.rules.rule import Rule, listing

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
    "Helm, Kustomize, Jsonnet or a template fails, a manifest is not valid YAML, or an object has no name. A missing "
    "tool, a plugin and a generator that needs an outside service are unverified.",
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


def check_objects(resources: Iterable[Resource]) -> Iterator[tuple[Finding, Resource]]:
    seen: dict[ResourceKey, Resource] = {}
    repeated: dict[ResourceKey, Resource] = {}
    homeless: list[Resource] = []
    for resource in resources:
        key, body = resource.key, resource.manifest.body
        if resource.fate == "dropped":
            continue
        if not key.name and not text_at(body, "metadata", "generateName"):
            name = body["metadata"].get("name") if isinstance(body.get("metadata"), dict) else None
            problem = "neither name nor generateName" if name in (None, "") else f"a name that is no string: {name}"
            where = f" in {resource.manifest.file}" if resource.manifest.file else ""
            message = f"a {key.kind or 'manifest'}{where} has {problem}"
            yield (
                RENDER_FAILED.finding(message, "give it a metadata.name, in quotes if need be", subject=message),
                resource,
            )
        elif not text_at(body, "apiVersion") and resource.fate != "skipped":
            message = f"{key.title} has no apiVersion"
            yield RENDER_FAILED.finding(message, "add it, or mend its spelling", subject=message), resource
        elif key.name and seen.setdefault(key, resource) is not resource:
            repeated[key] = resource
        elif resource.namespaced is not False and not key.namespace:
            homeless.append(resource)
    if repeated:
        first, *others = map(str, repeated)
        message = f"{listing([key.title for key in repeated])}: rendered more than once, and the last wins"
        finding = RESOURCE_REPEATED.finding(message, "delete or rename one", subject=first, more_subjects=tuple(others))
        yield finding, next(iter(repeated.values()))
    if homeless := [each for each in homeless if each.namespaced] or homeless:
        finding = spec.SPEC_INVALID.finding(
            f"{listing([each.key.title for each in homeless])}: no namespace is given, here or in the destination",
            "set spec.destination.namespace",
            path=("spec", "destination"),
            subject="namespace",
            doubt=None if homeless[0].namespaced else projects.unknown_scope(homeless[0]),
        )
        yield finding, homeless[0]
