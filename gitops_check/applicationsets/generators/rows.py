"""Runs generators, and combines their rows with matrix and merge."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gitops_check.applicationsets.failures import failed, unverified
from gitops_check.applicationsets.generators.clusters import cluster_rows, reads_metadata
from gitops_check.applicationsets.generators.git import git_rows, git_tree
from gitops_check.applicationsets.generators.lists import list_rows
from gitops_check.applicationsets.generators.parameters import check_selector, flatten, with_values
from gitops_check.applicationsets.gotemplate.formatting import show
from gitops_check.applicationsets.gotemplate.serialize import to_json
from gitops_check.applicationsets.gotemplate.values import ANY, Slice, Unsupported, merge_into, weigh
from gitops_check.applicationsets.schema import OUTSIDE
from gitops_check.applicationsets.templater import Exhausted, Row, Templater
from gitops_check.argocd.secrets import Cluster
from gitops_check.argocd.selectors import selects
from gitops_check.argocd.settings import Settings
from gitops_check.base import limits
from gitops_check.base.failure import Failure, FieldPath
from gitops_check.manifests.shapes import Json
from gitops_check.sources.tree import Tree

KINDS = ("list", "clusters", "git", "matrix", "merge", *OUTSIDE)


@dataclass(frozen=True)
class Surroundings:
    """What generators may ask."""

    # By URL and revision. Raises Failure.
    git: Callable[[str, str], Tree]
    clusters: Sequence[Cluster]
    # False when there may be more clusters than those.
    clusters_complete: bool
    settings: Settings


class Rows:
    """For one ApplicationSet. A generator that can give only some of its rows says why in `failures`."""

    def __init__(self, spec: Json, templater: Templater, surroundings: Surroundings) -> None:
        self.spec = spec
        self.templater = templater
        self.surroundings = surroundings
        self.failures: list[Failure] = []

    def of(self, generator: Json, kind: str, field: FieldPath, outer: Row | None = None) -> list[Row]:
        """The rows that pass the selector. `outer` is the row of an enclosing matrix's first generator."""
        selector = generator.get("selector", {})
        check_selector(selector, (*field, "selector"), of_labels=False)
        if kind in OUTSIDE:
            raise unverified(f"the {kind} generator needs an outside service", (*field, kind))
        run = {"list": self._list, "clusters": self._clusters, "git": self._git, "matrix": self._matrix}
        try:
            rows = run.get(kind, self._merge)(generator[kind], (*field, kind), outer)
            self.templater.spend(sum(weigh(row.parameters) for row in rows) if kind in ("list", "git") else 0)
        except Unsupported as error:
            raise unverified(str(error), (*field, kind)) from None
        return [row for row in rows if not selector or selects(selector, flatten(row.parameters))]

    def _list(self, generator: Json, field: FieldPath, outer: Row | None) -> list[Row]:
        return list_rows(generator, field, go=self.templater.go)

    def _git(self, generator: Json, field: FieldPath, outer: Row | None) -> list[Row]:
        started = time.monotonic()
        try:
            tree = git_tree(self.surroundings.git, generator, field)
        finally:
            self.templater.deadline += time.monotonic() - started
        rows = git_rows(tree, generator, field, self.surroundings.settings, go=self.templater.go)
        return [with_values(row, generator, field, self.templater, outer) for row in rows]

    def _clusters(self, generator: Json, field: FieldPath, outer: Row | None) -> list[Row]:
        selector, complete = generator.get("selector", {}), self.surroundings.clusters_complete
        check_selector(selector, (*field, "selector"), of_labels=True)
        if not complete:
            hint = "list them under `clusters:` in .gitops-check.yaml, or check with a cluster or a --snapshot"
            self.failures.append(unverified("not all of Argo CD's clusters are known", field, hint))
        # An unknown Secret may give in-cluster the very labels that the set reads.
        implicit = complete or not reads_metadata(self.spec)
        rows = cluster_rows(self.surroundings.clusters, selector, go=self.templater.go, implicit=implicit)
        rows = [with_values(row, generator, field, self.templater, outer) for row in rows]
        if not generator.get("flatList"):
            return rows
        clusters = Slice((row.parameters for row in rows), f"map[string]{ANY}", nil=not rows)
        return [Row({"clusters": clusters}, "the list of clusters")] if complete else []

    def _child(self, parent: Json, index: int, field: FieldPath, outer: Row | None, *, fill: bool = False) -> list[Row]:
        child, field = parent["generators"][index], (*field, "generators", index)
        kinds = [kind for kind in KINDS if kind in child]
        if len(kinds) != 1:
            hint = "give each its own item" if kinds else "check its name; matrix and merge nest only one level deep"
            message = f"exactly one generator is needed here, but there are {len(kinds)}"
            raise Failure("spec-invalid", message, hint, field=field)
        if fill and outer and outer.parameters:
            child = child | {kinds[0]: self.templater.tree(child[kinds[0]], outer, (*field, kinds[0]), _is_values)}
        return self.of(child, kinds[0], field, outer)

    def _matrix(self, generator: Json, field: FieldPath, outer: Row | None) -> list[Row]:
        if (count := len(generator.get("generators", []))) != 2:
            hint = "nest a second matrix to combine three" if count > 2 else None
            raise Failure("spec-invalid", f"a matrix needs exactly two generators, not {count}", hint, field=field)
        rows: list[Row] = []
        for first in self._child(generator, 0, field, outer):
            try:
                rows += [self._pair(first, each, field) for each in self._child(generator, 1, field, first, fill=True)]
            except Failure as failure:
                self.failures.append(failure)
            if len(rows) > limits.APPLICATIONS:
                raise Exhausted(f"a matrix has more than {limits.APPLICATIONS:,} rows")
        return rows

    def _pair(self, first: Row, second: Row, field: FieldPath) -> Row:
        self.templater.spend(10 * len(first.parameters))
        origin = f"{first.origin} with {second.origin}"
        if self.templater.go:
            parameters = dict(second.parameters)
            merge_into(parameters, first.parameters, overwrite=True)
            return Row(parameters, origin)
        parameters = {key: show(value) for key, value in first.parameters.items()}
        for key, value in second.parameters.items():
            if parameters.setdefault(key, show(value)) != show(value):
                hint = "give one of them a pathParamPrefix" if key.startswith("path") else "rename one of them"
                raise failed(f'both generators of a matrix set "{key}", differently, for {origin}', field, hint)
        return Row(parameters, origin)

    def _merge(self, generator: Json, field: FieldPath, outer: Row | None) -> list[Row]:
        count = len(generator.get("generators", []))
        if count < 2 or not generator.get("mergeKeys"):
            raise Failure("spec-invalid", "a merge needs mergeKeys and at least two generators", field=field)
        rows = self._by_key(generator, 0, field, outer)
        for index in range(1, count):
            before = len(self.failures)
            overrides = self._by_key(generator, index, field, outer)
            unknown = self.failures[before:]
            for key, row in list(rows.items()):
                if key in overrides and self.templater.go:
                    merge_into(row.parameters, overrides[key].parameters, overwrite=True)
                elif key in overrides:
                    row.parameters.update(overrides[key].parameters)
                # A row that could not be generated might override this one, though no cluster stands in for another.
                elif any(each.field[-1] != "clusters" or "nameNormalized" not in row.parameters for each in unknown):
                    del rows[key]
        return list(rows.values())

    def _by_key(self, generator: Json, index: int, field: FieldPath, outer: Row | None) -> dict[str, Row]:
        rows: dict[str, Row] = {}
        for row in self._child(generator, index, field, outer):
            key = to_json({name: row.parameters.get(name) for name in generator["mergeKeys"]}, escape_html=False)
            if rows.setdefault(key, row) is not row:
                nested = self.templater.go and any("." in name for name in generator["mergeKeys"])
                hint = "with goTemplate, a merge key cannot be nested" if nested else "choose keys that tell them apart"
                message = f"{rows[key].origin} and {row.origin} have the same merge key, {key[:100]}"
                raise failed(message, (*field, "mergeKeys"), hint)
        return rows


def _is_values(field: FieldPath) -> bool:
    """A generator fills in its `values` itself."""
    return field[-2:] in (("git", "values"), ("clusters", "values")) and "elements" not in field
