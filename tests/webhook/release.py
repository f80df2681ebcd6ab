"""The chart, installed by helm, with this module in the place of the kubelet and kube-proxy."""

import base64
import http.client
import itertools
import json
import os
import selectors
import signal
import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager, suppress

from tests.lab.processes import Service, free_port, run, wait_for
from tests.lab.webhook import CHART, CONFIGURATIONS, log_events, metric, probe
from tests.webhook.traffic import review

NAME = "gitops-check"
SECRET = f"/api/v1/namespaces/argocd/secrets/{NAME}-identity"
CONFIGURATION = f"{CONFIGURATIONS}/{NAME}"


class Pod:
    """The Deployment's own command, under its ServiceAccount. Only the address and the mount points differ."""

    def __init__(self, release, name):
        self.kube = release.kube
        self.port = free_port()
        self.folder = release.folder / name
        self.spec = self.kube.get("deployment", NAME)["spec"]["template"]["spec"]
        (self.container,) = self.spec["containers"]
        self.mount_volumes()
        self.token = self.kube.token_for(self.spec["serviceAccountName"])
        self.kubeconfig = self.kube.kubeconfig_for(self.token)
        argv = [word.replace("=/", f"={self.folder}/") for word in self.container["command"] + self.container["args"]]
        argv += [f"--listen=127.0.0.1:{self.port}", f"--kubeconfig={self.kubeconfig}"]
        self.process = release.spawn(name, *argv, env={"TMPDIR": self.folder / "tmp"})

    def mount_volumes(self):
        volumes = {each["name"]: each for each in self.spec["volumes"]}
        for mount in self.container["volumeMounts"]:
            volume, folder = volumes[mount["name"]], self.folder / mount["mountPath"].lstrip("/")
            folder.mkdir(parents=True, exist_ok=True)
            if "configMap" in volume:
                for name, text in self.kube.get("configmap", volume["configMap"]["name"])["data"].items():
                    (folder / name).write_text(text)
            if "secret" in volume:
                for name, data in self.kube.get("secret", volume["secret"]["secretName"])["data"].items():
                    (folder / name).write_bytes(base64.b64decode(data))

    def call(self, path, body=None, certificate=None):
        """Status and text. Like the kubelet, it does not verify the certificate."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        if certificate:
            context.load_cert_chain(*certificate)
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, timeout=30, context=context)
        try:
            connection.request("POST" if body else "GET", path, body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            return response.status, response.read().decode()
        except (OSError, http.client.HTTPException) as error:
            return 0, str(error)
        finally:
            connection.close()

    def ready(self):
        return self.call(self.container["readinessProbe"]["httpGet"]["path"])[0] == 200

    def alive(self):
        return self.call(self.container["livenessProbe"]["httpGet"]["path"])[0] == 200

    def certificate(self):
        return ssl.get_server_certificate(("127.0.0.1", self.port))

    def metric(self, name, **labels):
        return metric(self.call("/metrics")[1], name, **labels)

    def events(self, event=None):
        return log_events(self.process.logs(), event)

    @property
    def worker(self):
        """The process that answers."""
        return self.events("started")[-1]["pid"]

    def terminate(self):
        self.process.popen.terminate()
        return self.process.popen.wait(self.spec["terminationGracePeriodSeconds"])


class Balancer(socketserver.ThreadingTCPServer):
    """Hands each new connection to the next ready pod. As with a Service, open ones stay where they are."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = 256

    def __init__(self, address):
        super().__init__(address, None)
        self.endpoints = []
        self._turn = itertools.count()

    def finish_request(self, client, _):
        endpoints = self.endpoints
        if not endpoints:
            return
        target = ("127.0.0.1", endpoints[next(self._turn) % len(endpoints)].port)
        with suppress(OSError), socket.create_connection(target) as server, selectors.DefaultSelector() as selector:
            for end, other in ((client, server), (server, client)):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                selector.register(end, selectors.EVENT_READ, other)
            while True:
                for key, _ in selector.select():
                    if not (data := key.fileobj.recv(65536)):
                        return
                    self.forward(key.data, data)

    def forward(self, target, data):
        target.sendall(data)


