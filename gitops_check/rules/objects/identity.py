"""Rendered objects that Argo CD cannot apply, for what they are called or where they would go.

These are faults of render-failed and spec-invalid.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from gitops_check.argocd.resources import Resource
from gitops_check.base.wording import listing
from gitops_check.facts.context import Context
from gitops_check.facts.doubt import unknown_scope
from gitops_check.facts.rendered import RenderedApplication
from gitops_check.manifests.shapes import dig, text_at
from gitops_check.rules.application.spec_invalid import SPEC_INVALID
from gitops_check.rules.fault import Fault, InObject
from gitops_check.rules.objects.labels import PLACEHOLDER
from gitops_check.rules.sources.failures import RENDER_FAILED
from gitops_check.rules.stages import OBJECTS

_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")
# Other groups, such as RBAC's, allow more.
_PLAINLY_NAMED = ("", "apps", "batch")


@OBJECTS.check
def check_identities(rendered: RenderedApplication, context: Context) -> Iterator[Fault]:
    # By subject, since many objects may share one bad namespace.
    faults: dict[str, Fault] = {}
    homeless: list[Resource] = []
    for resource in rendered.resources:
        if resource.fate == "dropped":
            continue
        if fault := _unnamed(resource) or _misnamed(resource):
            faults[fault.subject] = replace(fault, blame=InObject(resource))
        if (
            not (fault and fault.severity == "error")
            and resource.namespaced is not False
            and not resource.key.namespace
        ):
            homeless.append(resource)
    yield from faults.values()
    if homeless:
        yield _no_namespace([resource for resource in homeless if resource.namespaced] or homeless)


def _unnamed(resource: Resource) -> Fault | None:
    key, manifest = resource.key, resource.manifest
    if not key.name and not text_at(manifest.body, "metadata", "generateName"):
        name = dig(manifest.body, "metadata", "name")
        problem = "neither name nor generateName" if name in (None, "") else f"a name that is no string: {name}"
        where = f" in {manifest.file}" if manifest.file else ""
        hint = "give it a metadata.name, in quotes if need be"
        if key.kind in ("Kustomization", "Component") and key.group == "kustomize.config.k8s.io":
            hint = "a directory block turns Kustomize off: remove the block, or list this file in directory.exclude"
        subject = f"no-name {key.kind} {manifest.file} {name}"
        return RENDER_FAILED.fault(f"a {key.kind or 'manifest'}{where} has {problem}", hint, subject=subject)
    if not text_at(manifest.body, "apiVersion") and resource.fate != "skipped":
        hint = "add it, or fix its spelling"
        return RENDER_FAILED.fault(f"{key.title} has no apiVersion", hint, subject=f"no-api-version {key}")
    return None


def _misnamed(resource: Resource) -> Fault | None:
    key = resource.key
    # A plugin that is chosen by discovery may fill a placeholder in.
    if resource.fate != "applied" or PLACEHOLDER.search(key.name) or PLACEHOLDER.search(key.namespace):
        return None
    if resource.namespaced and key.namespace and not _NAMESPACE.fullmatch(key.namespace):
        message, hint = f'"{key.namespace}" cannot be a namespace', "use at most 63 lower-case letters, digits and '-'"
        return RENDER_FAILED.fault(message, hint, subject=f"bad-namespace {key.namespace}")
    if key.name and key.group in _PLAINLY_NAMED and resource.namespaced is not None and not _NAME.fullmatch(key.name):
        message, hint = f"{key.title} has a name that Kubernetes refuses", "use lower-case letters, digits, '-' and '.'"
        return RENDER_FAILED.fault(message, hint, subject=f"bad-name {key}")
    if not key.name:
        # Only a warning, since Replace=true creates it.
        message = f"a {key.kind} has only generateName, which kubectl apply refuses"
        hint = "give it a name, or make it a hook"
        return RENDER_FAILED.fault(message, hint, "warning", subject=f"generate-name {key.kind}")
    return None


def _no_namespace(resources: list[Resource]) -> Fault:
    return SPEC_INVALID.fault(
        f"{listing([resource.key.title for resource in resources])}: no namespace is given, here or in the destination",
        "set spec.destination.namespace",
        path=("spec", "destination"),
        subject="namespace",
        doubt=None if resources[0].namespaced else unknown_scope(resources[0].key),
    )
