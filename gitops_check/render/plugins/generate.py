"""Renders a source that a config management plugin takes."""

from gitops_check.manifests.manifest import Manifest
from gitops_check.render.job import Job
from gitops_check.render.reasons import Reason


def render_plugin(job: Job) -> tuple[Manifest, ...]:
    cause = "config management plugins run only inside Argo CD"
    field = ("plugin",) if job.source.tools else ("path",)
    message, hint = f"the source was not rendered: {cause}", "everything but what it renders has been checked"
    raise Reason.PLUGIN_NOT_RUN.failure(message, hint, certain=False, field=field, cause=cause)