class Release(Service):
    """`values` go to helm. With `start_pods=False` nothing runs until `run_pods`."""

    def __init__(self, kube, folder, values=None, start_pods=True):
        super().__init__(folder)
        self.kube = kube
        self.pods = []
        self.values = {
            "failurePolicy": "Fail",
            "timeoutSeconds": 30,
            "auditSeconds": 0,
            "drainSeconds": 0,
            "config": {"webhook": {"deadlineSeconds": 28}},
            "service": {"port": free_port()},
            **(values or {}),
        }
        self._start_pods = start_pods
        self._numbers = itertools.count()
        self._ended = threading.Event()

    def start(self):
        self.install()
        self.cleanup.callback(self._remove)
        if self._start_pods:
            self.run_pods()

    def install(self):
        self.helm("install")

    def uninstall(self):
        run("helm", "uninstall", NAME, f"--kubeconfig={self.kube.kubeconfig}", "--namespace=argocd")

    def helm(self, command, *flags):
        where = (f"--kubeconfig={self.kube.kubeconfig}", "--namespace=argocd")
        return run("helm", command, NAME, CHART, *where, "--values=-", *flags, input=json.dumps(self.values))

    def run_pods(self):
        service = self.kube.get("service", NAME)["spec"]
        self.balancer = self.cleanup.enter_context(Balancer((service["clusterIP"], service["ports"][0]["port"])))
        for target in (self.balancer.serve_forever, self._follow_readiness):
            threading.Thread(target=target, daemon=True).start()
        self.cleanup.callback(self.balancer.shutdown)
        self.cleanup.callback(self._ended.set)
        for _ in range(self.kube.get("deployment", NAME)["spec"]["replicas"]):
            self.add_pod()
        self.wait_until_enforced()

    def add_pod(self):
        self.pods = [*self.pods, Pod(self, f"pod-{next(self._numbers)}")]
        return self.pods[-1]

    def remove_pod(self, pod):
        """Returns its exit status. It stays in the Service until a probe finds it not ready."""
        status = pod.terminate()
        self.pods = [each for each in self.pods if each is not pod]
        return status

    def upgrade(self, values):
        """As `helm upgrade --wait` does in a cluster that has a kubelet."""
        self.values |= values
        self.helm("upgrade")
        self.restart()

    def restart(self):
        for old in self.pods:
            self.add_pod()
            self.wait_until_ready()
            assert self.remove_pod(old) == 0

    def wait_until_ready(self):
        for pod in self.pods:
            pod.process.wait_until(lambda pod=pod: pod.ready() and pod in self.balancer.endpoints)

    def wait_until_enforced(self):
        def judged():
            response = probe(self.kube)
            return "no-such" in (response.text if response.status_code == 403 else response.headers.get("Warning", ""))

        self.wait_until_ready()
        wait_for(judged, explain=lambda: probe(self.kube).text + self.logs()[-1000:])

    @contextmanager
    def frozen(self):
        workers = [pod.worker for pod in self.pods]
        for worker in workers:
            os.kill(worker, signal.SIGSTOP)
        try:
            yield
        finally:
            for worker in workers:
                os.kill(worker, signal.SIGCONT)

    def ask(self, pod, application, timeout="10s", **request):
        """One pod's response to a review, by default of a dry run. Nothing is stored either way."""
        path = f"{self.client_config()['service']['path']}?timeout={timeout}"
        status, text = pod.call(path, review(application, **request))
        assert status == 200, text
        return json.loads(text)["response"]

    def client_config(self):
        return self.kube.request("GET", CONFIGURATION).json()["webhooks"][0]["clientConfig"]

    def metric(self, name, **labels):
        return sum(pod.metric(name, **labels) for pod in self.pods)

    def _follow_readiness(self):
        while not self._ended.wait(0.25):
            self.balancer.endpoints = [pod for pod in self.pods if pod.ready()]

    def _remove(self):
        self.uninstall()
        self.kube.request("DELETE", "/apis/coordination.k8s.io/v1/namespaces/argocd/leases")
        wait_for(lambda: probe(self.kube).ok)
