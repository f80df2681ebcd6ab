"""Labels and annotations that Kubernetes or Argo CD refuses."""

import functools
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from gitops_check.argocd.settings import Settings
from gitops_check.base.failure import FieldPath, dotted
from gitops_check.base.findings import Finding
from gitops_check.manifests.manifest import Manifest, ResourceKey
from gitops_check.manifests.scalars import type_name
from gitops_check.manifests.string_maps import Role, StringMap, string_maps
from gitops_check.rules.rule import Rule

_WHY = (
    "YAML reads an unquoted 123456, 1.10, 1234e56, true, yes or y as a number or a boolean, and a template can drop "
    "the quotes that a value had. The sync then fails. A null is an error in the map that Argo CD's tracking writes "
    "to; elsewhere it is a warning, as the object syncs but stays OutOfSync."
)
_HOW = "Quote the value, or run --fix. In a template use `| quote`; for a Helm parameter set forceString."
LABEL_NOT_STRING = Rule("label-not-string", "error", "A label's or a selector's value is not a string.", _WHY, _HOW)
ANNOTATION_NOT_STRING = Rule("annotation-not-string", "error", "An annotation's value is not a string.", _WHY, _HOW)
LABEL_INVALID = Rule(
    "label-invalid",
    "error",
    "Kubernetes refuses a label's key or value, or an annotation's key.",
    "A value, and a key after its optional DNS prefix and slash, has at most 63 letters, digits, '-', '_' and '.', "
    "with a letter or digit at each end. In a job's, a claim's or a custom resource's template it is a warning: the "
    "sync succeeds, and what is made from the template is refused.",
    "Change it, or move free text into an annotation's value.",
)

_WORD = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_PREFIX = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
# An operator or a plugin fills these in before Kubernetes sees them.
PLACEHOLDER = re.compile(r"\{\{|\$[({]|^<.*>$")
_SHAPE = "at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"
_WORKLOAD_GROUPS = ("", "apps", "batch", "policy", "networking.k8s.io")


class BadValue(NamedTuple):
    """`path` leads to the value in its object. `text` is how a number or a boolean was spelt."""

    finding: Finding
    path: FieldPath
    value: Any
    text: str | None = None


def check_labels(
    manifest: Manifest, key: ResourceKey, tracked: set[Role], *, applied: bool = True, at_deletion: bool = False
) -> Iterator[BadValue]:
    """An object that no sync applies can only fail where Argo CD writes its marker, in the `tracked` maps."""
    for found in string_maps(manifest.body):
        marked = found.path[0] == "metadata" and found.role in tracked and key.kind != "CustomResourceDefinition"
        for bad in _check_map(found, manifest, key, marked=marked, applied=applied) if applied or marked else ():
            if at_deletion and bad.finding.severity == "error" and (not marked or isinstance(bad.value, str)):
                message = f"{bad.finding.message}, so this hook would hold up the Application's deletion"
                bad = bad._replace(finding=replace(bad.finding, severity="warning", message=message))
            yield bad


