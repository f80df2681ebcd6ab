"""Sync options, hook types and waves, as Argo CD reads them. It compares exact words, and passes over any other."""

from gitops_check.argocd.application import Application
from gitops_check.kubernetes.problems import Mode
from gitops_check.kubernetes.structure.defaults import without_nulls
from gitops_check.manifests.manifest import Manifest
from gitops_check.manifests.shapes import Json

SYNC_OPTIONS = "argocd.argoproj.io/sync-options"
HOOK = "argocd.argoproj.io/hook"
HOOK_DELETE_POLICY = "argocd.argoproj.io/hook-delete-policy"
SYNC_WAVE = "argocd.argoproj.io/sync-wave"
HOOK_TYPES = frozenset(("PreSync", "Sync", "PostSync", "SyncFail", "PreDelete", "PostDelete"))


def words(annotation: object) -> set[str]:
    """The items of an annotation that holds a list with commas."""
    return {word.strip() for word in annotation.split(",")} if isinstance(annotation, str) else set()


def object_options(manifest: Manifest) -> set[str]:
    return words(manifest.annotations.get(SYNC_OPTIONS))


def options_for(application: Application, manifest: Manifest) -> set[str]:
    """The Application's options and the object's own."""
    return object_options(manifest).union(application.sync_options)


def apply_mode(application: Application, manifest: Manifest) -> Mode:
    own, options = object_options(manifest), options_for(application, manifest)
    if "Replace=true" in options:
        return Mode.REPLACE
    if "ServerSideApply=true" not in options or "ServerSideApply=false" in own:
        return Mode.CLIENT_SIDE
    return Mode.PARTIAL if "Validate=false" in options else Mode.SERVER_SIDE


def as_stored(manifest: Manifest, parent: Application) -> Json:
    """A child as its parent's sync leaves it. Client-side apply drops nulls, even those meant to unset Helm values."""
    if apply_mode(parent, manifest) is not Mode.CLIENT_SIDE or "spec" not in manifest.body:
        return manifest.body
    return {**manifest.body, "spec": without_nulls(manifest.body["spec"])}


def created_namespace(application: Application) -> str:
    """The namespace that a sync creates if it is missing, or nothing."""
    return application.destination_namespace if "CreateNamespace=true" in application.sync_options else ""
