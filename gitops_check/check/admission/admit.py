"""Answers an admission request by its deadline."""

import threading
import time
from collections.abc import Sequence

from gitops_check.argocd.application import Application
from gitops_check.base.findings import Finding
from gitops_check.base.threads import Background
from gitops_check.check.admission.examination import Examination
from gitops_check.check.admission.request import LiveCluster, Request
from gitops_check.check.finish.finish import About, Finisher, doubted, refusals, reported, suppressed
from gitops_check.check.result import Answer
from gitops_check.check.stored import StoredChecker
from gitops_check.facts.config import Config
from gitops_check.facts.declaration import Declaration
from gitops_check.facts.doubt import Doubt
from gitops_check.rules import stages
from gitops_check.rules.fault import Fault
from gitops_check.rules.sources.failures import out_of_time

# Work that has outlived its request waits for a server that hangs. This bounds how much of it there is.
_MOST_UNDER_WAY = 1000
_NO_TIME = Doubt("deadline", "there was no time to confirm that", "try again")
# The threads at work. Not a semaphore, whose lock would make concurrent requests queue.
_under_way: set[int] = set()


def admit(request: Request, cluster: LiveCluster, checker: StoredChecker) -> Answer:
    config = checker.config
    if not request.new:
        assert request.old
        faults = stages.DELETION.run(request.old, request.sender, checker.context(cluster.instance()))
        return _answer(_findings(faults, request.old, config), config)
    examination = Examination(request, request.new, cluster, checker)
    if len(_under_way) < _MOST_UNDER_WAY:
        # Work that is late goes on, so that a retry finds it cached.
        work = Background(lambda: _counted(examination), "admission")
        if work.ends_within(request.deadline - time.monotonic()):
            return work.result()
    late = doubted(examination.unconfirmed[:1], _NO_TIME) or _findings([out_of_time()], request.new, config)
    return _answer(late, config)


def _counted(examination: Examination) -> Answer:
    _under_way.add(threading.get_ident())
    try:
        return examination.answer()
    finally:
        _under_way.discard(threading.get_ident())


def _findings(faults: Sequence[Fault], application: Application, config: Config) -> list[Finding]:
    return Finisher(config).findings(faults, About.application(Declaration.of_stored(application)))


def _answer(findings: Sequence[Finding], config: Config) -> Answer:
    return Answer(reported(findings), refusals(reported(findings), config), suppressed=suppressed(findings))