def _check_map(
    found: StringMap, manifest: Manifest, key: ResourceKey, *, marked: bool, applied: bool
) -> Iterator[BadValue]:
    path, role, values = found.path, found.role, found.entries
    own = path[0] == "metadata"
    # What a custom resource does with a nested map is its own affair, but for the types of its values.
    built_in = own or key.group in _WORKLOAD_GROUPS or "managedNamespaceMetadata" in path
    rule = ANNOTATION_NOT_STRING if role == "annotation" else LABEL_NOT_STRING
    if values is None:
        if built_in:
            message = f"{key.title}: {dotted(path)} is a {type_name(found.value)}, not a map"
            finding = rule.finding(message, "write it as key: value lines", subject=f"{key} {dotted(path)}")
            yield BadValue(finding, path, found.value)
        return
    for name, value in values.items():
        listed = type(name) is int
        if type(value) is str and (
            listed or not applied or _acceptable(role, name, "" if role == "annotation" else value)
        ):
            continue
        what = f"{key.title}: {role} {name}" + ("" if own else f" in {dotted(path)}")
        what = f"{key.title}: {dotted((*path, name))}" if listed else what
        subject = f"{key} {dotted(path)} {name}={json.dumps(value)[:100]}"
        if value is None:
            hint = f'write {name}: "", or remove it'
            finding = rule.finding(f"{what} is null", hint, subject=subject, severity=None if marked else "warning")
            yield BadValue(finding, (*path, name), value)
        elif isinstance(value, int | float):
            text = manifest.literals.get((*path, name)) or json.dumps(value)
            message = f"{what} is the {type_name(value)} {text}, not a string"
            finding = rule.finding(message, f'write {"" if listed else f"{name}: "}"{text}"', subject=subject)
            yield BadValue(finding, (*path, name), value, text)
        elif not isinstance(value, str):
            message = f"{what} is a {type_name(value)}, not a string"
            finding = rule.finding(message, "check its indentation, or quote it", subject=subject)
            yield BadValue(finding, (*path, name), value)
        elif built_in or (role != "selector" and not any(map(PLACEHOLDER.search, (name, value)))):
            finding = _invalid(what, role, name, value, subject)
            # The sync succeeds, and only the object that is made from the template is refused.
            later = not built_in or path[1:3] == ("jobTemplate", "metadata") or path[1] == "volumeClaimTemplates"
            yield BadValue(replace(finding, severity="warning") if later else finding, (*path, name), value)


def _invalid(what: str, role: Role, name: str, value: str, subject: str) -> Finding:
    if not _acceptable(role, name, ""):
        hint = f"after an optional DNS prefix and /, use {_SHAPE}"
        return LABEL_INVALID.finding(f"{what} is not a valid key", hint, subject=subject.partition("=")[0])
    problem = (
        f"has {len(value)} characters" if len(value) > 63 else f"has the value {json.dumps(value, ensure_ascii=False)}"
    )
    return LABEL_INVALID.finding(f"{what} {problem}, which Kubernetes refuses", f"use {_SHAPE}", subject=subject)


@functools.lru_cache(maxsize=8192)
def _acceptable(role: Role, name: str, value: str) -> bool:
    prefix, slash, word = (name.lower() if role == "annotation" else name).rpartition("/")
    if slash and not (len(prefix) <= 253 and _PREFIX.fullmatch(prefix)):
        return False
    return bool(_WORD.fullmatch(word) and (not value or _WORD.fullmatch(value)))


def tracked_maps(settings: Settings) -> set[Role]:
    roles: tuple[Role, ...] = ("label", "annotation")
    return {role for role in roles if role in settings.tracking_method}


def check_instance_name(name: str, settings: Settings) -> Iterator[Finding]:
    if settings.tracking_method == "label" and len(name) > 63:
        message = f"the name has {len(name)} characters, too many for the tracking label {settings.instance_label}"
        hint = "shorten it to 63, or track by annotation"
        yield LABEL_INVALID.finding(message, hint, path=("metadata", "name"), subject=name)


def suspect_value(path: FieldPath, value: Any, text: str) -> Finding | None:
    """For a chart that cannot be rendered: a value that looks like a label or an annotation but is no string."""
    parent = str(path[-2]).lower() if len(path) > 1 else ""
    if not isinstance(value, int | float) or not parent.endswith(("labels", "annotations")) or path[-1] == "enabled":
        return None
    rule = LABEL_NOT_STRING if parent.endswith("labels") else ANNOTATION_NOT_STRING
    message = (
        f"the chart's value {dotted(path)} is the {type_name(value)} {text}, which fails unless the chart quotes it"
    )
    return rule.finding(message, f'write {path[-1]}: "{text}"', subject=f"{dotted(path)}={text}", severity="warning")
