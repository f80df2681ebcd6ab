"""One path or URL in a kustomization: where it leads, or why Kustomize could not load it."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from gitops_check.base.failure import Failure, FieldPath
from gitops_check.manifests.documents import decode
from gitops_check.manifests.positions import locate
from gitops_check.render.detection import KUSTOMIZATIONS
from gitops_check.render.kustomize.urls import lacks_scheme
from gitops_check.render.paths import relative, suggestion, title, uncommitted
from gitops_check.render.reasons import Reason
from gitops_check.render.tools.copy import REPOSITORY, place_of
from gitops_check.render.tools.messages import one_line
from gitops_check.sources.tree import OutsideTree, Tree

UNRESTRICTED = "--load-restrictor LoadRestrictionsNone"


@dataclass(frozen=True)
class Layer:
    """A kustomization's folder, and the file in it, or below it, that is being read."""

    tree: Tree
    folder: str
    file: str = ""
    # Its tree's folder in the copy.
    root: str = REPOSITORY
    # In a remote base: the entry of the user's own that led there.
    via: "Entry | None" = None
    # Entries that the Application has added, and their fields there.
    added: Mapping[FieldPath, FieldPath] = field(default_factory=dict)

    @property
    def place(self) -> str:
        return place_of(self.folder, self.root)


class Entry(NamedTuple):
    """A file, folder or URL that a kustomization lists, and where it does so."""

    layer: Layer
    path: FieldPath
    text: str

    def blame(self, failure: Failure) -> Failure:
        """Points the failure at the line that the user can change."""
        layer = self.layer
        if layer.via:
            return layer.via.blame(replace(failure, message=f"in {title(layer.tree)} of a remote base, {failure}"))
        if origin := layer.added.get(self.path[:2]):
            return replace(failure, field=origin)
        spot = locate(decode(layer.tree.read(layer.file)), self.path) if self.path else None
        return replace(failure, field=(), file=layer.file, line=spot.line if spot else None)

    def fault(
        self, reason: Reason, problem: str, hint: str | None, *, certain: bool = True, cause: str | None = None
    ) -> Failure:
        owner = "the Application" if self.path[:2] in self.layer.added else self.layer.file
        message = f'{owner} names "{one_line(self.text)}", {problem}'
        facts = () if cause else (self.text,)
        return self.blame(reason.failure(message, hint, facts=facts, certain=certain, cause=cause))

    def resolve(self) -> str | None:
        try:
            return self.layer.tree.resolve(self.text, self.layer.folder)
        except OutsideTree:
            raise self.fault(Reason.ENTRY_OUTSIDE, "which is outside the repository", "name a path inside it") from None

    def missing(self) -> Failure:
        tree, folder = self.layer.tree, self.layer.folder
        if lacks_scheme(self.text):
            problem = "a remote base in the old form with no scheme, which Kustomize takes for a folder"
            return self.fault(Reason.LEGACY_URL, problem, f'write "https://{one_line(self.text)}"')
        if "://" in self.text:
            hint: str | None = "a remote base needs https:// or ssh://"
            return self.fault(Reason.ENTRY_INVALID, "a URL that Kustomize cannot load", hint)
        path = posixpath.join(folder, self.text)
        hint = suggestion(tree, path, relative_to=folder) or uncommitted(tree, path)
        problem = f"which does not exist in {title(tree)}"
        return self.fault(Reason.ENTRY_MISSING, problem, hint or "add it, or remove the entry")

    def restricted(self, real: str, *, certain: bool) -> Failure:
        """For a file that lies outside the kustomization's folder."""
        parent = posixpath.dirname(real)
        hint = f"move the file into {self.layer.folder}, or add {UNRESTRICTED} to kustomize.buildOptions in argocd-cm"
        if self.path[0] in ("resources", "bases"):
            shown = relative(parent, self.layer.folder)
            if kustomization_in(self.layer.tree, parent):
                hint = f'name its folder instead: "{shown}"'
            elif parent and not self.layer.folder.startswith(f"{parent}/"):
                hint = f'give {parent} a kustomization.yaml and name the folder: "{shown}"'
        cause = None if certain else "Argo CD's kustomize.buildOptions are not known"
        problem = "a file outside its own folder, which Kustomize refuses with default build options"
        # A remote base is restricted whatever the options.
        reason = Reason.ENTRY_OUTSIDE if self.layer.via else Reason.BUILD_OPTIONS
        return self.fault(reason, problem, hint, certain=certain, cause=cause)


def kustomization_in(tree: Tree, folder: str) -> list[str]:
    names = tree.folders.get(folder, ())
    return [posixpath.join(folder, name) for name in KUSTOMIZATIONS if name in names]


def lacks_kustomization(tree: Tree, folder: str) -> str:
    """The hint for a folder that has none."""
    near = [name for name in tree.folders.get(folder, ()) if name.lower().startswith(("kustomiz", "kustomis"))]
    return f"rename {near[0]} to kustomization.yaml" if near else "add a kustomization.yaml there"
