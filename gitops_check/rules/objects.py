"""Rendered objects that Argo CD cannot apply, for what they are called or where they would go."""

import re
from collections.abc import Iterable, Iterator

from gitops_check.argocd.resources import Resource
from gitops_check.base.findings import Finding
from gitops_check.manifests.manifest import ResourceKey
from gitops_check.manifests.shapes import dig, text_at
from gitops_check.rules import projects, spec
from gitops_check.rules.labels import PLACEHOLDER
from gitops_check.rules.rendering import RENDER_FAILED, RESOURCE_REPEATED
from gitops_check.rules.rule import listing

_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")
# Other groups, such as RBAC's, allow more.
_PLAINLY_NAMED = ("", "apps", "batch")


def check_objects(resources: Iterable[Resource]) -> Iterator[tuple[Finding, Resource]]:
    seen: dict[ResourceKey, Resource] = {}
    repeated: dict[ResourceKey, Resource] = {}
    homeless: list[Resource] = []
    # By message, since many objects may share one bad namespace.
    faults: dict[str, tuple[Finding, Resource]] = {}
    for resource in resources:
        key = resource.key
        if resource.fate == "dropped":
            continue
        if fault := _fault(resource):
            faults[fault.message] = fault, resource
            if fault.severity == "error":
                continue
        if key.name and seen.setdefault(key, resource) is not resource:
            repeated[key] = resource
        elif resource.namespaced is not False and not key.namespace:
            homeless.append(resource)
    yield from faults.values()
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


def _fault(resource: Resource) -> Finding | None:
    key, body = resource.key, resource.manifest.body
    if not key.name and not text_at(body, "metadata", "generateName"):
        name = dig(body, "metadata", "name")
        problem = "neither name nor generateName" if name in (None, "") else f"a name that is no string: {name}"
        where = f" in {resource.manifest.file}" if resource.manifest.file else ""
        hint = "give it a metadata.name, in quotes if need be"
        if key.kind in ("Kustomization", "Component") and key.group == "kustomize.config.k8s.io":
            hint = "a directory block turns Kustomize off: remove the block, or list this file in directory.exclude"
        return _failed(f"a {key.kind or 'manifest'}{where} has {problem}", hint)
    if not text_at(body, "apiVersion") and resource.fate != "skipped":
        return _failed(f"{key.title} has no apiVersion", "add it, or mend its spelling")
    # A plugin that is chosen by discovery may fill a placeholder in.
    if resource.fate != "applied" or PLACEHOLDER.search(key.name) or PLACEHOLDER.search(key.namespace):
        return None
    if resource.namespaced and key.namespace and not _NAMESPACE.fullmatch(key.namespace):
        return _failed(f'"{key.namespace}" cannot be a namespace', "use at most 63 lower-case letters, digits and '-'")
    if key.name and key.group in _PLAINLY_NAMED and resource.namespaced is not None and not _NAME.fullmatch(key.name):
        return _failed(f"{key.title} has a name that Kubernetes refuses", "use lower-case letters, digits, '-' and '.'")
    if not key.name:
        # Only a warning, since Replace=true creates it.
        message = f"a {key.kind} has only generateName, which kubectl apply refuses"
        return RENDER_FAILED.finding(message, "give it a name, or make it a hook", subject=message, severity="warning")
    return None


def _failed(message: str, hint: str) -> Finding:
    return RENDER_FAILED.finding(message, hint, subject=message)
