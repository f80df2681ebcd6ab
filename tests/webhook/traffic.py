"""Applications to send, and clients that keep sending them."""

import json
import threading
from contextlib import contextmanager

from tests.lab import objects
from tests.lab.kube import APPLICATIONS
from tests.lab.processes import wait_for
from tests.lab.webhook import PROBE


def folder(path, *names):
    """Files for a folder that renders a ConfigMap of each name."""
    return {f"{path}/maps.yaml": objects.dump(*map(objects.config_map, names))}


def create(kube, application, dry_run=False, **options):
    params = {"dryRun": "All"} if dry_run else {}
    return kube.request("POST", APPLICATIONS, json=application, params=params, **options)


def passed(response):
    """Admitted, and with nothing left unverified."""
    return response.ok and "Warning" not in response.headers


def denied(response, rule):
    return response.status_code == 403 and rule in response.json()["message"]


def events(kube, name):
    """The webhook's own Events about the object of that name, oldest first."""
    params = {"fieldSelector": f"involvedObject.name={name},source=gitops-check"}
    items = kube.request("GET", "/api/v1/namespaces/argocd/events", params=params).json()["items"]
    return sorted(items, key=lambda event: int(event["metadata"]["resourceVersion"]))


def review(application=PROBE, **request):
    request = {"uid": "the-uid", "operation": "CREATE", "dryRun": True, "object": application, **request}
    return json.dumps({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})


@contextmanager
def load(kube, application):
    """Dry runs of a sound Application and a broken one, in turn. Yields the wrong answers."""
    wrong, rounds, ended = [], [], threading.Event()

    def client():
        while not ended.wait(0.02):
            try:
                sound, broken = create(kube, application, dry_run=True), create(kube, PROBE, dry_run=True)
                wrong.extend([] if passed(sound) else [(sound.text, sound.headers.get("Warning"))])
                wrong.extend([] if denied(broken, "project-missing") else [broken.text])
            except OSError as error:
                wrong.append(error)
            rounds.append(None)

    clients = [threading.Thread(target=client) for _ in range(3)]
    for each in clients:
        each.start()
    try:
        wait_for(lambda: len(rounds) >= len(clients))
        yield wrong
        so_far = len(rounds)
        wait_for(lambda: len(rounds) >= so_far + 10)
    finally:
        ended.set()
        for each in clients:
            each.join()
