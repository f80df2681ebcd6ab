"""Renders an Application's sources as Argo CD's repo-server would."""

import contextlib
import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from gitops_check.argocd.application import Application, Source
from gitops_check.base.cache import Cache
from gitops_check.base.failure import Failure
from gitops_check.base.process import Runner
from gitops_check.manifests.manifest import Manifest
from gitops_check.manifests.shapes import map_at, text_at
from gitops_check.render.detection import apply_overrides, detect
from gitops_check.render.directory import render_directory
from gitops_check.render.job import Job
from gitops_check.render.output.outcomes import Outcomes
from gitops_check.render.paths import app_folder, check_symlinks, is_file
from gitops_check.render.refs import RefUnavailable, check_refs, refs_of
from gitops_check.render.result import Rendered, Target, TreeFile
from gitops_check.render.tools.messages import one_line
from gitops_check.render.tools.toolbox import RULE, Tools
from gitops_check.sources.fetcher import Fetcher
from gitops_check.sources.tree import Tree

_NOT_THERE = ("revision-missing", "path-missing")


class Renderer:
    """Thread-safe. It never raises for bad input: a failure is part of the result."""

    def __init__(self, fetcher: Fetcher, cache: Cache, runner: Runner, *, whole: bool = False) -> None:
        """With `whole`, manifests are not slimmed, and not cached on disk."""
        self.fetcher = fetcher
        self._tools = Tools(cache, runner)
        self._outcomes = Outcomes(cache, whole=whole)

    def render(self, application: Application, target: Target) -> list[Rendered]:
        """One result for each of application.sources."""
        results = [self._source(application, source, target) for source in application.sources]
        if results and results[0].source.field[-1] == "syncSource":
            return [self._hydrated(application, results[0], target)]
        return _without_follow_ons(results)

    def render_entry(
        self, tree: Tree, path: str, target: Target, *, values: Sequence[bytes] = (), sets: Sequence[str] = ()
    ) -> Rendered:
        """A chart or kustomization that the user named, with the content of each --values and each --set."""
        name = re.sub(r"[^a-z0-9]+", "-", posixpath.basename(path).lower())[:53].strip("-") or "root"
        source = Source({"path": path or "."})
        job = Job(self.fetcher, self._tools, self._outcomes, target, source, name, name, target.argocd_namespace, "")

        def work() -> tuple[Manifest, ...]:
            job.tree, job.entry = tree, True
            job.folder = app_folder(job, source.path)
            return _manifests(job, values, sets)

        return _attempt(job, work)

    def tool_versions(self) -> dict[str, str]:
        """Of helm and kustomize, where a render has needed them, such as {"helm": "3.19.0"}."""
        return self._tools.versions()

    def _source(self, application: Application, source: Source, target: Target) -> Rendered:
        names = (application.name, application.instance_name(target.argocd_namespace))
        refs = refs_of(application.sources) if application.multi_source else None
        destination = application.destination_namespace
        job = Job(self.fetcher, self._tools, self._outcomes, target, source, *names, destination, application.project)
        job.refs = refs
        return _attempt(job, lambda: _fetch_and_render(job))

    def _hydrated(self, application: Application, synced: Rendered, target: Target) -> Rendered:
        """The hydrator writes the branch that is deployed only after the Application exists."""
        if not synced.failure or not synced.failure.certain or synced.failure.rule not in _NOT_THERE:
            return synced
        dry = Source(map_at(application.spec, "sourceHydrator", "drySource"), ("spec", "sourceHydrator", "drySource"))
        expected = self._source(application, dry, target) if target.permits(dry.url) else Rendered(dry)
        if expected.failure and expected.failure.certain:
            return expected
        cause = "the source hydrator has not written it yet"
        failure = replace(synced.failure, message=f"{synced.failure}; {cause}", certain=False, cause=cause)
        failure.hint = "if it is still missing after the first sync, check that the hydrator is enabled"
        return replace(synced, failure=failure)


