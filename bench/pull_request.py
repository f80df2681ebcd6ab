"""The rows of a pull request that edits one Application's values, in a repository of many environments.

Like those that large installations keep, it has a root chart with a values file for each environment, and a local
chart for each service. Each of those has its own values for each environment and a file:// dependency, and some also
need a chart from a server. The runs are offline, so those stay unverified.
"""

import itertools
import json
from dataclasses import dataclass, field

from bench.measure import PY_SPY, medians, seconds
from bench.table import Figure
from tests.lab.objects import dump, project
from tests.lab.processes import run
from tests.lab.repos import Repo

APPLICATIONS = 528
SERVICES = 88
WHOLE = "a whole cold run"

_ROOT_TEMPLATE = """\
{{- if index .Values.applications "%(name)s" }}
apiVersion: v1
kind: Namespace
metadata:
  name: %(name)s
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: %(name)s
  namespace: argocd
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: services
  destination: {server: "https://kubernetes.default.svc", namespace: %(name)s}
  source:
    repoURL: {{ .Values.repoURL | quote }}
    targetRevision: main
    path: applications/%(name)s
    helm:
      parameters: [{name: global.host, value: {{ .Values.host | quote }}}]
      valueFiles: [values.yaml, "values-{{ .Values.name }}.yaml"]
{{- end }}
"""
_HELPERS = """\
{{- define "common.labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/version: {{ .Chart.Version | quote }}
{{- end }}
"""
_OBJECTS = {
    "deployment": """\
apiVersion: apps/v1
kind: Deployment
%(metadata)s
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: {{ .Chart.Name }}}
  template:
    metadata:
      labels: {app: {{ .Chart.Name }}}
    spec:
      containers:
        - name: main
          image: "registry.example.com/{{ .Chart.Name }}:{{ .Values.tag }}"
          envFrom: [{configMapRef: {name: {{ .Chart.Name }}}}]
          resources: {{- toYaml .Values.resources | nindent 12 }}
""",
    "service": "apiVersion: v1\nkind: Service\n%(metadata)s\nspec:\n  ports: [{name: http, port: 80}]\n",
    "account": "apiVersion: v1\nkind: ServiceAccount\n%(metadata)s\n",
    "settings": "apiVersion: v1\nkind: ConfigMap\n%(metadata)s\ndata: {{- toYaml .Values.settings | nindent 2 }}\n",
}
_METADATA = 'metadata:\n  name: {{ .Chart.Name }}\n  labels: {{- include "common.labels" . | nindent 4 }}'


def _chart(name, **fields):
    return dump({"apiVersion": "v2", "name": name, "version": "1.0.0", **fields})


def _service(name, environments, *, remote):
    dependencies = [{"name": "common", "version": "1.0.0", "repository": "file://../../charts/common"}]
    dependencies += [{"name": "cache", "version": "1.0.0", "repository": "https://charts.example.com"}] * remote
    settings = {f"SETTING_{number}": f"value of {name}" for number in range(60)}
    defaults = {"replicas": 1, "tag": "v0", "resources": {"requests": {"cpu": "100m"}}, "settings": settings}
    files = {"Chart.yaml": _chart(name, dependencies=dependencies), "values.yaml": dump(defaults)}
    files |= {f"templates/{kind}.yaml": text % {"metadata": _METADATA} for kind, text in _OBJECTS.items()}
    files |= {f"values-{environment}.yaml": dump({"settings": {"SITE": environment}}) for environment in environments}
    return {f"applications/{name}/{path}": text for path, text in files.items()}


