"""Takes one Argo CD's files through the flow.

Settings change what renders, and what renders may hold settings. So the files are expanded again with what the last
pass has found out, until that stops changing. Only then do the rules run.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from gitops_check.base.findings import Finding
from gitops_check.check.contexts import with_configuration
from gitops_check.check.evaluate import Candidate, evaluate
from gitops_check.check.files.expand import Expander
from gitops_check.check.files.expansion import Expansion, Incoming
from gitops_check.check.files.infer_instance import InstanceInference, first_guess
from gitops_check.check.finish.finish import About, Finisher
from gitops_check.check.inputs import Root
from gitops_check.check.render import ApplicationRenderer, Progress
from gitops_check.check.result import Result
from gitops_check.check.screening import screen
from gitops_check.facts.context import Context
from gitops_check.facts.rendered import RenderedApplication
from gitops_check.facts.unknowns import GUESSED_ROOT, NO_CLUSTERS, Unknowns
from gitops_check.render.renderer import Renderer
from gitops_check.rules import stages
from gitops_check.state.instance import Instance

# Real repositories need two or three.
_MOST_PASSES = 6

# Gives the objects that a pass starts from. It is asked on each pass, since a root's own chart renders too.
Start = Callable[[Expander, ApplicationRenderer], Iterable[Incoming]]


@dataclass(frozen=True)
class Passes:
    """The check of one Argo CD instance. `base` is what is known of it before any file is read."""

    root: Root
    base: Instance
    renderer: Renderer
    progress: Progress | None

    def check(self, context: Context, start: Start) -> Result:
        """`context` holds the first guess at the instance."""
        inference = InstanceInference(self.base, self.root)
        expansion, context = self._expand(context, start, inference)
        result = replace(self._judge(expansion, context), notes=tuple(inference.notes))
        for cluster, objects in expansion.remote.items():
            result = _joined(result, self._check_remote(context, cluster, objects))
        return result

    def _expand(self, context: Context, start: Start, inference: InstanceInference) -> tuple[Expansion, Context]:
        if not self.base.stored:
            context = replace(context, unknowns=Unknowns(clusters=None if self.base.assumed.clusters else NO_CLUSTERS))
        for _ in range(_MOST_PASSES):
            renderer = ApplicationRenderer(self.renderer, context)
            expander = Expander(renderer, self.progress)
            expansion = expander.expand(start(expander, renderer))
            instance, unknowns = inference.infer(expansion.evidence)
            used = context
            context = replace(used, instance=instance, unknowns=unknowns, home=used.home | expansion.evidence.home)
            if _inputs(used, expansion) == _inputs(context, expansion):
                break
        return _with_new_scopes(expansion, used, context), context

    def _judge(self, expansion: Expansion, context: Context) -> Result:
        finisher = Finisher(context.config, self.root.name, GUESSED_ROOT if self.root.guessed else None)
        candidates = [
            Candidate(declaration, screen(declaration.application, context), rendered)
            for declaration, rendered in expansion.applications.items()
        ]
        sets = {expanded.id: expanded.complete for expanded in expansion.application_sets}
        evaluation = evaluate(candidates, ApplicationRenderer(self.renderer, context), sets, finisher.is_error)
        others = finisher.findings(expansion.faults, About())
        for expanded in expansion.application_sets:
            others += finisher.findings(expanded.faults, expanded.about)
        for id, project in expansion.projects.items():
            others += finisher.findings(
                stages.PROJECT.run(project.origin.manifest), About.project(id, project.origin, project.doubt)
            )
        result = finisher.result(evaluation, others)
        return replace(result, findings=_each_file_once(result.findings), application_sets=len(sets))

    def _check_remote(self, context: Context, cluster: str, objects: Sequence[Incoming]) -> Result:
        """Applications that are applied to another cluster belong to the Argo CD there."""
        # That cluster may still be this one under another name, so it is lent these projects and settings.
        config = replace(context.config, argocd_namespace="")
        base = with_configuration(Instance(objects=context.instance.objects), config)
        guess = first_guess(base, (incoming.origin.manifest for incoming in objects))
        there = replace(context, instance=guess, unknowns=Unknowns(), home=context.home | {cluster})
        root = replace(self.root, name=f"{self.root.name or '.'} on {cluster}", entries=())
        return replace(self, root=root, base=base).check(there, lambda expander, renderer: objects)


def _inputs(context: Context, expansion: Expansion) -> object:
    """The inputs of one pass. When a pass leaves them unchanged, another would find nothing new."""
    instance = context.instance
    failures = any(source.rendered.failure for source in expansion.evidence.renders)
    return (
        context.home,
        instance.namespace,
        instance.settings,
        instance.clusters.all,
        instance.other_instances,
        failures and (instance.repositories, context.unknowns.build_options),
        bool(expansion.application_sets) and context.unknowns.clusters,
    )


def _with_new_scopes(expansion: Expansion, used: Context, context: Context) -> Expansion:
    """A CRD that the last pass met may show a kind to be cluster-scoped. That changes keys, and needs no new render."""
    rescoped = {kind for kind, _ in used.instance.assumed.scopes.items() ^ context.instance.assumed.scopes.items()}
    applications = {
        declaration: RenderedApplication.of(rendered.application, rendered.renders, context)
        if any(resource.key[:2] in rescoped for resource in rendered.resources)
        else rendered
        for declaration, rendered in expansion.applications.items()
    }
    return replace(expansion, applications=applications)


def _each_file_once(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """A broken file can be both an entry point and part of an Application's source. The Application reports it."""
    told = {
        (finding.file, finding.line) for finding in findings if finding.application and finding.rule == "render-failed"
    }
    return tuple(finding for finding in findings if finding.application or (finding.file, finding.line) not in told)


def _joined(one: Result, other: Result) -> Result:
    return replace(
        one,
        applications=one.applications + other.applications,
        findings=one.findings + other.findings,
        suppressed=one.suppressed + other.suppressed,
        hidden=one.hidden + other.hidden,
        schemaless=one.schemaless + other.schemaless,
        application_sets=one.application_sets + other.application_sets,
    )
