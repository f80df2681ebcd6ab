"""Objects and changes to them, for the tests of diffs and reports."""

from gitops_check.argocd.secrets import IN_CLUSTER
from gitops_check.manifests.manifest import Manifest
from gitops_check_plugin.reports.diffs.change import ObjectChange


def resource(kind, name="web", namespace="shop", **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}, **fields}


def deployment(image="web:1", replicas=1, **names):
    spec = {"replicas": replicas, "template": {"spec": {"containers": [{"name": "main", "image": image}]}}}
    return resource("Deployment", apiVersion="apps/v1", spec=spec, **names)


def change(before, after, application="argocd/web", action=None, **more):
    action = action or ("modified" if before and after else "created" if after else "deleted")
    loaders = (before and (lambda: before), after and (lambda: after))
    return ObjectChange(action, Manifest(after or before).key, application, IN_CLUSTER, *loaders, **more)
