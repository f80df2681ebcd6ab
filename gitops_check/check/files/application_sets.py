"""Expands an ApplicationSet into declarations, with what the instance knows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from gitops_check.argocd.application import Application
from gitops_check.check.finish.finish import About
from gitops_check.check.finish.policy import Selectable
from gitops_check.check.render import ApplicationRenderer
from gitops_check.facts.declaration import Declaration, Origin
from gitops_check.facts.doubt import Doubt
from gitops_check.manifests.manifest import Manifest
from gitops_check.manifests.shapes import dig, text_at
from gitops_check.rules import stages
from gitops_check.rules.fault import Fault
from gitops_check.rules.sources.failures import fault_of


@dataclass(frozen=True)
class ExpandedSet:
    """An ApplicationSet, its Applications and its own faults."""

    id: str
    about: About
    declarations: Sequence[Declaration]
    faults: Sequence[Fault]
    # All of its Applications are known.
    complete: bool


def expand_set(origin: Origin, namespace: str, doubt: Doubt | None, renderer: ApplicationRenderer) -> ExpandedSet:
    # Imported here because the generators and Go templates are large, and many runs meet no ApplicationSet.
    from gitops_check.applicationsets.expand import Surroundings, expand

    body, context = origin.stored_body, renderer.context
    id = f"{namespace}/{origin.manifest.name}"
    project = text_at(body, "spec", "template", "spec", "project")
    project = "" if "{{" in project else project
    access = renderer.access(project)
    surroundings = Surroundings(
        cache(lambda url, revision: renderer.renderer.fetcher.git(url, revision, access)),
        context.instance.clusters.all,
        not context.unknowns.clusters,
        context.instance.settings,
    )
    expansion = expand(body, namespace, surroundings)
    faults = [fault_of(failure, failure.field, dig(body, *failure.field)) for failure in expansion.failures]
    faults += [fault_of(note, note.field, dig(body, *note.field), warning=True) for note in expansion.warnings]
    # A set that is refused for a misspelt required field has been told of that already.
    if not any(fault.rule == "spec-invalid" for fault in faults):
        faults += stages.APPLICATION_SET.run(origin.manifest)
    declarations = [
        Declaration(
            Application(generated, namespace),
            Origin(Manifest(generated), maker=origin, field=("spec", "template")),
            application_set=id,
            doubt=doubt,
        )
        for generated in expansion.applications
    ]
    about = About(Selectable.of(Application(body, namespace), project), origin, doubt=doubt, kind="ApplicationSet")
    return ExpandedSet(id, about, declarations, faults, complete=not expansion.failures)
