"""Learns what each candidate leads to, and keeps those that no other leads to."""

import posixpath
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from gitops_check.argocd.application import Source
from gitops_check.check.result import Result
from gitops_check_plugin.roots.documents import deployed
from gitops_check_plugin.roots.names import above
from gitops_check_plugin.roots.scan import Candidate, Scanner


@dataclass(eq=False)
class EntryPoint:
    """A candidate with everything below it."""

    candidate: Candidate
    # It is a chart or a kustomization, or one of its Applications deploys Applications.
    structured: bool
    # Of Applications and ApplicationSets, at any depth.
    names: set[tuple[str, str]]
    # The paths in this repository that its Applications deploy, and the files that they read there.
    sources: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    # None for plain Applications, which need no run to be understood.
    result: Result | None = None

    def reaches(self, other: Candidate) -> bool:
        return other.path in (self.files if other.kind == "file" else self.sources)


class Survey:
    def __init__(
        self,
        scanner: Scanner,
        settings: Iterable[Candidate],
        is_ours: Callable[[Source], bool],
        probe: Callable[[Candidate], Result],
    ) -> None:
        self._scanner, self._is_ours, self._probe = scanner, is_ours, probe
        # The folders that hold projects or settings.
        self._settings = {folder for each in settings for folder in (each.folder, *above(each.folder))}

    def tops(self, candidates: Iterable[Candidate]) -> list[EntryPoint]:
        """Of candidates that lead to each other, one is kept: the cycle lies below it."""
        plain, kept = [], list[EntryPoint]()
        # Likely parents first, so that their children need no run of their own.
        for candidate in sorted(candidates, key=lambda each: (not self._is_umbrella(each), each.path.count("/"))):
            if self._is_plain(candidate):
                plain.append(EntryPoint(candidate, False, _declared(candidate)))
            elif not any(_outranks(unit, candidate) for unit in kept):
                new = self._explored(candidate)
                kept = [*(unit for unit in kept if not _outranks(new, unit.candidate)), new]
        return kept + [each for each in plain if not any(_outranks(unit, each.candidate) for unit in kept)]

    def _is_plain(self, candidate: Candidate) -> bool:
        sets = any(each.kind == "ApplicationSet" for each in candidate.content.applications)
        deploys_settings = not self._settings.isdisjoint(self._own_paths(candidate))
        return candidate.kind == "file" and not sets and not deploys_settings and not self._is_umbrella(candidate)

    def _is_umbrella(self, candidate: Candidate) -> bool:
        return any(map(self._scanner.holds_applications, self._own_paths(candidate)))

    def _own_paths(self, candidate: Candidate) -> set[str]:
        return self._paths(source for each in candidate.content.applications for source in deployed(each).sources)

    def _paths(self, sources: Iterable[Source]) -> set[str]:
        paths = (posixpath.normpath(each.path) for each in sources if each.path and self._is_ours(each))
        return {"" if path == "." else path for path in paths}

    def _explored(self, candidate: Candidate) -> EntryPoint:
        result = self._probe(candidate)
        unit = EntryPoint(candidate, candidate.kind != "file", _declared(candidate), result=result)
        for checked in result.applications:
            paths = self._paths(checked.application.sources)
            unit.names.add(("Application", checked.application.name))
            unit.names |= {(key.kind, key.name) for key in checked.resources if key.kind == "ApplicationSet"}
            unit.sources |= paths
            unit.files.update(file for rendered in checked.renders for file in self._scanner.read_by(rendered))
            if not checked.complete and any(map(self._scanner.holds_applications, paths)):
                # Its children are not known, but that does not make roots of them.
                unit.structured = True
                unit.files.update(file for file in self._scanner.files if posixpath.dirname(file) in paths)
            unit.structured |= bool(checked.parents) or any(key.kind == "ApplicationSet" for key in checked.resources)
        return unit


def _declared(candidate: Candidate) -> set[tuple[str, str]]:
    names = {(each.kind, each.name) for each in candidate.content.applications if each.name}
    return names | {("base", file) for file in candidate.bases}


def _outranks(unit: EntryPoint, other: Candidate) -> bool:
    """What only a guess leads to is better checked for itself."""
    own = unit.candidate
    if own.kind == "chart" and own.path == other.path:
        return False
    return unit.reaches(other) and (other.on_defaults or not own.on_defaults)