def _without_follow_ons(results: list[Rendered]) -> list[Rendered]:
    """One cause, one failure: a chart says nothing of a ref that has already failed."""
    if not any(each.failure and each.source.ref and not each.tree for each in results):
        return results
    follows = RefUnavailable().failure.cause
    return [replace(each, failure=None) if each.failure and each.failure.cause == follows else each for each in results]


def _attempt(job: Job, work: Callable[[], tuple[Manifest, ...]]) -> Rendered:
    manifests: tuple[Manifest, ...] = ()
    failure = None
    try:
        manifests = work()
    except Failure as raised:
        # It quotes paths and names, which may hold anything.
        failure = replace(raised, message=one_line(raised.message, 600), hint=raised.hint and one_line(raised.hint))
    except RefUnavailable as raised:
        failure = raised.failure
    tree = getattr(job, "tree", None)
    notes, files = tuple(job.notes), tuple(job.value_files)
    return Rendered(job.source, tree, job.tool, manifests, failure, notes, files, job.reads, job.guessed)


def _fetch_and_render(job: Job) -> tuple[Manifest, ...]:
    if job.refs is not None:
        check_refs(job.source, job.refs)
    try:
        job.tree = _fetch(job)
    except Failure as failure:
        if not failure.certain and map_at(job.source.raw, "helm"):
            _check_values_alone(job)
        raise
    if job.refs is not None and not job.source.path and not job.source.chart:
        return ()
    check_symlinks(job, job.tree)
    is_chart = job.source.chart and not job.source.url.startswith("oci://")
    job.folder = "" if is_chart else app_folder(job, job.source.path)
    apply_overrides(job)
    # Argo CD walks the folder to see what it holds, and a walk does not enter a symlink.
    if not is_chart and posixpath.normpath(job.source.path) in job.tree.links and not job.source.tools:
        job.tool = "directory"
        return ()
    return _manifests(job)


def _fetch(job: Job) -> Tree:
    source, access = job.source, job.target.access
    if source.url.startswith("oci://"):
        return job.fetcher.oci(source.url, source.revision, access)
    if source.chart:
        return job.fetcher.chart(source.url, source.chart, source.revision, access)
    return job.fetcher.git(source.url, source.revision, access, tag_prefix=text_at(source.raw, "tagPrefix"))


def _check_values_alone(job: Job) -> None:
    """A value file that is surely missing says more than a chart that is out of reach."""
    from gitops_check.render.helm.values import values_of

    job.tool = "helm"
    try:
        with contextlib.suppress(RefUnavailable):
            values_of(job)
    except Failure as failure:
        if failure.certain:
            raise


def _manifests(job: Job, values: Sequence[bytes] = (), sets: Sequence[str] = ()) -> tuple[Manifest, ...]:
    """Each tool's modules are loaded when needed, which keeps the plugin's start short."""
    job.tool = detect(job)
    if job.tool == "plugin":
        cause = "config management plugins run only inside Argo CD"
        field = ("plugin",) if job.source.tools else ("path",)
        hint = "everything but what it renders has been checked"
        raise Failure(RULE, f"the source was not rendered: {cause}", hint, certain=False, field=field, cause=cause)
    if job.tool == "kustomize":
        from gitops_check.render.kustomize.build import render_kustomize

        return render_kustomize(job)
    if job.tool == "helm":
        from gitops_check.render.helm.template import render_helm
        from gitops_check.render.helm.values import Input, values_of

        if defaults := is_file(job.tree, posixpath.join(job.folder, "values.yaml")):
            job.value_files.append(TreeFile(job.tree, defaults))
        given = values_of(job)
        given.files += [Input(data, f"--values file {number}", ()) for number, data in enumerate(values, 1)]
        given.flags += [f"--set={each}" for each in sets]
        return render_helm(job, given)
    return render_directory(job)