@dataclass
class Environments:
    """The repository. `edited` is the values file that the pull request changes."""

    repo: Repo
    size: int
    edited: str
    _edits: itertools.count = field(default_factory=lambda: itertools.count(1))

    @classmethod
    def generate(cls, repo, size):
        """A quarter of the services run everywhere or nearly so, and the rest in a few environments."""
        names = [f"site{number:02}" for number in range(max(2, round(size / 22)))]
        services = [f"service{number:02}" for number in range(max(2, size * SERVICES // APPLICATIONS))]
        common = len(services) // 4 + 1
        places = {service: [] for service in services}
        turns = itertools.cycle(names)
        for service in itertools.islice(itertools.cycle([*services, *services[:common] * 4]), size):
            free = (name for name in itertools.islice(turns, len(names)) if name not in places[service])
            places[service] += itertools.islice(free, 1)
        files = {
            "charts/common/Chart.yaml": _chart("common", type="library"),
            "charts/common/templates/_helpers.tpl": _HELPERS,
            "environments/Chart.yaml": _chart("environments"),
            "environments/values.yaml": dump({"repoURL": repo.url, "applications": {}}),
            "environments/templates/project.yaml": dump(project("services")),
        }
        for name in names:
            enabled = {service: True for service in services if name in places[service]}
            values = {"name": name, "host": f"{name}.example.com", "applications": enabled}
            files[f"environments/values-{name}.yaml"] = dump(values)
        for number, service in enumerate(services):
            files[f"environments/templates/{service}.yaml"] = _ROOT_TEMPLATE % {"name": service}
            files |= _service(service, places[service], remote=number % 4 == 3)
        repo.git("remote", "add", "origin", repo.url)
        repo.commit(files)
        edited = f"applications/{services[0]}/values-{places[services[0]][0]}.yaml"
        return cls(repo, sum(map(len, places.values())), edited)

    def edit(self):
        """With a tag that no cache has seen."""
        self.repo.write({self.edited: dump({"tag": f"v{next(self._edits)}"})})

    def restore(self):
        self.repo.git("checkout", "--quiet", "--", self.edited)

    def command(self, cache, *flags):
        return ["gitops-check", "--local", "--offline", f"--cache-dir={cache}", "--output=json", *flags]

    def whole(self, cache):
        """Seconds for a check of the base."""
        self.restore()
        took, report = self._timed(self.command(cache))
        assert len(report["applications"]) == self.size, report["findings"][:3]
        return took

    def pull_request(self, cache, *flags):
        """Seconds for a check of a new edit, which must be seen to change one image."""
        self.edit()
        took, report = self._timed(self.command(cache, "--base=main", *flags))
        assert (report["findings"], len(report["changes"]["images"])) == ([], 1), report["changes"]
        return took

    def _timed(self, command):
        outputs = []
        took = seconds(lambda: outputs.append(run(*command, cwd=self.repo.path, timeout=None).stdout))
        return took, json.loads(outputs[0])


def pull_request(session):
    site = Environments.generate(session.git.repo("environments"), session.scaled(APPLICATIONS))
    warm, diff = [], f"--output=diff={session.new_folder('diff')}"

    def whole():
        warm.append(session.new_folder("cache"))
        return site.whole(warm[-1])

    baseline, *figures = medians(
        session.rounds,
        whole,
        lambda: site.pull_request(session.new_folder("cache"), "--only-changed"),
        lambda: site.pull_request(warm[-1], "--only-changed"),
        lambda: site.pull_request(warm[-1], diff),
    )
    if session.profiles:
        site.edit()
        command = site.command(warm[-1], "--base=main", "--only-changed")
        output = f"--output={session.profiles / 'pull-request'}.txt"
        run(*PY_SPY, output, "--", *command, cwd=site.repo.path, check=False, timeout=None)
    work = f"Pull request, one of {site.size:,} Applications' values edited"
    rows = [
        ("`--only-changed`, cold cache", 0.4),
        ("`--only-changed`, warm", 0.1),
        ("all checked, warm, with the diff", 0.3),
    ]
    for figure, (how, times) in zip(figures, rows, strict=True):
        yield Figure(f"{work}: {how}", figure, "s", baseline, WHOLE, times=times)
