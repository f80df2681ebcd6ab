"""Faults of the Application in itself."""

import json
import re
from collections.abc import Iterator

from gitops_check.argocd.application import Application, Source
from gitops_check.argocd.schema import APPLICATION
from gitops_check.base.failure import FieldPath, dotted
from gitops_check.base.findings import Finding
from gitops_check.base.schema import Mismatch, mismatches
from gitops_check.manifests.scalars import type_name
from gitops_check.manifests.shapes import dig, map_at, text_at
from gitops_check.rules.rule import Rule

SPEC_INVALID = Rule(
    "spec-invalid",
    "error",
    "The object is wrong in itself.",
    "Its YAML is unreadable, a required field is missing, a field has the wrong type, a source has two tool blocks, "
    "a value file names a $ref that no source has, or a rendered object is left with no namespace.",
    "Mend the field that the finding names. Quote a value, such as a version, that YAML reads as a number.",
)
APPLICATION_DUPLICATE = Rule(
    "application-duplicate",
    "error",
    "One name is declared twice, differently.",
    "Only one of the two can exist. Applied from files, the last one wins; an ApplicationSet skips the second.",
    "Rename one or delete it. In an ApplicationSet, put a parameter that differs into the template's name.",
)
FIELD_UNKNOWN = Rule(
    "field-unknown",
    "warning",
    "A field is not one that Argo CD knows.",
    "Kubernetes drops it, or kubectl refuses the file, so the setting has no effect. A later Argo CD may know it.",
    "Mend its spelling or its indentation.",
)
SOURCE_IGNORED = Rule(
    "source-ignored",
    "warning",
    "A source is never deployed.",
    "sourceHydrator outranks sources, which outranks source. Argo CD ignores the others silently.",
    "Delete the ignored source, or move it into sources.",
)
VALUES_IGNORED = Rule(
    "values-ignored",
    "warning",
    "helm.values has no effect.",
    "helm.valuesObject replaces helm.values. The two are not merged.",
    "Move what values holds into valuesObject.",
)

QUOTE_IT = "put the value in quotes"
_NAME = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")


def check_spec(application: Application) -> list[Finding]:
    found = list(mismatches(application.body, APPLICATION))
    # A misspelt required field is one mistake, not two.
    misspelt = {(*each.path[:-1], each.detail): each.path for each in found if each.problem == "unknown"}
    explained = {misspelt.get(each.path) for each in found if each.problem == "missing"}
    findings = [_mismatch(application, each, misspelt.get(each.path)) for each in found if each.path not in explained]
    if all(each.problem == "unknown" for each in found):
        findings += [*_name(application), *_sources(application)]
    return findings


def _invalid(path: FieldPath, message: str, hint: str | None, value: object = "") -> Finding:
    return SPEC_INVALID.finding(message, hint, path=path, subject=f"{dotted(path)}={value}")


def _mismatch(application: Application, mismatch: Mismatch, misspelling: FieldPath | None) -> Finding:
    path, problem, detail = mismatch
    name, value = dotted(path), dig(application.body, *path)
    if problem == "unknown":
        hint = f'did you mean "{detail}"?' if detail else "check its spelling and its indentation"
        return FIELD_UNKNOWN.finding(f"{name} is not a field of an Application", hint, path=path, subject=name)
    if misspelling:
        return _invalid(misspelling, f"{name} is required", f'rename "{misspelling[-1]}" to "{path[-1]}"')
    if problem == "missing":
        return _invalid(path, f"{name} is required", "write project: default" if path[-1] == "project" else "add it")
    advice = None
    if path[-1] == "values" and isinstance(value, dict):
        advice = 'write "values: |", or rename it to valuesObject'
    elif detail == "a string" and isinstance(value, int | float):
        advice = QUOTE_IT
    elif isinstance(value, str) and detail != "a list" and detail != "a map":
        advice = "remove the quotes"
    shown = json.dumps(value) if isinstance(value, int | float) else ""
    return _invalid(path, f"{name} must be {detail}, not a {type_name(value)}", advice, shown)


def _name(application: Application) -> Iterator[Finding]:
    name = text_at(application.body, "metadata", "name")
    if not application.name:
        yield _invalid(("metadata", "name"), "metadata.name is required", "add it")
    elif name and (len(name) > 253 or not _NAME.fullmatch(name)):
        hint = "use at most 253 lower-case letters, digits, - and . with a letter or digit at each end"
        yield _invalid(("metadata", "name"), f'Kubernetes refuses the name "{name}"', hint, name)


def _sources(application: Application) -> Iterator[Finding]:
    if not application.sources:
        yield _invalid(("spec", "source"), "the Application has no source", "add spec.source with repoURL and path")
        return
    used = application.sources[0].field[1]
    for name in ("source", "sources"):
        if name != used and application.spec.get(name):
            message = f"spec.{name} is ignored, because spec.{used} is set"
            yield SOURCE_IGNORED.finding(message, f"delete spec.{name}", path=("spec", name), subject=name)
    for source in application.sources:
        yield from _source(source, application.multi_source)
    if used == "sourceHydrator":
        for part in ("syncSource", "hydrateTo"):
            path = ("spec", used, part, "targetBranch")
            if dig(application.body, *path) == "":
                yield _invalid(path, f"{dotted(path)} is empty", "name a branch")


def _source(source: Source, one_of_many: bool) -> Iterator[Finding]:
    name = dotted(source.field)
    if not source.url:
        yield _invalid(source.place("repoURL"), f"{name} has no repoURL", "add the repository's URL")
    elif not (source.path or source.chart or (one_of_many and source.ref)):
        needs = "path, chart or ref" if one_of_many else "path or chart"
        yield _invalid(source.field, f"{name} needs {needs}", "for the repository's root, write path: .")
    elif source.chart and not source.revision:
        hint = "add targetRevision with the chart's version, or a range such as 1.x"
        yield _invalid(source.place("targetRevision"), f"{name} names a chart but no version", hint)
    if len(source.tools) > 1:
        message = f"{name} has both {' and '.join(source.tools)}, but a source is rendered by one tool"
        yield _invalid(source.place(source.tools[-1]), message, "keep the block for the tool that the folder uses")
    helm = map_at(source.raw, "helm")
    if text_at(helm, "values").strip() and helm.get("valuesObject") is not None:
        yield VALUES_IGNORED.finding(
            "helm.values is ignored, because helm.valuesObject replaces it",
            "move what values holds into valuesObject",
            path=source.place("helm", "values"),
            subject=name,
        )


def duplicate(name: str, first: str | None, generated: bool) -> Finding:
    """`first` says where the other declaration is."""
    if generated:
        message = f"the ApplicationSet generates the name {name} more than once"
        hint = "put a parameter that differs into template.metadata.name"
    else:
        message = f"{name} is declared twice, differently" + (f"; the other is {first}" if first else "")
        hint = "rename one, or delete it"
    return APPLICATION_DUPLICATE.finding(message, hint, path=("metadata", "name"), subject=name)
