"""The one pipeline behind both front ends: read, resolve, render, judge."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from gitops_check.argocd.application import Application
from gitops_check.base.findings import Finding
from gitops_check.base.threads import each_in_threads
from gitops_check.check import unknowns
from gitops_check.check.config import Config
from gitops_check.check.conflicts import Arrival, conflicts
from gitops_check.check.entries import read_entry
from gitops_check.check.graph import Declared, Graph, Node, Progress, doubted, guess_doubt
from gitops_check.check.inputs import FileEntry, Root
from gitops_check.check.judge import at_resource, judge
from gitops_check.check.knots import knots
from gitops_check.check.learning import Learner, configured, infer_namespace, live_unknowns, with_objects
from gitops_check.check.origins import Origin, placed
from gitops_check.check.owners import Owners
from gitops_check.check.policy import apply_policy
from gitops_check.check.result import Checked, Result, Verdict
from gitops_check.check.unknowns import Unknowns
from gitops_check.check.world import World
from gitops_check.manifests.manifest import Manifest, ResourceKey
from gitops_check.render.renderer import Renderer
from gitops_check.render.result import Rendered
from gitops_check.state.applications import StoredApplication
from gitops_check.state.instance import Instance

# Settings may change what renders, and that the settings. Real repositories settle in two or three passes.
_PASSES = 6


class Checker:
    """Thread-safe."""

    def __init__(self, renderer: Renderer, config: Config, progress: Progress | None = None) -> None:
        self.renderer = renderer
        self.config = config
        self._progress = progress
        self._started = time.monotonic()

    def check(self, root: Root, instance: Instance) -> Result:
        """Checks a root's files and all that they lead to, laid over the instance."""
        base = configured(instance, self.config)
        result = self._check(root, base, 0.0)
        # A checkout's copy of another branch may be stale, so an error is confirmed with the server.
        faulty = {each.application for each in result.errors if each.rule != "spec-invalid"}
        if any(
            not (each.tree and each.tree.local)
            for app in result.applications
            if app.id in faulty
            for each in app.renders
        ):
            result = self._check(root, base, self._started)
        return result

    def audit(self, instance: Instance, names: Sequence[str] = (), *, not_before: float = 0.0) -> Result:
        """Checks the Applications in the cluster, or those with these names or ids."""
        assert instance.fleet
        fleet = instance.fleet
        stored = [live for name in names if (live := fleet.get(name))]
        if not names or len(stored) < len(names):
            stored = [each for each in fleet.all() if not names or {each.id, each.id.partition("/")[2]} & set(names)]
        if names:
            self.index(instance)
        world = self.world(instance, not_before)
        applications = [each.application for each in stored]
        applications.sort(key=lambda each: (each.body["metadata"].get("creationTimestamp", ""), each.id))
        nodes = [_alone(each) for each in applications if not each.terminating]
        redacted = {each.id for each in stored if each.redacted}
        return self._judge_alone(world, nodes, Arrival(), markers=False, unrenderable=redacted)

    def admit(self, application: Application, world: World, arrival: Arrival) -> Result:
        """Judges one Application on what it renders. Its children are judged when they arrive."""
        return self._judge_alone(world, [_alone(application)], arrival, markers=True)

    def index(self, instance: Instance, stored: Sequence[StoredApplication] | None = None) -> None:
        """Renders the Applications whose status does not tell what they own, and notes it in the fleet."""
        fleet, world = instance.fleet, self.world(instance)

        def note(live: StoredApplication) -> None:
            assert fleet
            holding = world.holding(live.application)
            fleet.note(live.id, live.fingerprint, (str(key) for key, each in holding.by_key.items() if each.listed))

        if fleet:
            each_in_threads(note, [each for each in stored or fleet.unindexed() if not each.redacted])

    def world(self, instance: Instance, not_before: float = 0.0) -> World:
        """For an instance that a cluster or a snapshot describes."""
        instance = configured(instance, self.config)
        return World(instance, self.renderer, self.config, live_unknowns(instance), not_before)

    def _judge_alone(
        self, world: World, nodes: list[Node], arrival: Arrival, *, markers: bool, unrenderable: Iterable[str] = ()
    ) -> Result:
        gates = {node: world.gate(node.application) if node.well_formed else [] for node in nodes}
        skipped, done = set(unrenderable), iter(range(1, len(nodes) + 1))

        def render(node: Node) -> None:
            wanted = node.well_formed and world.may_fetch(gates[node]) and node.application.id not in skipped
            node.holding = world.settled(node.application, world.render(node.application) if wanted else None)

        each_in_threads(render, nodes, lambda: self._progress(next(done), len(nodes)) if self._progress else None)
        own = {node: judge(node, world, gates[node]) for node in nodes}
        owners = Owners(world, nodes, {}, syncing=markers)
        return _result(None, own, owners, dict.fromkeys(nodes, arrival), markers=markers)

    def _check(self, root: Root, base: Instance, not_before: float) -> Result:
        self.index(base)
        world = World(
            replace(base, namespace=base.namespace or "argocd"), self.renderer, self.config, not_before=not_before
        )
        files = [list(read_entry(each, world)) if isinstance(each, FileEntry) else None for each in root.entries]

        def entries(graph: Graph) -> Iterator[Declared]:
            for entry, known in zip(root.entries, files, strict=True):
                doubt = None
                for item in read_entry(entry, graph.world) if known is None else known:
                    if isinstance(item, Rendered):
                        graph.renders.append((f"the folder {item.source.path or '.'}", item, ""))
                        doubt = guess_doubt(item)
                    elif isinstance(item, Finding):
                        graph.findings += apply_policy([item], None, self.config)
                    else:
                        yield Declared(item, item.manifest.namespace or root.namespace or "", doubt=doubt)

        # What the entry files say themselves saves a pass.
        manifests = [each.manifest for items in files for each in items or () if isinstance(each, Origin)]
        result = self._settle(root, base, replace(world, instance=_first_guess(base, manifests)), entries)
        if not root.guessed:
            return result
        findings = tuple(doubted(each, unknowns.GUESSED_ROOT) for each in result.findings)
        applications = (
            replace(each, verdict="unverified") if each.verdict == "fail" else each for each in result.applications
        )
        return replace(result, findings=findings, applications=tuple(applications))

    def _settle(self, root: Root, base: Instance, world: World, entries: "Entries") -> Result:
        learner = Learner(base, root)
        if not base.fleet:
            world = replace(world, unknowns=Unknowns(clusters=None if base.other_clusters else unknowns.NO_CLUSTERS))
        for _ in range(_PASSES):
            graph = Graph(world, self._progress)
            graph.grow(entries(graph))
            instance, unknown = learner.learn(graph)
            before, world = world, replace(world, instance=instance, unknowns=unknown, home=world.home | graph.home)
            if _bearing(before, graph) == _bearing(world, graph):
                break
        rescoped = {kind for kind, _ in before.instance.other_scopes.items() ^ instance.other_scopes.items()}
        for node in graph.nodes:
            assert node.holding
            if any(each.key[:2] in rescoped for each in node.holding.resources):
                node.holding = world.settled(node.application, node.holding.renders)
        own = {
            node: judge(node, world, world.gate(node.application) if node.well_formed else []) for node in graph.nodes
        }
        # What is live already comes first, so that a conflict is blamed on the newcomer.
        fleet = instance.fleet
        ordered = sorted(graph.nodes, key=lambda each: not (fleet and fleet.get(each.application.id)))
        arrivals = {node: Arrival(tuple(node.parents), bool(node.application_set)) for node in graph.nodes}
        result = _result(root.name, own, Owners(world, ordered, graph.sets), arrivals, markers=True)
        places = {(each.file, each.line) for each in result.findings if each.rule == "render-failed"}
        loose = [
            replace(each, root=root.name)
            for each in graph.findings
            if each.application or (each.file, each.line) not in places
        ]
        result = replace(
            result, findings=(*loose, *result.findings), application_sets=len(graph.sets), notes=tuple(learner.notes)
        )
        for cluster, declared in graph.elsewhere.items():
            result = _joined(result, self._elsewhere(root, world, cluster, declared))
        return result

    def _elsewhere(self, root: Root, world: World, cluster: str, declared: list[Declared]) -> Result:
        """Applications that are applied to another cluster belong to the Argo CD there."""
        # That cluster may still be this one under another name, so it is lent these projects and settings.
        base = configured(Instance(objects=world.instance.objects), replace(self.config, argocd_namespace=""))
        guess = _first_guess(base, [each.origin.manifest for each in declared])
        there = replace(world, instance=guess, unknowns=Unknowns(), home=world.home | {cluster})
        name = f"{root.name or '.'} on {cluster}"
        return self._settle(Root(name, (), tree=root.tree), base, there, lambda graph: iter(declared))


