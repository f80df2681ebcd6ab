"""`doctor`: proves that the webhook denies a broken Application, or names what is wrong."""

import base64
import re
import secrets
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple, TextIO

from cryptography import x509

from gitops_check.argocd.selectors import selects
from gitops_check.manifests.shapes import Json, dig, list_at
from gitops_check.state.api import Api, ApiError
from gitops_check_plugin.cli.terminal import printable

_CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
_RULES = ("project-missing", "destination-invalid")


class Check(NamedTuple):
    ok: bool
    text: str


def run(api: Api, namespace: str, out: TextIO) -> int:
    checks = diagnose(api, namespace)
    for check in checks:
        print(f"{'ok' if check.ok else 'FAIL':<5}{printable(check.text)}", file=out)
    return 0 if all(check.ok for check in checks) else 1


def diagnose(api: Api, namespace: str) -> list[Check]:
    """`namespace` is Argo CD's. Nothing is stored."""
    proof, answered = _dry_run(api, namespace)
    if answered:
        return [proof]
    try:
        causes = list(dict.fromkeys(_causes(api, namespace)))
    except ApiError as error:
        if error.status != 403:
            raise
        causes = [f"To learn why, run this as someone who may read the webhook's objects: {error.message}"]
    return [proof, *(Check(False, cause) for cause in causes)]


def _dry_run(api: Api, namespace: str) -> tuple[Check, bool]:
    """The result, and whether it needs no further search."""
    missing = f"gitops-check-doctor-{secrets.token_hex(4)}"
    # Broken in two ways, since the configuration may ignore a rule. With no project, nothing is fetched for it.
    source = {"repoURL": "https://git.example.com/none.git", "path": "app"}
    spec = {"project": missing, "destination": {"name": missing}, "source": source}
    body = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": missing}, "spec": spec}
    path = f"/apis/argoproj.io/v1alpha1/namespaces/{namespace}/applications"
    warnings: list[str] = []
    try:
        api.request("POST", path, body=body, params={"dryRun": "All"}, warnings=warnings)
    except ApiError as error:
        if not error.status:
            raise
        if "failed calling webhook" in error.message and "gitops-check" in error.message.replace(missing, ""):
            # Its start quotes the secret path.
            reason = error.message.rpartition('": ')[2]
            return Check(False, f"The API server cannot call the webhook, and refuses Applications: {reason}"), False
        if "denied the request" in error.message and any(rule in error.message for rule in _RULES):
            return Check(True, "The webhook denied a dry run of a broken Application."), True
        return Check(False, f"The dry run was refused before the webhook judged it: {error.message}"), True
    if any(rule in warning for warning in warnings for rule in _RULES):
        text = "The webhook answers, but only warns of a broken Application. To deny, set the chart's mode to enforce."
        return Check(False, text), True
    if ours := re.search(r'gitops-check: (.*)"', "\n".join(warnings)):
        return Check(False, f"The webhook answers, but admitted a broken Application: {ours[1]}"), True
    return Check(False, "A dry run of a broken Application was admitted."), False


def _causes(api: Api, namespace: str) -> Iterator[str]:
    hooks = [
        (configuration["metadata"]["name"], hook)
        for configuration in list_at(api.request("GET", _CONFIGURATIONS), "items")
        if dig(configuration, "metadata", "annotations", "gitops-check/argocd-namespace") in (None, namespace)
        for hook in list_at(configuration, "webhooks")
        if "gitops-check" in f"{configuration['metadata']['name']} {hook['name']}"
        and any({"CREATE", "*"} & set(rule["operations"]) for rule in list_at(hook, "rules"))
    ]
    if not hooks:
        yield f"No ValidatingWebhookConfiguration of gitops-check covers {namespace}. Install or upgrade the chart."
    for name, hook in hooks:
        found = [*_selector_causes(api, name, hook, namespace), *_service_causes(api, hook), *_trust_causes(name, hook)]
        yield from found or [
            f"{name} looks right, so the API server probably cannot reach the pods, or they refuse it. Look for "
            '"request refused" in their log; open their port in the firewall and NetworkPolicy (a private GKE '
            "cluster allows only 10250), or set hostNetwork."
        ]


def _selector_causes(api: Api, name: str, hook: Json, namespace: str) -> Iterator[str]:
    if hook.get("namespaceSelector"):
        labels = dig(api.request("GET", f"/api/v1/namespaces/{namespace}"), "metadata", "labels") or {}
        if not selects(hook["namespaceSelector"], labels):
            yield f"The namespaceSelector of {name} leaves out {namespace}. Change the chart's value."
    if hook.get("objectSelector") and not selects(hook["objectSelector"], {}):
        yield f"The objectSelector of {name} leaves out Applications that have no labels. Remove it."


def _service_causes(api: Api, hook: Json) -> Iterator[str]:
    if not (service := hook["clientConfig"].get("service")):
        return
    name, namespace = service["name"], service["namespace"]
    services = api.request(
        "GET", f"/api/v1/namespaces/{namespace}/services", params={"fieldSelector": f"metadata.name={name}"}
    )
    if not services["items"]:
        yield f"The Service {namespace}/{name} does not exist. Upgrade or sync the chart."
        return
    path = f"/apis/discovery.k8s.io/v1/namespaces/{namespace}/endpointslices"
    slices = api.request("GET", path, params={"labelSelector": f"kubernetes.io/service-name={name}"})
    endpoints = [endpoint for each in slices["items"] for endpoint in list_at(each, "endpoints")]
    if not endpoints:
        yield f"No pod is behind the Service {namespace}/{name}. See: kubectl -n {namespace} describe deployment/{name}"
    elif all(dig(each, "conditions", "ready") is False for each in endpoints):
        yield f"No pod of {namespace}/{name} is ready. See: kubectl -n {namespace} logs deployment/{name}"


def _trust_causes(name: str, hook: Json) -> Iterator[str]:
    client = hook["clientConfig"]
    repair = "A running replica repairs that at once, or cert-manager if it issues the certificate: see their logs."
    if "service" in client and not client["service"].get("path", "").startswith("/validate"):
        yield f"{name} has no /validate path. {repair}"
    try:
        authorities = x509.load_pem_x509_certificates(base64.b64decode(client.get("caBundle", "")))
    except ValueError:
        yield f"{name} has no usable caBundle. {repair}"
        return
    if all(each.not_valid_after_utc < datetime.now(UTC) for each in authorities):
        yield f"The caBundle of {name} has expired. {repair}"
