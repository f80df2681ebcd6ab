"""Creates Applications through the API server. It uses http.client because `requests` would add a millisecond."""

import http.client
import json
import queue
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass

from tests.lab.kube import APPLICATIONS

_HEADERS = {"Authorization": "Bearer admin", "Content-Type": "application/json"}


@dataclass(frozen=True)
class Answer:
    milliseconds: float
    warnings: str


def create_namespaces(kube, applications):
    """The webhook warns of a destination namespace that does not exist."""
    names = {app["spec"]["destination"]["namespace"] for app in applications}
    send_all(kube, [{"metadata": {"name": name}} for name in names], clients=4, path="/api/v1/namespaces")


def send_all(kube, applications, *, clients=1, dry_run=False, status=201, path=APPLICATIONS):
    """The answers in order, each of which must have that status. Connecting and encoding are not timed."""
    path += "?dryRun=All" if dry_run else ""
    context = ssl.create_default_context(cafile=kube.ca_file)
    waiting, answers = queue.SimpleQueue(), {}
    for job in [*enumerate(json.dumps(each).encode() for each in applications), *[None] * clients]:
        waiting.put(job)

    def client(connection):
        with closing(connection):
            for position, body in iter(waiting.get, None):
                start = time.perf_counter()
                connection.request("POST", path, body, _HEADERS)
                response = connection.getresponse()
                text = response.read()
                answers[position] = Answer((time.perf_counter() - start) * 1000, response.getheader("Warning", ""))
                assert response.status == status, (response.getheader("Warning"), text.decode())

    connections = [http.client.HTTPSConnection("127.0.0.1", kube.port, context=context) for _ in range(clients)]
    for connection in connections:
        connection.connect()
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(client, connections))
    return [answers[position] for position in sorted(answers)]


def latencies(kube, applications, **options):
    """Milliseconds for each. A warning fails the run, since giving up on a check would be fast too."""
    answers = send_all(kube, applications, **options)
    assert not (warnings := [each.warnings for each in answers if each.warnings]), warnings[0]
    return [each.milliseconds for each in answers]
