"""Objects for the repositories that the tests of changes edit."""

from tests.lab.objects import FINALIZER, IN_CLUSTER, application, merged
from tests.plugin.support import URL

PRUNES = {"syncPolicy": {"automated": {"prune": True}}}
CASCADES = {"finalizers": [FINALIZER]}


def options(text):
    return {"annotations": {"argocd.argoproj.io/sync-options": text}}


def claim(name="data", size="500Gi", **metadata):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name} | metadata, "spec": spec}


def deployment(name="web", selector="web", image="web:1", **metadata):
    pod = {"metadata": {"labels": {"app": selector}}, "spec": {"containers": [{"name": "main", "image": image}]}}
    spec = {"selector": {"matchLabels": {"app": selector}}, "template": pod}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name} | metadata, "spec": spec}


def job(image, name="migrate", spec=None, **metadata):
    pod = {"spec": {"restartPolicy": "Never", "containers": [{"name": "main", "image": image}]}}
    spec = {"template": pod} | (spec or {})
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name} | metadata, "spec": spec}


def definition(kind="Widget", scope="Namespaced", spec=None, **metadata):
    plural = f"{kind.lower()}s"
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": spec or {}}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.example.com"} | metadata,
        "spec": {
            "group": "example.com",
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}],
        },
    }


def widget(name, kind="Widget", **spec):
    return {"apiVersion": "example.com/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def parent(name, path, url=URL, **overrides):
    return application(name, url, path, **merged({"destination": {"namespace": "argocd"}}, overrides))


def application_set(name, generator, path, url=URL, namespace="default", **spec):
    """Its Applications are called NAME-{{name}}."""
    template = {
        "metadata": {"name": name + "-{{name}}"},
        "spec": {
            "project": "default",
            "source": {"repoURL": url, "targetRevision": "HEAD", "path": path},
            "destination": {"server": IN_CLUSTER, "namespace": namespace},
            "syncPolicy": {"automated": {}},
        },
    }
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "ApplicationSet",
        "metadata": {"name": name, "namespace": "argocd"},
        "spec": merged({"generators": [generator], "template": template}, spec),
    }


def listed(*names):
    return {"list": {"elements": [{"name": name} for name in names]}}


def names(outcome, action):
    """Kind/name of each object that the report lists under that action."""
    keys = (change["resource"].partition("/")[2] for change in outcome.json["changes"][action])
    return sorted(f"{key.partition(':')[0]}/{key.rpartition('/')[2]}" for key in keys)


def found(outcome):
    """The rule, severity, file and line of each finding."""
    return [(item["rule"], item["severity"], item["file"], item["line"]) for item in outcome.json["findings"]]


def line_of(repo, file, text):
    return next(number for number, line in enumerate((repo.path / file).read_text().split("\n"), 1) if text in line)
