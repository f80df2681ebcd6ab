"""The evaluate step: runs the rules over rendered Applications. It changes nothing that it is given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from gitops_check.argocd.application import Application
from gitops_check.check.destinations import destinations_of, with_stored_scopes
from gitops_check.check.render import ApplicationRenderer
from gitops_check.check.screening import Screening
from gitops_check.facts.declaration import Declaration
from gitops_check.facts.overlaps import Ownership
from gitops_check.facts.owners import Owners
from gitops_check.facts.rendered import RenderedApplication
from gitops_check.facts.sync import Sync
from gitops_check.rules import stages
from gitops_check.rules.fault import Fault
from gitops_check.rules.sources.failures import not_fetched

# Whether a fault of an Application is still an error under the user's policy.
IsError = Callable[[Fault, Application], bool]


@dataclass(frozen=True)
class Candidate:
    """An Application that is ready to be evaluated."""

    declaration: Declaration
    screening: Screening
    rendered: RenderedApplication


@dataclass(frozen=True)
class Evaluated:
    """An Application and what the rules found wrong with it."""

    declaration: Declaration
    # Empty if Argo CD would refuse the Application before rendering it. What its render shows is then `hidden`.
    rendered: RenderedApplication
    faults: Sequence[Fault]
    hidden: Sequence[Fault] = ()
    # By group/Kind, how many of its objects had no schema.
    schemaless: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Evaluation:
    """Every Application of one Argo CD, and the index of owners that they were held against."""

    applications: Sequence[Evaluated]
    owners: Owners = field(repr=False)


def evaluate(
    candidates: Sequence[Candidate],
    renderer: ApplicationRenderer,
    application_sets: Mapping[str, bool],
    is_error: IsError,
) -> Evaluation:
    """`renderer` is for the stored Applications that may own the same resources."""
    informed = with_stored_scopes((candidate.rendered for candidate in candidates), renderer)
    if informed is not renderer:
        renderer = informed
        candidates = [replace(found, rendered=found.rendered.with_scopes_of(informed.context)) for found in candidates]
    context = renderer.context
    destinations = destinations_of((candidate.rendered for candidate in candidates), renderer)

    def sync_of(candidate: Candidate) -> Sync:
        destination = destinations[candidate.rendered.cluster.id]
        return Sync(candidate.declaration, candidate.rendered, destination, renderer.renderer.remember)

    alone = [_alone(candidate.screening, sync_of(candidate), is_error) for candidate in candidates]
    rendered = {evaluated.declaration: evaluated.rendered for evaluated in alone}
    owners = Owners(context, rendered, application_sets, renderer.render_if_permitted)
    return Evaluation([_among_others(evaluated, owners) for evaluated in alone], owners)


def _alone(screening: Screening, sync: Sync, is_error: IsError) -> Evaluated:
    declaration, rendered, context = sync.declaration, sync.rendered, sync.context
    faults = [*screening.faults, *stages.DECLARATION.run(declaration, context)]
    in_objects = [*stages.OBJECTS.run(rendered, context), *stages.SYNC.run(sync)] if rendered.attempted else []
    # An Application that Argo CD refuses outright deploys nothing, so it has no further errors and takes nothing.
    if any(is_error(fault, declaration.application) for fault in screening.faults):
        return Evaluated(
            declaration, RenderedApplication.not_attempted(rendered.application, context), faults, in_objects
        )
    if not (rendered.attempted or rendered.skipped) and all(fault.certain for fault in faults):
        faults.append(not_fetched())
    return Evaluated(declaration, rendered, [*faults, *in_objects], schemaless=sync.validation.schemaless)


def _among_others(evaluated: Evaluated, owners: Owners) -> Evaluated:
    declaration = evaluated.declaration
    if declaration.superseded or declaration.doubt or declaration.made_up:
        return evaluated
    faults = stages.OWNERSHIP.run(Ownership(evaluated.rendered, declaration.sender, owners))
    return replace(evaluated, faults=[*evaluated.faults, *faults]) if faults else evaluated
