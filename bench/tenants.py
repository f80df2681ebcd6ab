"""The rows about a webhook under strain. Each has a cluster of its own, which ends with it."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import yaml

from bench.client import create_namespaces, latencies, send_all
from bench.measure import megabytes, p99, repeating
from bench.table import Figure
from tests.lab.kube import APPLICATIONS, Kube
from tests.lab.objects import application, dump, project
from tests.lab.processes import wait_for
from tests.lab.webhook import CHART, Webhook

FLOODERS = 20
SOAK_CLIENTS = 4
_CLAIMS = "/apis/coordination.k8s.io/v1/namespaces/argocd/leases?labelSelector=gitops-check/claim"
_MAP = "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, labels: {build: %s}}\n"
_SOUND = _MAP % ("web", "b{{ .Values.build }}")
# Each request gives another `build`, so that no render is ever cached.
_FLOOD = {
    "endless": "{{ range until 30000 }}{{ range until 30000 }}{{ end }}{{ end }}\n" + _SOUND,
    "over-the-limit": '{{ $_ := sha256sum (repeat 1500000000 "x") }}\n' + _SOUND,
    "near-the-limit": '{{ $_ := sha256sum (repeat 400000000 "x") }}\n' + _SOUND,
    "many-objects": "{{ range until 10000 }}\n" + _MAP % ("web-{{ . }}", "b{{ $.Values.build }}") + "{{ end }}",
    "much-output": _SOUND + 'data: {text: {{ repeat 60000000 "x" }}}\n',
}
# These send the same 10,000 objects again and again, which need no tool but have to be judged.
_CACHED = "cached"


@contextmanager
def _cluster(session, name):
    with (
        Kube(session.new_folder(f"{name}-kube")) as kube,
        Webhook(kube, session.new_folder(f"{name}-webhook")) as webhook,
    ):
        yield kube, webhook


def _charts(repo, templates):
    for name, template in templates.items():
        declaration = dump({"apiVersion": "v2", "name": name, "version": "1.0.0"})
        repo.write({f"{name}/Chart.yaml": declaration, f"{name}/templates/main.yaml": template})
    repo.commit({})
    return repo


def _build(repo, path, number, team):
    return application(f"{path}-{number}", repo.url, path, project=team, helm={"values": f"build: {number}"})


def _memory_limit():
    """The chart's, in megabytes. A webhook that is in no container keeps to the same."""
    limit = yaml.safe_load((CHART / "values.yaml").read_text())["resources"]["limits"]["memory"]
    return int(limit.removesuffix("Gi")) * 2**30 / 1e6


def flood(session):
    noisy = _charts(session.git.repo("noisy"), _FLOOD)
    quiet = _charts(session.git.repo("quiet"), {"broken": _MAP % ("web", "{{ .Values.build }}")})
    serial, over, memory, count = itertools.count(1), threading.Event(), [], max(5, session.scaled(100))

    def broken(count):
        """Milliseconds for each. The label is a number, so any answer but a denial voids the row."""
        applications = [_build(quiet, "broken", next(serial), "quiet") for _ in range(count)]
        return latencies(kube, applications, dry_run=True, status=403)

    def flooder(path):
        while not over.is_set():
            chart, number = ("many-objects", 0) if path == _CACHED else (path, next(serial))
            _dry_run(kube, _build(noisy, chart, number, "noisy"))

    with ThreadPoolExecutor(FLOODERS) as pool, _cluster(session, "flood") as (kube, webhook):
        kube.apply(project("noisy"), project("quiet"))
        wait_for(lambda: "project" not in _dry_run(kube, _build(quiet, "broken", 0, "quiet")).json()["message"])
        _dry_run(kube, _build(noisy, "many-objects", 0, "noisy"))
        alone = broken(count)
        try:
            for path in itertools.islice(itertools.cycle([*_FLOOD, _CACHED]), FLOODERS):
                pool.submit(flooder, path)
            with repeating(lambda: memory.append(megabytes(webhook.process.pid)), 0.25):
                beside = broken(count)
        finally:
            over.set()
    work = f"Denying a broken chart while another project sends slow and huge ones, {FLOODERS} at a time: p99"
    yield Figure(work, p99(beside), "ms", p99(alone), "with no flood", times=3)
    yield Figure("The same: peak memory, with its tools", max(memory), "MB", at_most=_memory_limit())


def _dry_run(kube, body):
    return kube.request("POST", f"{APPLICATIONS}?dryRun=All", json=body)


def _hundred_admissions(kube, fleet, number, client):
    """80 cached dry runs, 1 new render, 8 stored Applications, 8 updates of them and 3 denials."""
    own = [fleet.application(index, f"-{client}") for index in range(min(8, fleet.size))]
    fresh = fleet.application(0, f"-{client}", helm={"values": f"replicas: {number}"})
    latencies(kube, [*itertools.islice(itertools.cycle(own), 96 - 2 * len(own)), fresh], dry_run=True)
    latencies(kube, own)
    copy = own[2] | {"metadata": own[2]["metadata"] | {"name": f"copy-{number}"}}
    lost = [application("lost", fleet.repo.url, f"nowhere-{number}"), application("lost", "", "", project=f"p{number}")]
    send_all(kube, [copy, *lost], status=403)
    for stored in own:
        path = f"{APPLICATIONS}/{stored['metadata']['name']}"
        response = kube.request("PATCH", path, json={"spec": {"source": {"targetRevision": "main"}}})
        assert response.ok and kube.request("DELETE", path).ok, response.text


def soak(session):
    fleet, rounds = session.fleet("fleet", 300), max(SOAK_CLIENTS, session.scaled(200))

    def use_after(numbers):
        """Memory, threads, descriptors and Leases, once those rounds are over and their claims have been let go."""

        def client(own):
            for number in numbers[own::SOAK_CLIENTS]:
                _hundred_admissions(kube, fleet, number, own)

        with ThreadPoolExecutor(SOAK_CLIENTS) as pool:
            list(pool.map(client, range(SOAK_CLIENTS)))
        patience = time.monotonic() + 30
        wait_for(lambda: not claims() or time.monotonic() > patience, 60, interval=0.5)
        tree = [server := psutil.Process(webhook.process.pid), *server.children(recursive=True)]
        threads, descriptors = sum(p.num_threads() for p in tree), sum(p.num_fds() for p in tree)
        return megabytes(server.pid), threads, descriptors, claims()

    def claims():
        return len(kube.request("GET", _CLAIMS).json()["items"])

    with _cluster(session, "soak") as (kube, webhook):
        create_namespaces(kube, [fleet.application(n, f"-{own}") for n in range(8) for own in range(SOAK_CLIENTS)])
        early, late = use_after(range(rounds // 4)), use_after(range(rounds // 4, rounds))
    before = f"after {rounds // 4 * 100:,}"
    yield Figure(f"After {rounds * 100:,} mixed admissions: memory", late[0], "MB", early[0], before, times=1.1)
    yield Figure("The same: threads", late[1], "", early[1], before, times=1.2)
    yield Figure("The same: open files", late[2], "", early[2], before, times=1.2)
    yield Figure("The same: Leases left", late[3], "", at_most=0)
