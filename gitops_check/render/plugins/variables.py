"""The environment that Argo CD gives a plugin's commands."""

import json
import re

from gitops_check.manifests.shapes import list_at, map_at, text_at, texts_at
from gitops_check.render.helm.capabilities import versions_for
from gitops_check.render.job import Job


def variables_of(job: Job) -> dict[str, str]:
    plugin = map_at(job.source.raw, "plugin")
    versions = versions_for(job, "plugin").or_usual()
    kubernetes = {"KUBE_VERSION": versions.kubernetes, "KUBE_API_VERSIONS": ",".join(versions.apis)}
    variables = job.build_variables | kubernetes
    for entry in list_at(plugin, "env"):
        variables[f"ARGOCD_ENV_{text_at(entry, 'name')}"] = job.substitute(text_at(entry, "value"), kubernetes)
    variables["ARGOCD_APP_PARAMETERS"] = json.dumps(list_at(plugin, "parameters") or None, separators=(",", ":"))
    for parameter in list_at(plugin, "parameters"):
        values = {"": text_at(parameter, "string")}
        values |= {f"_{key}": str(value) for key, value in map_at(parameter, "map").items()}
        values |= {f"_{index}": value for index, value in enumerate(texts_at(parameter, "array"))}
        for suffix, value in values.items():
            variables[re.sub("[^A-Z0-9_]", "_", f"PARAM_{text_at(parameter, 'name')}{suffix}".upper())] = value
    # The sidecar drops the empty ones.
    return {name: value for name, value in variables.items() if value}
