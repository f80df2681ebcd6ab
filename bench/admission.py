"""The webhook's rows. Every request goes through a real API server."""

import itertools
import time
from contextlib import contextmanager, nullcontext
from statistics import median

from bench.client import create_namespaces, latencies, send_all
from bench.cluster import Cluster, for_rival
from bench.fleet import STANDING_RESOURCES
from bench.measure import medians, megabytes, p99, profiling, repeating, seconds
from bench.table import Figure
from tests.lab.kube import APPLICATIONS
from tests.lab.processes import run
from tests.lab.repos import Repo

TRIVIAL = "a trivial Flask webhook"
CLIENTS = 50
# How many objects of one sync Argo CD applies at a time.
BURST_CLIENTS = 20
STATUS_WRITES = 50


def _cluster(session, size=5000, markers=False):
    """By default it reads no live objects' markers, as the chart installs it."""

    def start():
        cluster = Cluster(session.new_folder("cluster"), session.fleet("fleet", 300), session.scaled(size), markers)
        return session.cleanup.enter_context(cluster)

    return session.once(("cluster", size, markers), start)


def _profiling(session, row, cluster):
    return (
        profiling(cluster.webhook.process.pid, session.profiles / f"{row}.txt") if session.profiles else nullcontext()
    )


def _sample(cluster, suffix=""):
    """Applications of each kind, whose renders the webhook has cached."""
    applications = [cluster.fleet.application(number, suffix) for number in range(len(cluster.sample))]
    if suffix:
        create_namespaces(cluster.kube, applications)
    latencies(cluster.kube, applications, dry_run=True)
    return applications


def _for(rival, applications):
    return [for_rival(rival, each) for each in applications]


def dry_run(session):
    cluster, small = _cluster(session), _cluster(session, 50)
    sample = _sample(cluster)

    def series(where, applications):
        return lambda: median(latencies(where.kube, applications, dry_run=True))

    rivals = [series(cluster, _for(name, sample)) for name in ("trivial", "opa", "none")]
    measurements = [series(cluster, sample), series(small, _sample(small)), *rivals]
    with _profiling(session, "dry-run", cluster):
        own, at_small, trivial, opa, none = medians(7 * session.rounds, *measurements)
    indexed = f"{cluster.size:,} Applications and {cluster.size * STANDING_RESOURCES:,} resources"
    yield Figure(f"Dry-run admission, render cached, {indexed}: median", own, "ms", trivial, TRIVIAL, times=1.5)
    yield Figure("The same", own, "ms", at_small, f"itself at {small.size} Applications", times=1.1)
    yield Figure("The same", own, "ms", opa, "OPA")
    yield Figure("The same", own, "ms", none, "no webhook")


def markers(session):
    cluster = _cluster(session, 50, markers=True)
    sample = _sample(cluster)

    def series(applications):
        time.sleep(1)  # for which the webhook remembers what it has read
        return median(latencies(cluster.kube, applications, dry_run=True))

    own, trivial = medians(session.rounds, lambda: series(sample), lambda: series(_for("trivial", sample)))
    yield Figure("Dry-run admission with `readMarkers`, four new objects: median", own, "ms", trivial, TRIVIAL)


def concurrent(session):
    cluster = _cluster(session)
    requests = list(itertools.islice(itertools.cycle(_sample(cluster)), max(2 * CLIENTS, session.scaled(1500))))

    warned = []

    def series(applications):
        def measure():
            answers = send_all(cluster.kube, applications, clients=CLIENTS, dry_run=True)
            warned.extend(each for each in answers if each.warnings)
            return p99(each.milliseconds for each in answers)

        # Untimed, while the API server opens its connections to the webhook.
        send_all(cluster.kube, applications[: 4 * CLIENTS], clients=CLIENTS, dry_run=True)
        return measure

    with _profiling(session, "concurrent", cluster):
        own, trivial = medians(session.rounds, series(requests), series(_for("trivial", requests)))
    yield Figure(f"Dry-run admission, {CLIENTS} concurrent clients: p99", own, "ms", trivial, TRIVIAL, times=2)
    yield Figure("The same: unverified", len(warned), "", at_most=0)


