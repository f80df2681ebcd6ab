"""Reads a root's entry points."""

from collections.abc import Iterator
from dataclasses import replace

from gitops_check.argocd.secrets import IN_CLUSTER
from gitops_check.base.failure import Failure
from gitops_check.base.findings import Finding, Severity
from gitops_check.base.text import as_text
from gitops_check.check.inputs import ApplicationEntry, Entry, FileEntry, ToolEntry
from gitops_check.check.origins import Origin, read, shown
from gitops_check.check.world import World
from gitops_check.manifests.compose import YamlError
from gitops_check.manifests.documents import Document, documents
from gitops_check.manifests.manifest import Manifest, manifests_in
from gitops_check.manifests.shapes import dig, text_at
from gitops_check.render.result import Rendered, TreeFile
from gitops_check.rules import rendering, spec

_KINDS = ("Application", "ApplicationSet", "AppProject")


def read_entry(entry: Entry, world: World) -> Iterator[Origin | Finding | Rendered]:
    """Its objects, its faults, and its render if it has one."""
    if isinstance(entry, ApplicationEntry):
        yield Origin(Manifest(entry.body))
    elif isinstance(entry, FileEntry):
        yield from read_file(entry)
    else:
        yield from _render(entry, world)


def read_file(entry: FileEntry) -> Iterator[Origin | Finding]:
    if entry.scanned and b"+argocd:skip-file-rendering" in entry.data:
        return
    for document in documents(entry.data):
        if document.error:
            if not entry.scanned or document.error.limit or _looks_like_manifest(entry.data):
                yield _unreadable(entry.name, document.error)
        elif isinstance(document.value, list) and not entry.scanned and dig(document.value, 0, "kind"):
            yield _fault(entry.name, document, "the document is a list, not an object", "separate the objects with ---")
        elif isinstance(document.value, dict):
            for manifest in manifests_in(document, entry.name):
                yield _misnamed(entry.name, document, manifest) or Origin(manifest, entry.data)


def _looks_like_manifest(data: bytes) -> bool:
    text = as_text(data).replace('"', "")
    return all(word in text for word in ("apiVersion:", "kind:", "metadata:"))


def _unreadable(file: str, error: YamlError) -> Finding:
    severity: Severity = "unverified" if error.limit and "larger" in error.cause else "error"
    message = f"the file cannot be read: {error.cause}" if error.limit else f"the file is not valid YAML: {error.cause}"
    return Finding(
        spec.SPEC_INVALID.name, severity, message, file=file, line=error.line, subject=f"{file} {error.cause}"
    )


def _fault(file: str, document: Document, message: str, hint: str) -> Finding:
    return spec.SPEC_INVALID.finding(message, hint, file=file, line=document.line, subject=f"{file} {message}")


def _misnamed(file: str, document: Document, manifest: Manifest) -> Finding | None:
    """An Application with a mistyped kind or apiVersion would otherwise be passed over in silence."""
    version = text_at(manifest.body, "apiVersion")
    if manifest.kind in _KINDS and manifest.group == "argoproj.io":
        wrong = version != "argoproj.io/v1alpha1"
    else:
        shaped = isinstance(dig(manifest.body, "spec", "destination"), dict) and dig(manifest.body, "spec", "project")
        wrong = bool(shaped) and "metadata" in manifest.body and (not version or "argo" in version.lower()[:8])
    if not wrong:
        return None
    kind = manifest.kind if manifest.kind in _KINDS else "Application"
    message = f'{manifest.name}: Kubernetes knows no kind "{manifest.kind}" in apiVersion "{version}"'
    return _fault(file, document, message, f"write apiVersion: argoproj.io/v1alpha1 and kind: {kind}")


def _render(entry: ToolEntry, world: World) -> Iterator[Origin | Finding | Rendered]:
    target = world.target("default", world.instance.cluster_for(IN_CLUSTER, ""))
    values = [each if isinstance(each, bytes) else read(entry.tree, each) for each in entry.values]
    rendered = world.renderer.render_entry(entry.tree, entry.path, target, values=values, sets=entry.sets)
    named = tuple(TreeFile(entry.tree, each) for each in entry.values if isinstance(each, str))
    rendered = replace(rendered, value_files=rendered.value_files + named)
    yield rendered
    for manifest in rendered.manifests or rendered.guessed:
        yield Origin(manifest, rendered=rendered)
    for note in rendered.notes:
        yield _failed(entry, note, warning=True)
    if rendered.failure:
        yield _failed(entry, rendered.failure)


def _failed(entry: ToolEntry, failure: Failure, *, warning: bool = False) -> Finding:
    names = ("kustomization.yaml", "kustomization.yml", "Kustomization", "Chart.yaml")
    own = (f"{entry.path}/{name}".lstrip("/") for name in names)
    file = failure.file or next((each for each in own if each in entry.tree.entries), entry.path)
    finding = rendering.failed(failure, (), None, warning=warning)
    return replace(finding, file=shown(entry.tree, file), line=failure.line, subject=f"{entry.path} {finding.subject}")
