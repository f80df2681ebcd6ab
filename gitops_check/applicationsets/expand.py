"""Turns an ApplicationSet into its Applications."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from gitops_check.applicationsets import schema
from gitops_check.applicationsets.applications import Template
from gitops_check.applicationsets.failures import unverified
from gitops_check.applicationsets.generators.rows import KINDS, Rows, Surroundings
from gitops_check.applicationsets.templater import Exhausted, Templater
from gitops_check.argocd.urls import redact
from gitops_check.base import limits
from gitops_check.base.failure import Failure, FieldPath
from gitops_check.base.suggest import did_you_mean
from gitops_check.manifests.shapes import Json, map_at, text_at

__all__ = ["Expansion", "Surroundings", "expand"]


@dataclass(frozen=True)
class Expansion:
    # Whole Application objects, with the set's namespace and an ownerReference to it. Repeated names stay.
    applications: tuple[Json, ...]
    # Their `field` is relative to the ApplicationSet.
    failures: tuple[Failure, ...]
    # Faults that stop nothing: field-unknown outside spec.template, and generator-empty. `field` is as for failures.
    warnings: tuple[Failure, ...] = ()


def expand(application_set: Json, namespace: str, surroundings: Surroundings) -> Expansion:
    """Argo CD creates nothing while one generator fails. Here the others go on, so that they get checked too."""
    applications: list[Json] = []
    failures: dict[tuple[FieldPath, bool], Failure] = {}
    try:
        for each in _outcomes(application_set, namespace, surroundings):
            if isinstance(each, Failure):
                failures.setdefault((each.field, each.certain), _one_line(each))
            elif len(applications) < limits.APPLICATIONS:
                applications.append(each)
            else:
                raise Exhausted(f"an ApplicationSet generates more than {limits.APPLICATIONS:,} Applications")
    except Failure as failure:
        return Expansion((), (_one_line(failure),))
    except (Exhausted, RecursionError) as error:
        cause = str(error) if isinstance(error, Exhausted) else "an ApplicationSet's data nests too deeply"
        return Expansion((), (*failures.values(), unverified(cause, ("spec", "generators"), "split or simplify it")))
    return Expansion(tuple(applications), tuple(failures.values()))


def _one_line(failure: Failure) -> Failure:
    """Messages quote the set's own text, which may be anything."""
    message, hint = (" ".join(redact(text[:500]).split()) for text in (failure.message, failure.hint or ""))
    return replace(failure, message=message, hint=hint or None)


def _outcomes(application_set: Json, namespace: str, surroundings: Surroundings) -> Iterator[Json | Failure]:
    name = text_at(application_set, "metadata", "name")
    spec = schema.read(map_at(application_set, "spec"), "Set", ("spec",), stored=True)
    templater = Templater(spec)
    generators = Rows(spec, templater, surroundings)
    for index, generator in enumerate(spec["generators"]):
        field = ("spec", "generators", index)
        if not (kinds := [kind for kind in KINDS if kind in generator]):
            yield from _unknown(application_set["spec"]["generators"][index], field)
        for kind in kinds:
            own = generator[kind].get("template", {})
            template = Template(name, namespace, spec, own, (*field, kind, "template"))
            try:
                rows = generators.of(generator, kind, field)
            except Failure as failure:
                rows = []
                yield failure
            while generators.failures:
                yield generators.failures.pop(0)
            for row in rows:
                try:
                    yield template.application(row, templater)
                except Failure as failure:
                    yield failure


def _unknown(generator: Any, field: FieldPath) -> Iterator[Failure]:
    for name in sorted(generator.keys() - {*KINDS, "selector"})[:1]:
        if hint := did_you_mean(name, KINDS):
            yield Failure("spec-invalid", f'there is no generator "{name}"', hint, field=(*field, name))
        else:
            yield unverified(f'the generator "{name}" is not known', (*field, name))
