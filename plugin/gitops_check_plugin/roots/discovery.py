"""Finds the roots of a folder that the user did not describe."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from gitops_check.base.suggest import nearest
from gitops_check.check.result import Result
from gitops_check.facts.files import shown
from gitops_check.manifests.manifest import Manifest, ResourceKey
from gitops_check.state.instance import describes_instance
from gitops_check_plugin.roots.documents import deployed
from gitops_check_plugin.roots.entries import Plan, Planned, entry_of
from gitops_check_plugin.roots.grouping import environment_of, instances
from gitops_check_plugin.roots.is_deployed import standings
from gitops_check_plugin.roots.names import environment
from gitops_check_plugin.roots.reachability import EntryPoint, Survey
from gitops_check_plugin.roots.scan import Candidate, Scanner
from gitops_check_plugin.workspace.workspace import Workspace


class Discovery:
    def __init__(self, workspace: Workspace, folder: str) -> None:
        self._workspace, self._tree = workspace, workspace.checkout.tree
        scanner = Scanner(self._tree, folder)
        self._candidates = [*scanner.tools(), *scanner.plain_files()]
        self._settings = [each for each in self._candidates if not each.has_applications and not each.aside]
        self._survey = Survey(scanner, self._settings, workspace.is_ours, self._probe)

    def plan(self) -> Plan:
        candidates = [each for each in self._candidates if each.has_applications]
        units = self._survey.tops(each for each in candidates if not each.aside)
        aside = [each for each in candidates if each.aside and not any(unit.reaches(each) for unit in units)]
        found = standings(units)
        if not units:
            # A collection of examples is still worth a look.
            found, aside = dict.fromkeys(self._survey.tops(aside), "guessed"), []
        live, guessed, dead = ([unit for unit in found if found[unit] == each] for each in ("live", "guessed", "dead"))
        self._settings = [each for each in self._settings if not any(unit.reaches(each) for unit in units)]
        groups = [(group, False) for group in instances(live)]
        groups += [(group, True) for group in instances(unit for unit in guessed if not unit.structured)]
        groups += [([unit], True) for unit in guessed if unit.structured]
        roots = [self._planned(group, guessed, units) for group, guessed in groups]
        roots.sort(key=lambda each: (each.root.guessed, each.root.name))
        unreached = sorted({shown(self._tree, each.path) for each in (*aside, *(unit.candidate for unit in dead))})
        return Plan(list(_named_apart(roots)), unreached)

    def _probe(self, candidate: Candidate) -> Result:
        own = environment(candidate.path)
        files = [each for each in self._settings if each.kind == "file" and environment(each.folder) <= own]
        entries = tuple(entry_of(self._tree, each) for each in (candidate, *files))
        return self._workspace.check(self._workspace.root(self._name([candidate]), entries))

    def _planned(self, group: Sequence[EntryPoint], guessed: bool, everything: Sequence[EntryPoint]) -> Planned:
        members = sorted((unit.candidate for unit in group), key=lambda each: each.path)
        entries = tuple(entry_of(self._tree, each) for each in (*members, *self._settings_for(group)))
        beside = _beside(group, everything)
        root = replace(
            self._workspace.root(self._name(members), entries),
            guessed=guessed,
            borrowable=self._borrowable(beside),
            projects_beside=frozenset(self._projects_of(beside) | self._made_elsewhere),
        )
        paths = [shown(self._tree, each.path) for each in members]
        values = [shown(self._tree, file) for each in members for file in each.values]
        return Planned(root, paths, values)

    def _name(self, members: Sequence[Candidate]) -> str:
        name = shown(self._tree, posixpath.commonpath([each.path for each in members]))
        if len(members) == 1 and members[0].values and not members[0].on_defaults:
            return f"{name}:{posixpath.relpath(members[0].values[-1], members[0].path or '.')}"
        return name

    def _declared(self, candidate: Candidate) -> Iterable[Manifest]:
        """The projects and settings that it holds itself."""
        if candidate.kind == "file":
            return candidate.content.settings
        return filter(describes_instance, self._workspace.render(self._tree, candidate.path, candidate.values))

    def _known_to(self, unit: EntryPoint) -> set[tuple[str, str]]:
        applications = unit.result.applications if unit.result else ()
        keys = [key for each in applications for key in each.resources]
        keys += [each.key for each in self._declared(unit.candidate)]
        return {(key.kind, key.name) for key in keys}

    def _settings_for(self, group: Sequence[EntryPoint]) -> list[Candidate]:
        """Projects and settings that are applied by hand, unless the group has its own or several would fit."""
        own = environment_of(group[0])
        fitting = [each for each in self._settings if not each.on_defaults and environment(each.folder) <= own]
        if not fitting:
            return []
        known = {name for unit in group for name in self._known_to(unit)}
        names = {each: {(found.kind, found.name) for found in self._declared(each)} for each in fitting}
        claims = Counter(name for each in fitting for name in names[each])
        known |= {name for name, times in claims.items() if times > 1}
        return [each for each in fitting if names[each] and not names[each] & known]

    def _borrowable(self, beside: Sequence[EntryPoint]) -> dict[str, Mapping[ResourceKey, Manifest]]:
        """Each project that just one of them renders, with all that this one knows."""
        lenders = [
            (name, unit.result.instance.objects)
            for unit in beside
            if unit.result and not unit.candidate.on_defaults
            for name in self._projects_in(unit)
        ]
        claims = Counter(name for name, _ in lenders)
        return {name: objects for name, objects in lenders if claims[name] == 1}

    def _projects_in(self, unit: EntryPoint) -> set[str]:
        return {name for kind, name in self._known_to(unit) if kind == "AppProject"}

    def _projects_of(self, beside: Sequence[EntryPoint]) -> set[str]:
        loose = (each for candidate in self._settings for each in self._declared(candidate))
        return {each.name for each in loose if each.kind == "AppProject"}.union(*map(self._projects_in, beside))

    @cached_property
    def _made_elsewhere(self) -> set[str]:
        """One undeclared project is a slip. If most are, something outside the repository makes them."""
        contents = [each.content for each in self._candidates if not each.aside]
        declared = {each.name for content in contents for each in content.settings if each.kind == "AppProject"}
        used = {deployed(each).project for content in contents for each in content.applications} - {"default"}
        undeclared = {name for name in used - declared if "{{" not in name and not nearest(name, declared)}
        return undeclared if declared and len(undeclared) > max(2, len(used & declared)) else set()


def _beside(group: Sequence[EntryPoint], everything: Sequence[EntryPoint]) -> list[EntryPoint]:
    """The other entry points that may be deployed to the same instance."""
    own, names = environment_of(group[0]), {name for unit in group for name in unit.names}
    return [unit for unit in everything if not unit.names & names and (not own or environment_of(unit) <= own)]


def _named_apart(roots: Sequence[Planned]) -> Iterator[Planned]:
    """Groups that spread over one folder would share its name."""
    names = [each.root.name for each in roots]
    for each in roots:
        if names.count(each.root.name) > 1 and len(each.paths) > 1:
            each = replace(each, root=replace(each.root, name=f"{each.paths[0]} and others"))
        yield each
