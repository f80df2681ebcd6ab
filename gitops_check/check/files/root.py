"""Checks one root, and checks it again where the first result shows that more can be known."""

from collections.abc import Iterator
from dataclasses import replace

from gitops_check.check.files.entries import EntryContent, read_entry, render_entry
from gitops_check.check.files.expand import Expander
from gitops_check.check.files.expansion import Incoming
from gitops_check.check.files.infer_instance import first_guess
from gitops_check.check.files.passes import Passes
from gitops_check.check.inputs import Root, ToolEntry
from gitops_check.check.render import ApplicationRenderer, Progress
from gitops_check.check.result import Result
from gitops_check.facts.config import Config
from gitops_check.facts.context import Context
from gitops_check.render.renderer import Renderer
from gitops_check.state.instance import Instance

_MADE_ELSEWHERE = (
    "most projects are not declared in the files, so those in wide use are taken to exist and to permit everything; "
    "use a cluster or --snapshot to check what they permit"
)


def check_root(
    root: Root, base: Instance, config: Config, renderer: Renderer, progress: Progress | None, started: float
) -> Result:
    """`started` is when the run began. What a server said before that may admit, but not deny."""
    entries = [entry if isinstance(entry, ToolEntry) else read_entry(entry) for entry in root.entries]
    written = [origin.manifest for entry in entries if isinstance(entry, EntryContent) for origin in entry.objects]

    def start(expander: Expander, of_pass: ApplicationRenderer) -> Iterator[Incoming]:
        for entry in entries:
            content = render_entry(entry, of_pass) if isinstance(entry, ToolEntry) else entry
            yield from expander.objects_of(content, root.namespace)

    def check(context: Context) -> Result:
        guess = replace(context, instance=first_guess(context.instance, written))
        return Passes(root, context.instance, renderer, progress).check(guess, start)

    context = Context(base, config)
    result = check(context)
    # With a cluster it is known which projects were applied.
    for widen in () if base.stored else (_borrow_projects, _assume_projects):
        if wider := widen(context, root, result.missing_projects):
            context, result = wider, check(wider)
    if _has_errors_in_fetched_sources(result):
        result = check(replace(context, not_before=started))
    if not root.evident_projects.isdisjoint(context.config.projects):
        result = replace(result, notes=(*result.notes, _MADE_ELSEWHERE))
    return result


def _borrow_projects(context: Context, root: Root, missing: set[str]) -> Context | None:
    lenders = [root.borrowable[name] for name in sorted(missing) if name in root.borrowable]
    objects = {key: manifest for lender in lenders for key, manifest in lender.items()}
    return replace(context, instance=context.instance.overlaid(objects)) if lenders else None


def _assume_projects(context: Context, root: Root, missing: set[str]) -> Context | None:
    if not (names := sorted(missing & root.projects_beside)):
        return None
    assumed = replace(context.instance.assumed, projects=(*context.instance.assumed.projects, *names))
    return Context(
        replace(context.instance, assumed=assumed),
        replace(context.config, projects=assumed.projects),
        unconfirmed_projects=frozenset(names) - root.evident_projects,
    )


def _has_errors_in_fetched_sources(result: Result) -> bool:
    """A checkout's copy of another branch may be stale, so such an error is confirmed with the server."""
    faulty = {finding.application for finding in result.errors if finding.rule != "spec-invalid"}
    renders = (rendered for checked in result.applications if checked.id in faulty for rendered in checked.renders)
    return any(not (rendered.tree and rendered.tree.local) for rendered in renders)
