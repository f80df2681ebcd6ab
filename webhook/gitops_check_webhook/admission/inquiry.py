"""Finds what is wrong with one CREATE or UPDATE. A cache may admit it, but only fresh facts may deny it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from gitops_check.argocd.application import Application
from gitops_check.base.findings import Finding
from gitops_check.check.conflicts import Arrival
from gitops_check.check.graph import doubted
from gitops_check.check.mending import still_new
from gitops_check.check.parents import with_parents_objects
from gitops_check.check.pipeline import Checker
from gitops_check.check.policy import apply_policy
from gitops_check.check.result import Result
from gitops_check.check.world import World
from gitops_check.manifests.manifest import ResourceKey
from gitops_check.rules import ownership
from gitops_check.rules.rule import Doubt
from gitops_check.state.api import Api, ApiError
from gitops_check.state.cluster import application_path, reread
from gitops_check.state.instance import Instance
from gitops_check.state.markers import MetadataReader
from gitops_check.state.store import Store
from gitops_check_webhook.admission.claims import Claim, Claims
from gitops_check_webhook.cluster.indexer import Indexer

# How long a rival that was admitted first gets to be stored, so that it can be judged as any other owner is.
_RIVAL_SECONDS = 2.0
_UNREACHABLE = Doubt("the API server could not be asked to confirm that", "try again")


@dataclass
class Inquiry:
    new: Application
    old: Application | None
    # The id of the Application that the controller is syncing.
    parent: str | None
    from_application_set: bool
    dry_run: bool
    deadline: float
    started: float = field(default_factory=time.monotonic)
    # Errors that have not been confirmed yet.
    suspected: Sequence[Finding] = ()
    claim: Claim | None = None

    @property
    def arrival(self) -> Arrival:
        return Arrival((self.parent,) if self.parent else (), self.from_application_set)


@dataclass(frozen=True)
class _Verdict:
    result: Result
    findings: list[Finding]
    # Those that the Application had before this UPDATE.
    kept: list[Finding] = field(default_factory=list)


class Examiner:
    def __init__(self, api: Api, store: Store, checker: Checker, claims: Claims, indexer: Indexer) -> None:
        self._api, self._store, self._checker, self._claims, self._indexer = api, store, checker, claims, indexer
        self._settings = checker.config.webhook
        self._markers = MetadataReader(api, store).read if self._settings.read_markers else None
        self._cached: tuple[Instance, World] | None = None

    def examine(self, inquiry: Inquiry) -> tuple[list[Finding], list[Finding]]:
        """What the request brings, and what it only keeps."""
        self._indexer.catch_up(inquiry.new)
        verdict = self._confirmed(inquiry)
        if self._refuses(verdict.findings) and self._settings.mode == "enforce":
            return verdict.findings, verdict.kept
        checked = verdict.result.applications[0]
        keys = [str(key) for key in checked.resources if key.kind != "CustomResourceDefinition"]
        pending = self._contend(inquiry, checked.cluster, keys)
        if self._newcomers(verdict.result, keys):
            verdict = self._confirmed(inquiry)
        known = {each.other for each in (*verdict.findings, *verdict.kept)}
        contested = [
            replace(ownership.contested([*map(ResourceKey.parse, shared)], rival), application=inquiry.new.id)
            for rival, shared in pending.items()
            if rival not in known
        ]
        return [*verdict.findings, *apply_policy(contested, inquiry.new, self._checker.config)], verdict.kept

    def _refuses(self, findings: Sequence[Finding]) -> bool:
        strict = self._settings.unverified == "deny"
        return any(each.severity == "error" or (strict and each.severity == "unverified") for each in findings)

    def _world(self) -> World:
        instance, cached = self._store.instance(), self._cached
        if not cached or cached[0] is not instance:
            cached = self._cached = (instance, self._checker.world(replace(instance, read_metadata=self._markers)))
        return cached[1]

    def _confirmed(self, inquiry: Inquiry) -> _Verdict:
        world = self._world()
        result = self._checker.admit(inquiry.new, world, inquiry.arrival)
        if not self._refuses(result.findings):
            return _Verdict(result, list(result.findings))
        inquiry.suspected = result.errors
        try:
            return self._afresh(inquiry, self._checker.world(reread(self._api, world.instance), inquiry.started))
        except ApiError:
            return _Verdict(result, [doubted(each, _UNREACHABLE) for each in result.findings])
        finally:
            inquiry.suspected = ()

    def _afresh(self, inquiry: Inquiry, world: World) -> _Verdict:
        new = inquiry.new
        result = self._checker.admit(new, world, inquiry.arrival)
        if inquiry.parent and any(each.rule.startswith(("project-", "destination-")) for each in result.errors):
            world = with_parents_objects(world, inquiry.parent)
            result = self._checker.admit(new, world, inquiry.arrival)
        findings = list(result.findings)
        if not inquiry.old or not self._refuses(findings):
            return _Verdict(result, findings)
        brought = still_new(findings, inquiry.old, new, lambda each: self._checker.admit(each, world, inquiry.arrival))
        kept = [each for each in findings if each not in brought and each.severity != "warning"]
        return _Verdict(result, [each for each in findings if each not in kept], kept)

    def _contend(self, inquiry: Inquiry, cluster: str, keys: list[str]) -> dict[str, list[str]]:
        """Claims the keys, and gives the earlier claims on them whose Applications have still not been stored."""
        new = inquiry.new
        stored = self._store.fleet.get(new.id)
        if not keys or time.monotonic() > inquiry.deadline:
            return {}
        # The API server will refuse a second CREATE of one name, after us.
        doomed = stored and not inquiry.old and self._exists(new.id)
        if not (inquiry.dry_run or doomed):
            inquiry.claim = self._claims.make(new, cluster, keys)
        # What it holds already is not contested: a rival was judged against it.
        if stored and inquiry.old and stored.destination == (new.destination_server, new.destination_name):
            keys = sorted(set(keys) - stored.keys)
        patience = min(_RIVAL_SECONDS, (inquiry.deadline - time.monotonic()) / 2)
        return self._claims.outwait(new.id, cluster, keys, inquiry.claim, patience)

    def _exists(self, id: str) -> bool:
        try:
            return self._api.get(application_path(id)) is not None
        except ApiError:
            return False

    def _newcomers(self, result: Result, keys: list[str]) -> bool:
        """Whether an owner has been stored since the check looked at the index."""
        checked, instance = result.applications[0], result.instance
        return any(
            each.id != checked.id
            and (each.id, each.fingerprint) not in result.consulted
            and instance.cluster_for(*each.destination).id == checked.cluster
            for key in keys
            for each in self._store.fleet.owners(key)
        )
