"""Checks that the webhook knows Argo CD's application controller when it calls.

If it does not, a parent's sync looks like a person's request: a child is denied before its project has arrived, and an
app of apps that prunes itself gets only a warning.
"""

from collections.abc import Iterator

from gitops_check.argocd.controllers import is_application_controller
from gitops_check.manifests.compose import YamlError
from gitops_check.manifests.documents import load
from gitops_check.manifests.shapes import list_at, map_at, text_at, texts_at
from gitops_check.state.api import Api
from gitops_check_plugin.commands.doctor.installation import services
from gitops_check_plugin.commands.doctor.result import Result, Status

_PROGRAM = "argocd-application-controller"


def check(api: Api, namespace: str) -> Iterator[Result]:
    for service_namespace, name in services(api, namespace):
        configured = _configured_controller(api, service_namespace, name)
        if configured is None:
            yield Result(Status.SKIP, f"Found no configuration in the ConfigMap {service_namespace}/{name}.")
            continue
        users = sorted(set(_controller_users(api, namespace)))
        if not users:
            yield Result(Status.SKIP, f"Found no StatefulSet or Deployment in {namespace} that runs {_PROGRAM}.")
        for user in users:
            if is_application_controller(user, namespace, configured):
                yield Result(Status.OK, f"The webhook recognises Argo CD's application controller, {user}.")
            else:
                yield Result(
                    Status.FAIL,
                    "The webhook does not recognise Argo CD's application controller, so it can deny a sound sync of "
                    f"an app of apps. Set the chart's config.webhook.controller to {user}",
                )


def _configured_controller(api: Api, namespace: str, name: str) -> str | None:
    """The setting webhook.controller, empty if it is not set. None if the chart's ConfigMap cannot be read."""
    text = text_at(api.get(f"/api/v1/namespaces/{namespace}/configmaps/{name}"), "data", "config.yaml")
    try:
        return text_at(load(text), "webhook", "controller") if text else None
    except YamlError:
        return None


def _controller_users(api: Api, namespace: str) -> Iterator[str]:
    """Found by the program that it runs, since each way of installing Argo CD has its own names and labels."""
    for resource in ("statefulsets", "deployments"):
        for workload in api.list(f"/apis/apps/v1/namespaces/{namespace}/{resource}"):
            pod = map_at(workload, "spec", "template", "spec")
            programs = [
                [*texts_at(container, "command"), *texts_at(container, "args"), ""][0]
                for container in list_at(pod, "containers")
            ]
            if any(program.rpartition("/")[2] == _PROGRAM for program in programs):
                yield f"system:serviceaccount:{namespace}:{text_at(pod, 'serviceAccountName') or 'default'}"
