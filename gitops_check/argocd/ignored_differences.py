"""Whether Argo CD has been told to leave a field out when it compares an object with the live one."""

from collections.abc import Iterator

from gitops_check.argocd.application import Application
from gitops_check.argocd.globs import glob_match
from gitops_check.argocd.settings import IGNORED_DIFFERENCES, Settings
from gitops_check.base.failure import FieldPath
from gitops_check.manifests.compose import YamlError
from gitops_check.manifests.documents import load
from gitops_check.manifests.manifest import ResourceKey
from gitops_check.manifests.shapes import Json, list_at, map_at, text_at, texts_at


def json_pointer(path: FieldPath) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


def is_ignored(key: ResourceKey, path: FieldPath, application: Application, settings: Settings) -> bool:
    """We run no jq, so an expression counts if it names the field or one that holds it."""
    pointer = json_pointer(path)
    names = [step for step in path if isinstance(step, str) and step not in ("spec", "template", "metadata")]
    for entry in _entries(key, application, settings):
        if any(f"{pointer}/".startswith(f"{ignored.rstrip('/')}/") for ignored in texts_at(entry, "jsonPointers")):
            return True
        if any(name in expression for expression in texts_at(entry, "jqPathExpressions") for name in names):
            return True
    return False


def _entries(key: ResourceKey, application: Application, settings: Settings) -> Iterator[Json]:
    for entry in list_at(application.spec, "ignoreDifferences"):
        if (
            glob_match(text_at(entry, "group"), key.group)
            and glob_match(text_at(entry, "kind"), key.kind)
            and text_at(entry, "name") in ("", key.name)
            and text_at(entry, "namespace") in ("", key.namespace)
        ):
            yield entry
    for name in ("all", f"{key.group}_{key.kind}" if key.group else key.kind, f"_{key.kind}"):
        try:
            yield map_at(load(settings.data.get(IGNORED_DIFFERENCES + name, "")))
        except YamlError:
            continue