Entries = Callable[[Graph], Iterator[Declared]]


def _alone(application: Application) -> Node:
    return Node(application, Origin(Manifest(application.body)))


def _first_guess(base: Instance, manifests: list[Manifest]) -> Instance:
    objects: dict[ResourceKey, Manifest] = {each.key: each for each in manifests}
    used = (each.namespace for each in manifests if each.kind.startswith("Application") and each.namespace)
    return with_objects(replace(base, namespace=base.namespace or infer_namespace(objects, used)[0]), objects)


def _bearing(world: World, graph: Graph) -> object:
    """What, if it changes, may change what the graph holds."""
    instance = world.instance
    failures = any(each.failure for _, each, _ in graph.renders)
    return (
        world.home,
        instance.namespace,
        instance.settings,
        instance.clusters,
        instance.other_instances,
        failures and (instance.repositories, world.unknowns.build_options),
        bool(graph.sets) and world.unknowns.clusters,
    )


def _result(
    root: str | None, own: dict[Node, list[Finding]], owners: Owners, arrivals: dict[Node, Arrival], *, markers: bool
) -> Result:
    applications: dict[str, Checked] = {}
    reported: dict[object, Finding] = {}
    for node, findings in own.items():
        application, holding = node.application, node.holding
        assert holding
        if not node.superseded and not node.doubt:
            found = (*conflicts(holding, owners, arrivals[node], markers=markers), *knots(holding, owners))
            for finding in apply_policy(found, application, owners.world.config):
                resource = holding.by_key.get(ResourceKey.parse(finding.subject))
                findings.append(at_resource(finding, resource, holding) if resource else finding)
        for index, finding in enumerate(findings):
            finding = (
                finding if finding.file else placed(finding, node.origin.place(finding.path or ("metadata", "name")))
            )
            findings[index] = finding = replace(doubted(finding, node.doubt), root=root, application=application.id)
            reported.setdefault((finding.identity, finding.file, finding.line, finding.message), finding)
        verdict = _verdict(findings)
        if earlier := applications.get(application.id):
            verdict = min(verdict, earlier.verdict, key=("fail", "unverified", "pass").index)
        listed = [each for each in holding.by_key.values() if each.listed]
        checked = Checked(
            root,
            application,
            verdict,
            holding.cluster.id,
            tuple(each.key for each in listed),
            holding.complete,
            tuple(node.parents or [each for each in owners.parents(application) if each in owners.nodes]),
            node.application_set,
            tuple(holding.renders or ()),
            node.origin,
            tuple(each.key for each in listed if each.survives_deletion),
        )
        applications[application.id] = replace(earlier, verdict=verdict) if earlier and node.superseded else checked
    return Result(
        tuple(applications.values()), tuple(reported.values()), owners.world.instance, 0, frozenset(owners.consulted)
    )


def _verdict(findings: list[Finding]) -> Verdict:
    severities = {each.severity for each in findings}
    return "fail" if "error" in severities else "unverified" if "unverified" in severities else "pass"


def _joined(one: Result, other: Result) -> Result:
    return replace(
        one,
        applications=one.applications + other.applications,
        findings=one.findings + other.findings,
        application_sets=one.application_sets + other.application_sets,
    )