def stored(session):
    cluster = _cluster(session)
    batches = [_sample(cluster, f"-stored-{n}") for n in range(4 * session.rounds)]

    def store(rival=None):
        batch = batches.pop()
        return median(latencies(cluster.kube, _for(rival, batch) if rival else batch))

    with _profiling(session, "stored", cluster):
        own, trivial = medians(2 * session.rounds, store, lambda: store("trivial"))
    yield Figure("Stored admission with claims, render cached: median", own, "ms", trivial, TRIVIAL, times=2.5)


def revision(session):
    cluster = _cluster(session)
    fleet, clone = cluster.fleet, Repo(session.new_folder("clone"))

    def admit():
        commit = fleet.repo.commit(fleet.new_values())
        return latencies(cluster.kube, [fleet.application(0, targetRevision=commit)], dry_run=True)[0]

    def fetch_and_render():
        fetch = seconds(clone.git, "fetch", "--depth=1", fleet.repo.url, "+main:refs/remotes/origin/main")
        return 1000 * (fetch + seconds(lambda: run(*fleet.tool_run(0), cwd=fleet.repo.path)))

    medians(1, admit, fetch_and_render)  # the first fetch brings the whole tree
    with _profiling(session, "revision", cluster):
        own, bare = medians(5 * session.rounds, admit, fetch_and_render)
    yield Figure("Admission of a new chart revision", own, "ms", bare, "`git fetch` and `helm template`", times=1.5)


def burst(session):
    cluster, fleet = _cluster(session), session.fleet("burst", 500)
    applications = [fleet.application(number, "-burst") for number in range(fleet.size)]
    create_namespaces(cluster.kube, applications)
    before, start = session.git.fetches(), time.perf_counter()
    with _profiling(session, "burst", cluster):
        answers = send_all(cluster.kube, applications, clients=BURST_CLIENTS)
        took = time.perf_counter() - start
    work = f"A burst of {fleet.size} new Applications from one repository, {BURST_CLIENTS} at a time"
    yield Figure(work, took, "s")
    yield Figure("The same: fetches", session.git.fetches() - before, "", at_most=1)
    yield Figure("The same: unverified", sum(bool(each.warnings) for each in answers), "", at_most=0)


@contextmanager
def _status_writes(cluster):
    """Gives the list of writes made so far. Two writers, since one that waits for each answer may fall behind."""
    made, serial = [], itertools.count()

    def write():
        number = next(serial)
        patch = {"status": {"reconciledAt": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(number))}}
        response = cluster.kube.request("PATCH", f"{APPLICATIONS}/standing-{number % cluster.size}", json=patch)
        assert response.ok, response.text
        made.append(number)

    with repeating(write, 2 / STATUS_WRITES), repeating(write, 2 / STATUS_WRITES):
        yield made


def replica(session):
    """Memory while it admits and audits. This replaces the webhook and drops its rivals, so it is the last row."""
    cluster, memory = _cluster(session), []
    webhook = cluster.webhook
    webhook.unregister()
    webhook.process.popen.terminate()  # so that it hands the audit over
    webhook.process.popen.wait()
    webhook.process.log.unlink()
    start = time.perf_counter()
    with _status_writes(cluster) as writes:
        ready = seconds(webhook.launch)
        sampling = repeating(lambda: memory.append(megabytes(webhook.process.pid)), 0.25)
        with _profiling(session, "replica", cluster), sampling:
            webhook.register()
            with repeating(lambda: _sample(cluster), 2):
                time.sleep(session.scaled(20))
                cluster.wait_for_audit()
    rate = len(writes) / (time.perf_counter() - start)
    work = f"One replica at {cluster.size:,} Applications, {rate:.0f} status writes a second"
    yield Figure(f"{work}: peak memory", max(memory), "MB", at_most=200)
    yield Figure("The same: ready after", ready, "s", at_most=10)
