"""Finds what is wrong with one CREATE or UPDATE. A cache may admit it, but only fresh facts may deny it."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from gitops_check.argocd.application import Application
from gitops_check.base.findings import Finding
from gitops_check.check.admission.parents import after_parents_sync
from gitops_check.check.admission.request import LiveCluster, Request
from gitops_check.check.changes.introduced import introduced
from gitops_check.check.finish.finish import About, Finisher, doubted, refusals, reported, suppressed
from gitops_check.check.render import ApplicationRenderer
from gitops_check.check.result import Answer, Result
from gitops_check.check.stored import StoredChecker
from gitops_check.facts.context import Context
from gitops_check.facts.declaration import Declaration
from gitops_check.facts.doubt import Doubt
from gitops_check.manifests.manifest import ResourceKey
from gitops_check.rules.ownership.resource_shared import just_admitted
from gitops_check.state.api import ApiError

_UNREACHABLE = Doubt("api-server", "the API server could not be asked to confirm that", "try again")
# The rules whose verdict depends on projects and clusters.
_PERMISSION_RULES = ("project-", "destination-")


@dataclass(frozen=True)
class _Judged:
    """A check of the new Application, whose findings are those that the request brings."""

    result: Result
    # The errors that it had before this UPDATE.
    kept: tuple[Finding, ...] = ()


class Examination:
    """The work on one request. Another thread may read `unconfirmed` when the deadline comes."""

    def __init__(self, request: Request, new: Application, cluster: LiveCluster, checker: StoredChecker) -> None:
        # The errors that the caches show, while they are being confirmed.
        self.unconfirmed: Sequence[Finding] = ()
        self._request, self._new, self._cluster, self._checker = request, new, cluster, checker
        self._started = time.monotonic()

    def answer(self) -> Answer:
        self._cluster.catch_up(self._new)
        judged = self._confirmed()
        if self._request.enforced and self._refusals(judged.result.findings):
            return self._answer(judged, [])
        checked = judged.result.applications[0]
        keys = [str(key) for key in checked.resources if key.kind != "CustomResourceDefinition"]
        rivals = self._cluster.claim(self._request, checked.cluster, keys)
        if _has_new_owners(judged.result, keys):
            judged = self._confirmed()
        return self._answer(judged, self._conflicts(judged, rivals))

    def _confirmed(self) -> _Judged:
        cached = self._checker.context(self._cluster.instance())
        result = self._check(self._new, cached)
        if not self._refusals(result.findings):
            return _Judged(result)
        self.unconfirmed = result.errors
        try:
            fresh = replace(cached, instance=self._cluster.reread(cached.instance), not_before=self._started)
            return self._afresh(fresh)
        except ApiError:
            return _Judged(replace(result, findings=doubted(result.findings, _UNREACHABLE)))
        finally:
            self.unconfirmed = ()

    def _afresh(self, context: Context) -> _Judged:
        result = self._check(self._new, context)
        parents, old = self._request.sender.parents, self._request.old
        if parents and any(finding.rule.startswith(_PERMISSION_RULES) for finding in result.errors):
            renderer = ApplicationRenderer(self._checker.renderer, replace(context, at_admission=True))
            context = after_parents_sync(parents[0], renderer)
            result = self._check(self._new, context)
        if not old or not self._refusals(result.findings):
            return _Judged(result)
        brought = introduced(self._before(old, context), result)
        kept = tuple(finding for finding in result.findings if finding not in brought and finding.severity != "warning")
        return _Judged(replace(result, findings=tuple(found for found in result.findings if found not in kept)), kept)

    def _before(self, old: Application, context: Context) -> Result:
        """The old Application's check, with the faults that its project or destination kept from being seen."""
        before = self._check(old, context)
        if not before.errors or before.applications[0].renders:
            return before
        spec = {**old.spec, "project": self._new.project, "destination": self._new.spec.get("destination")}
        permitted = self._check(Application({**old.body, "spec": spec}, old.namespace), context)
        # A conflict was not there all along: an Application that could not sync took nothing from anyone.
        hidden = (
            found for found in permitted.findings if not (found.other or found.rule.startswith(_PERMISSION_RULES))
        )
        return replace(before, hidden=tuple(hidden))

    def _check(self, application: Application, context: Context) -> Result:
        declaration = Declaration.of_stored(application, self._request.sender)
        return self._checker.check([declaration], replace(context, at_admission=True))

    def _conflicts(self, judged: _Judged, rivals: Mapping[str, Sequence[str]]) -> list[Finding]:
        """With the Applications that were admitted first and are not stored yet."""
        known = {finding.other for finding in (*judged.result.findings, *judged.kept)}
        faults = [just_admitted([*map(ResourceKey.parse, keys)], id) for id, keys in rivals.items() if id not in known]
        if not faults:
            return []
        return Finisher(self._checker.config).findings(faults, About.application(Declaration.of_stored(self._new)))

    def _refusals(self, findings: Sequence[Finding]) -> tuple[Finding, ...]:
        return refusals(findings, self._checker.config)

    def _answer(self, judged: _Judged, more: Sequence[Finding]) -> Answer:
        findings = judged.result.findings + reported(more)
        return Answer(findings, self._refusals(findings), judged.kept, judged.result.suppressed + suppressed(more))


def _has_new_owners(result: Result, keys: Sequence[str]) -> bool:
    """Whether an owner has been stored since the check looked at the index."""
    checked, instance = result.applications[0], result.instance
    assert instance.stored
    return any(
        owner.id != checked.id
        and (owner.id, owner.fingerprint) not in result.consulted
        and instance.clusters.for_destination(*owner.destination).id == checked.cluster
        for key in keys
        for owner in instance.stored.owners(key)
    )
