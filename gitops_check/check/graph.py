"""Follows Applications and ApplicationSets from a root to any depth."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from gitops_check.argocd.application import GROUP, Application
from gitops_check.base import limits
from gitops_check.base.findings import Finding
from gitops_check.base.threads import each_in_threads
from gitops_check.check import unknowns
from gitops_check.check.origins import Origin, objects_in, placed, read
from gitops_check.check.policy import apply_policy
from gitops_check.check.world import Holding, World
from gitops_check.manifests.manifest import Manifest, ResourceKey
from gitops_check.manifests.shapes import dig, text_at
from gitops_check.render.result import Rendered
from gitops_check.rules import rendering, spec
from gitops_check.rules.rule import Doubt
from gitops_check.state.instance import describes_instance

Progress = Callable[[int, int], None]
_CHANGES_OBJECTS = re.compile(
    rb"kind: *Application|^(replacements|transformers|components|name(Pre|Suf)fix|vars):", re.M
)


@dataclass(eq=False)
class Node:
    """One version of an Application."""

    application: Application
    origin: Origin
    # An entry point or an ApplicationSet declares it, rather than only a parent.
    declared: bool = True
    parents: list[str] = field(default_factory=list)
    application_set: str | None = None
    doubt: Doubt | None = None
    # Another version of it is the one that ends up in the cluster.
    superseded: bool = False
    findings: list[Finding] = field(default_factory=list)
    holding: Holding | None = None

    @cached_property
    def spec_findings(self) -> list[Finding]:
        return spec.check_spec(self.application)

    @property
    def well_formed(self) -> bool:
        return not any(each.severity == "error" for each in self.spec_findings)


@dataclass(frozen=True)
class Declared:
    """An object on its way into the cluster, in its final namespace."""

    origin: Origin
    namespace: str
    parent: Node | None = None
    doubt: Doubt | None = None


class Graph:
    """Everything that a root leads to, in one World."""

    def __init__(self, world: World, progress: Progress | None = None) -> None:
        self.world = world
        self.nodes: list[Node] = []
        self.home = set(world.home)
        # Those that describe the instance or define a kind.
        self.objects: dict[ResourceKey, Manifest] = {}
        # Those that stand for a Secret of Argo CD's, such as a SealedSecret.
        self.indirect: list[Manifest] = []
        # Faults that belong to no Application.
        self.findings: list[Finding] = []
        # Each render, with the namespace that it deploys to in Argo CD's own cluster, or None for another cluster.
        self.renders: list[tuple[str, Rendered, str | None]] = []
        # By id: whether all of its Applications are known.
        self.sets: dict[str, bool] = {}
        # What is applied to other clusters, for the Argo CD there.
        self.elsewhere: dict[str, list[Declared]] = {}
        # The namespaces that Applications name themselves or get from a parent.
        self.namespaces: list[str] = []
        self._versions: dict[str, list[Node]] = {}
        self._seen_sets: list[tuple[str, object]] = []
        self._parented_sets: set[str] = set()
        self._progress = progress
        self._done = 0

    def grow(self, declared: Iterable[Declared]) -> None:
        fresh = [node for each in declared for node in self._add(each)]
        for _ in range(limits.GENERATIONS):
            if not fresh or len(self.nodes) > limits.APPLICATIONS:
                break
            # A slow one that came last would leave the other cores idle.
            each_in_threads(self._render, sorted(fresh, key=self._effort, reverse=True), self._tick)
            fresh = [node for parent in fresh for each in self._rendered_by(parent) for node in self._add(each)]
        if fresh:
            message = (
                f"children were followed to only {limits.GENERATIONS} levels and {limits.APPLICATIONS} Applications"
            )
            self.findings.append(rendering.RENDER_FAILED.finding(message, severity="unverified"))
            unreached = set(fresh)
            self.nodes = [each for each in self.nodes if each not in unreached]

    def _effort(self, node: Node) -> int:
        return sum(self.world.renderer.fetcher.effort(each.url, each.path) for each in node.application.sources)

    def _tick(self) -> None:
        self._done += 1
        if self._progress:
            self._progress(self._done, len(self.nodes))

    def _render(self, node: Node) -> None:
        application, world = node.application, self.world
        wanted = node.well_formed and not world.belongs_elsewhere(application)
        node.holding = world.settled(application, world.render(application) if wanted else None)

    def _rendered_by(self, node: Node) -> Iterator[Declared]:
        holding = node.holding
        assert holding
        renders = holding.renders or ()
        # One that renders itself shows what its own cluster is called.
        if node.application.id in holding.children:
            self.home.add(holding.cluster.id)
        at_home = holding.cluster.id in self.home
        default = node.application.destination_namespace
        self.renders += [
            (f"a source of {node.application.name}", each, default if at_home else None) for each in renders
        ]
        found = [
            (each.manifest, each.key.namespace, renders[each.source], node.doubt)
            for each in holding.by_key.values()
            if each.fate != "skipped" and _matters(each.manifest)
        ]
        for rendered in renders:
            doubt = node.doubt or guess_doubt(rendered)
            found += [(each, each.namespace or default, rendered, doubt) for each in rendered.guessed if _matters(each)]
        for manifest, namespace, rendered, doubt in found:
            origin = Origin(manifest, rendered=rendered, maker=node.origin, field=rendered.source.field)
            if at_home or manifest.kind == "CustomResourceDefinition":
                yield Declared(origin, namespace, node, doubt)
            else:
                self.elsewhere.setdefault(holding.cluster.id, []).append(Declared(origin, namespace, node, doubt))

    def _add(self, declared: Declared) -> Iterator[Node]:
        manifest = declared.origin.manifest
        namespace = declared.namespace or self.world.instance.namespace
        if manifest.group == GROUP and manifest.kind in ("Application", "ApplicationSet") and declared.namespace:
            self.namespaces.append(declared.namespace)
        if manifest.is_a(GROUP, "Application"):
            node = Node(
                Application(manifest.body, namespace), declared.origin, not declared.parent, doubt=declared.doubt
            )
            yield from self._register(node, declared.parent)
        elif manifest.is_a(GROUP, "ApplicationSet"):
            yield from self._generate(declared, namespace)
        elif manifest.kind == "CustomResourceDefinition" or describes_instance(manifest):
            key = manifest.key._replace(namespace=declared.namespace)
            self.objects[key] = manifest
        elif _stands_for_secret(manifest):
            self.indirect.append(manifest)

    def _register(self, node: Node, parent: Node | None) -> Iterator[Node]:
        application = node.application
        versions = self._versions.setdefault(application.id, [])
        if not text_at(application.body, "metadata", "name"):
            versions = []
        node.parents = [parent.application.id] if parent else []
        rival = next((each for each in versions if each.declared and node.declared), None)
        same = next((each for each in versions if each.application.spec == application.spec), None)
        generated = bool(rival and node.application_set and rival.application_set == node.application_set)
        if rival and (generated or not same):
            place = rival.origin.place(("metadata", "name"))
            first = place and f"at {place.file}:{place.line or 1}"
            (same or node).findings.append(spec.duplicate(application.name, first, generated))
        if same:
            same.parents += [each for each in node.parents if each not in same.parents]
            same.declared |= node.declared
            return
        for each in versions:
            # A parent overwrites what was applied by hand.
            each.superseded |= bool(parent) and not each.parents
        node.superseded = any(not each.superseded for each in versions)
        versions.append(node)
        self.nodes.append(node)
        yield node

    def _generate(self, declared: Declared, namespace: str) -> Iterator[Node]:
        from gitops_check.applicationsets.expand import Surroundings, expand

        origin, world = declared.origin, self.world
        body, id = origin.manifest.body, f"{namespace}/{origin.manifest.name}"
        # A second parent is a conflict of its own.
        if (id, body.get("spec")) in self._seen_sets or id in self._parented_sets:
            return
        if declared.parent:
            self._parented_sets.add(id)
            # A parent overwrites what was applied by hand.
            for node in (each for each in self.nodes if each.application_set == id and not each.superseded):
                node.superseded = True
                self._versions[node.application.id].remove(node)
        self._seen_sets.append((id, body.get("spec")))
        project = text_at(body, "spec", "template", "spec", "project")
        access = world.access("" if "{{" in project else project)
        surroundings = Surroundings(
            cache(lambda url, revision: world.renderer.fetcher.git(url, revision, access)),
            world.instance.clusters,
            not world.unknowns.clusters,
            world.instance.settings,
        )
        expansion = expand(body, namespace, surroundings)
        self.sets[id] = not expansion.failures
        for failure in expansion.failures:
            finding = rendering.failed(failure, failure.field, dig(body, *failure.field))
            finding = replace(
                placed(finding, origin.place(failure.field)),
                message=f"ApplicationSet {origin.manifest.name}: {finding.message}",
                application=id,
            )
            for each in apply_policy([finding], Application(body, namespace), world.config):
                self.findings.append(doubted(each, declared.doubt))
        for generated in expansion.applications:
            made = Origin(Manifest(generated), maker=origin, field=("spec", "template"))
            node = Node(Application(generated, namespace), made, application_set=id, doubt=declared.doubt)
            yield from self._register(node, None)


def doubted(finding: Finding, doubt: Doubt | None) -> Finding:
    if not doubt or finding.severity != "error":
        return finding
    message = f"{finding.message}, but {doubt.reason}"
    return replace(finding, severity="unverified", message=message, hint=doubt.remedy, cause=doubt.reason, edit=None)


def guess_doubt(rendered: Rendered) -> Doubt | None:
    """The files of a kustomization that did not build are taken at their word, unless it may patch them."""
    if not (rendered.guessed and (tree := rendered.tree)):
        return None
    own = (read(tree, each) for each in rendered.reads if "kustomization" in each.rpartition("/")[2].lower())
    written = sum(each.kind.startswith("Application") for each in objects_in(tree, rendered.reads, "Application"))
    patched = written > sum(each.kind.startswith("Application") for each in rendered.guessed)
    return unknowns.GUESSED_OBJECT if patched or any(map(_CHANGES_OBJECTS.search, own)) else None


def _matters(manifest: Manifest) -> bool:
    if manifest.kind in ("Application", "ApplicationSet", "CustomResourceDefinition"):
        return True
    return describes_instance(manifest) or _stands_for_secret(manifest)


def _stands_for_secret(manifest: Manifest) -> bool:
    return "Secret" in manifest.kind and "argocd.argoproj.io/secret-type" in str(manifest.body)
