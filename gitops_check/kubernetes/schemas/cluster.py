"""The schemas that a destination has, or will have: those that it publishes, and those of CRDs."""

from gitops_check.kubernetes.schemas.builtin import minor_of
from gitops_check.kubernetes.schemas.node import Definitions, Schema
from gitops_check.manifests.shapes import Json, dig, list_at, map_at, text_at


def openapi_path(api_version: str) -> str:
    """Where a cluster publishes the document that `compact` takes."""
    return f"/openapi/v3/{'apis' if '/' in api_version else 'api'}/{api_version}"


def published_schema(document: Json, api_version: str, kind: str, version: str | None = None) -> Schema | None:
    """From what `compact` made of a group's document. Keep the result: it gets faster with use."""
    if not (entry := map_at(document, "kinds", api_version, kind)):
        return None
    root = Definitions(map_at(document, "definitions").get).node(entry.get("schema"))
    return Schema(root, bool(entry.get("custom")), minor=minor_of(version), status_apart=bool(entry.get("status")))


def served_versions(crd: Json) -> list[str]:
    """Each apiVersion that a CRD serves."""
    return [f"{text_at(crd, 'spec', 'group')}/{text_at(version, 'name')}" for version in _served(crd)]


def crd_schema(crd: Json, api_version: str) -> Schema | None:
    """None if the CRD does not serve that version, or gives it no schema. Keep the result: it gets faster with use."""
    for version in _served(crd):
        schema = map_at(version, "schema", "openAPIV3Schema")
        if schema and text_at(version, "name") == api_version.rpartition("/")[2]:
            status_apart = dig(version, "subresources", "status") is not None
            return Schema(Definitions().node(schema), custom=True, status_apart=status_apart)
    return None


def _served(crd: Json) -> list[Json]:
    return [version for version in list_at(crd, "spec", "versions") if dig(version, "served") is True]
