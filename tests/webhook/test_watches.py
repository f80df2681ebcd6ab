import socket
import threading
import uuid
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from gitops_check.state.api import Api
from gitops_check_webhook.cluster import watches
from gitops_check_webhook.cluster.watches import Watch
from tests.lab import objects
from tests.lab.processes import free_port, wait_for
from tests.webhook.release import Balancer

MAPS = "/api/v1/namespaces/default/configmaps"


class Mirror(dict):
    def put(self, obj):
        assert not obj["metadata"]["name"].startswith("odd")
        self[obj["metadata"]["name"]] = obj

    def remove(self, obj):
        assert (obj["apiVersion"], obj["kind"]) == ("v1", "ConfigMap")
        del self[obj["metadata"]["name"]]


class Maps:
    """ConfigMaps that only one test sees."""

    def __init__(self, kube):
        self.kube, self.group, self.stack = kube, uuid.uuid4().hex, ExitStack()

    def create(self, name):
        body = objects.config_map(f"{name}-{self.group}", labels={"group": self.group})
        assert self.kube.request("POST", MAPS, json=body).ok
        return body["metadata"]["name"]

    def delete(self, name):
        assert self.kube.request("DELETE", f"{MAPS}/{name}").ok

    def watch(self, api=None):
        mirror = Mirror()
        watch = Watch(
            api or Api.connect(str(self.kube.kubeconfig), None), MAPS, mirror, {"labelSelector": f"group={self.group}"}
        )
        watch.start()
        self.stack.callback(watch.stop)
        assert watch.synced.wait(60), watch.problem
        return watch, mirror


class Link(Balancer):
    """A way to the API server that can be cut, or fall silent as when a node vanishes."""

    def __init__(self, kube, folder):
        super().__init__(("127.0.0.1", free_port()))
        self.up = self.endpoints = [SimpleNamespace(port=kube.port)]
        kubeconfig = folder / "kubeconfig"
        kubeconfig.write_text(
            kube.kubeconfig.read_text().replace(kube.url, f"https://127.0.0.1:{self.server_address[1]}")
        )
        self.api = Api.connect(str(kubeconfig), None)
        self.clients, self.silent = [], set()

    def finish_request(self, client, address):
        self.clients.append(client)
        super().finish_request(client, address)

    def forward(self, target, data):
        if target not in self.silent:
            target.sendall(data)

    def cut(self):
        self.endpoints = []
        for client in self.clients:
            if client.fileno() >= 0:
                client.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def maps(kube):
    made = Maps(kube)
    with made.stack:
        yield made


@pytest.fixture
def link(kube, tmp_path):
    with Link(kube, tmp_path) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_watch_is_synced_only_once_it_has_everything_and_then_follows_changes(maps):
    first = [maps.create(f"first-{number}") for number in range(30)]
    watch, mirror = maps.watch()
    assert set(mirror) == set(first)
    assert watch.fresh
    maps.delete(first.pop())
    first.append(maps.create("later"))
    wait_for(lambda: set(mirror) == set(first), watches.WATCH_SECONDS / 2)


def test_a_server_that_cannot_stream_the_first_state_is_listed_by_pages(kube, maps, monkeypatch):
    monkeypatch.setattr(watches, "_PAGE", 2)
    api = Api.connect(str(kube.kubeconfig), None)
    stream = api.stream
    # The real server answers this with the same 422 as an older one does to sendInitialEvents.
    api.stream = lambda path, params, **rest: stream(path, {**params, "resourceVersionMatch": ""}, **rest)
    names = {maps.create(f"paged-{number}") for number in range(5)}
    _, mirror = maps.watch(api)
    assert set(mirror) == names
    assert {(each["apiVersion"], each["kind"]) for each in mirror.values()} == {("v1", "ConfigMap")}
    later = maps.create("later")
    wait_for(lambda: later in mirror)


def test_an_object_that_the_sink_cannot_take_does_not_keep_the_others_out(maps):
    maps.create("odd")
    plain = maps.create("plain")
    assert set(maps.watch()[1]) == {plain}


def test_a_watch_that_is_cut_off_goes_stale_and_then_resumes_where_it_was(maps, link, monkeypatch):
    monkeypatch.setattr(watches, "GRACE_SECONDS", 0.2)
    kept = maps.create("kept")
    watch, mirror = maps.watch(link.api)
    loaded = mirror[kept]
    link.cut()
    wait_for(lambda: not watch.fresh)
    assert watch.problem.startswith("configmaps: ")
    missed = maps.create("missed")
    link.endpoints = link.up
    wait_for(lambda: watch.fresh)
    assert set(mirror) == {kept, missed}
    assert mirror[kept] is loaded


def test_a_connection_that_falls_silent_is_replaced(maps, link, monkeypatch):
    monkeypatch.setattr(watches, "WATCH_SECONDS", 1)
    monkeypatch.setattr(watches, "SILENCE_SECONDS", 1)
    _, mirror = maps.watch(link.api)
    seen = maps.create("seen")
    wait_for(lambda: seen in mirror)
    link.silent.update(link.clients)
    missed = maps.create("missed")
    wait_for(lambda: missed in mirror)
