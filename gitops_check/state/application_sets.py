"""Reads the ApplicationSets in the cluster. Only an audit needs them, so they are listed then and not watched."""

from gitops_check.manifests.manifest import Manifest
from gitops_check.manifests.shapes import Json, dig, map_at
from gitops_check.state.api import Api, ApiError
from gitops_check.state.cluster import ARGO


def read_application_sets(api: Api, namespace: str) -> list[Manifest]:
    """Those of every namespace or, for a user who may not list them all, of Argo CD's. Raises ApiError."""
    try:
        return _listed(api, f"{ARGO}/applicationsets")
    except ApiError as error:
        # An Argo CD may be installed without the ApplicationSet controller and its CRD.
        if error.status == 404:
            return []
        if error.status != 403:
            raise
    return _listed(api, f"{ARGO}/namespaces/{namespace}/applicationsets")


def _listed(api: Api, path: str) -> list[Manifest]:
    return [Manifest(_slim(body)) for body in api.list(path) if not dig(body, "metadata", "deletionTimestamp")]


def _slim(body: Json) -> Json:
    """The status lists every generated Application, and managedFields are as large as the spec."""
    metadata = {key: value for key, value in map_at(body, "metadata").items() if key != "managedFields"}
    return {"apiVersion": body["apiVersion"], "kind": body["kind"], "metadata": metadata, "spec": body.get("spec")}
