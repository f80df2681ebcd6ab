"""Makes the Helm or Kustomize source that stands in for a plugin's call of that tool."""

from collections.abc import Sequence
from dataclasses import replace

from gitops_check.manifests.shapes import Json
from gitops_check.render.helm.capabilities import versions_for
from gitops_check.render.job import Job
from gitops_check.render.paths import suggestion, title
from gitops_check.render.plugins.files import Folder
from gitops_check.render.reasons import Reason
from gitops_check.render.result import Tool


def as_source(job: Job, tool: Tool, options: Json, folder: str) -> Job:
    job.learnt.tool = tool
    raw = {key: value for key, value in job.source.raw.items() if key != "plugin"} | {tool: options}
    # A sidecar is not given Argo CD's logins, and may have its own. So a server's refusal proves nothing.
    target = replace(job.target, access=replace(job.target.access, complete=False))
    request = replace(job.request, source=replace(job.source, raw=raw), target=target, refs=None, entry=False)
    return replace(job, request=request, folder=folder)


def versions_in(job: Job, kube_version: str, api_versions: Sequence[str]) -> tuple[Job, Json]:
    """Helm is told of the destination only if the plugin passes $KUBE_VERSION and $KUBE_API_VERSIONS on."""
    destination = versions_for(job, "plugin").or_usual()
    apis = [name for value in api_versions for name in value.split(",")]
    options: Json = {}
    if kube_version != destination.kubernetes:
        options["kubeVersion"] = kube_version
        job = replace(job, request=replace(job.request, target=replace(job.target, kube_version="")))
    if tuple(apis) != destination.apis:
        # These are added to Helm's own list, which has v1.
        options["apiVersions"] = apis or ["v1"]
    return job, options


def folder_named(here: Folder, name: str) -> str:
    if (real := here.resolve(name)) is None or real not in here.tree.folders:
        hint = suggestion(here.tree, f"{here.path or '.'}/{name}", here.tree.folders, here.path)
        raise Reason.PATH_MISSING.failure(
            f'the folder "{name}" does not exist in {title(here.tree)}', hint, facts=(name,)
        )
    return real
