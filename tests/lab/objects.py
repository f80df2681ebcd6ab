"""Builds Kubernetes and Argo CD objects as plain dictionaries."""

import copy
import re

import yaml

IN_CLUSTER = "https://kubernetes.default.svc"
FINALIZER = "resources-finalizer.argocd.argoproj.io"

_METADATA = ("namespace", "labels", "annotations", "finalizers")
_SOURCE = ("targetRevision", "chart", "helm", "kustomize", "directory", "plugin")


def merged(base, patch):
    """`patch` laid over a copy of `base`, map by map. None removes a key that `base` has, and is kept otherwise."""
    result = copy.deepcopy(base)
    for key, value in patch.items():
        if value is None and key in result:
            del result[key]
        elif isinstance(value, dict) and isinstance(result.get(key), dict):
            result[key] = merged(result[key], value)
        else:
            result[key] = copy.deepcopy(value)
    return result


def _argo_object(kind, name, spec, overrides):
    result = {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": kind,
        "metadata": {"name": name, "namespace": "argocd"},
        "spec": spec,
    }
    for key, value in overrides.items():
        patch = {key: value}
        if key in _METADATA:
            patch = {"metadata": patch}
        elif key in _SOURCE:
            patch = {"spec": {"source": patch}}
        elif key not in ("metadata", "spec", "status", "operation"):
            patch = {"spec": patch}
        result = merged(result, patch)
    return result


def application(name, url, path, **overrides):
    """An Application in project default that deploys `path` at HEAD to the namespace default.

    Each keyword is a field's own name, and is merged in where that field belongs: `finalizers=` and `namespace=`
    into metadata, `helm=` and `targetRevision=` into the source, `project=` and `destination=` into the spec.
    """
    spec = {"project": "default", "destination": {"server": IN_CLUSTER, "namespace": "default"}}
    if "sources" not in overrides:
        spec["source"] = {"repoURL": url, "targetRevision": "HEAD"} | ({} if path is None else {"path": path})
    return _argo_object("Application", name, spec, overrides)


def project(name, **overrides):
    """An AppProject that allows everything, until a keyword such as `sourceRepos=` narrows it."""
    spec = {
        "sourceRepos": ["*"],
        "destinations": [{"server": "*", "namespace": "*"}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
    }
    return _argo_object("AppProject", name, spec, overrides)


def application_set(name, generator, template, **overrides):
    """An ApplicationSet with one generator, whose template is the metadata and spec of an Application."""
    metadata = {key: value for key, value in template["metadata"].items() if key != "namespace"}
    spec = {"generators": [generator], "template": {"metadata": metadata, "spec": template["spec"]}}
    return _argo_object("ApplicationSet", name, spec, overrides)


def config_map(name, namespace=None, data=None, **metadata):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {}) | metadata
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data or {}}


def secret(name, namespace, data, **metadata):
    metadata = {"name": name, "namespace": namespace} | metadata
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}


def namespace(name, **metadata):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name} | metadata}


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True

    def represent_str(self, text):
        style = None
        if "\n" in text:
            style = "|"
        elif re.fullmatch(r"[yYnN]|[-+.\d][\w.+-]*", text):  # PyYAML leaves y and 1e3 bare, but Go retypes them
            style = '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def dump(*objects):
    return yaml.dump_all(objects, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10_000)
