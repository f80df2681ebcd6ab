"""Asks a real API server what it makes of an object, with the requests that kubectl sends."""

import json
from contextlib import suppress
from urllib.parse import quote

import requests

from gitops_check.kubernetes.problems import Mode
from gitops_check.kubernetes.secrets import LAST_APPLIED
from tests.lab.processes import wait_for

NAMESPACE = "default"


class Server:
    # Nothing that depends on a cluster's flags or on its other objects should refuse anything.
    FLAGS = (
        "--allow-privileged=true",
        "--service-node-port-range=1-65535",
        "--disable-admission-plugins=Priority,RuntimeClass,StorageObjectInUseProtection",
    )

    def __init__(self, kube):
        self.kube = kube
        self.version = kube.request("GET", "/version").json()["gitVersion"].removeprefix("v")
        self._collections = {}

    def collection(self, api_version, kind):
        """The path to create such objects at, or None if the kind is not served."""
        if (api_version, kind) not in self._collections:
            root = f"/{'apis' if '/' in api_version else 'api'}/{api_version}"
            response = self.kube.request("GET", root)
            for resource in response.json()["resources"] if response.ok else ():
                if "/" not in resource["name"]:
                    scope = f"/namespaces/{NAMESPACE}" if resource["namespaced"] else ""
                    self._collections[api_version, resource["kind"]] = f"{root}{scope}/{resource['name']}"
        return self._collections.get((api_version, kind))

    def create(self, body):
        response = self.kube.request("POST", self.collection(body["apiVersion"], body["kind"]), json=body)
        assert response.ok, response.text

    def install(self, crd):
        self.create(crd)
        spec = crd["spec"]
        for version in spec["versions"]:
            api_version = f"{spec['group']}/{version['name']}"
            wait_for(lambda: not version["served"] or self.collection(api_version, spec["names"]["kind"]))  # noqa: B023

    def refusal(self, body, mode):
        """The API server's message if a dry run of creating the object fails, or None."""
        for _ in range(2):
            with suppress(requests.ConnectionError):
                return self._dry_run(body, mode)
        # It does so when its own code panics on the object.
        return "the API server closed the connection"

    def _dry_run(self, body, mode):
        path = self.collection(body["apiVersion"], body["kind"])
        options = {"dryRun": "All", "fieldValidation": "Ignore", "fieldManager": "test"}
        if mode.server_side:
            path += f"/{quote(body['metadata']['name'], safe='')}"
            headers = {"Content-Type": "application/apply-patch+yaml"}
            response = self.kube.request("PATCH", path, params=options, headers=headers, data=json.dumps(body))
        else:
            sent = _as_kubectl_applies(body) if mode is Mode.CLIENT_SIDE else body
            response = self.kube.request("POST", path, params=options, json=sent)
        return None if response.ok else response.json()["message"]


def _as_kubectl_applies(body):
    copy = json.dumps(body, separators=(",", ":"))
    body = json.loads(
        copy, object_hook=lambda fields: {name: item for name, item in fields.items() if item is not None}
    )
    metadata = body.get("metadata")
    annotations = (metadata.get("annotations") or {}) if isinstance(metadata, dict) else None
    if not isinstance(annotations, dict):
        return body
    return body | {"metadata": metadata | {"annotations": annotations | {LAST_APPLIED: copy}}}
