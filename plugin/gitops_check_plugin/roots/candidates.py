"""What could be an entry point."""

import posixpath
from dataclasses import dataclass, field
from typing import Literal

from gitops_check.manifests.shapes import Json
from gitops_check_plugin.roots.documents import Content


@dataclass(frozen=True)
class Candidate:
    """A file, kustomization, chart or Jsonnet program that holds Applications or Argo CD's settings."""

    kind: Literal["file", "kustomization", "chart", "jsonnet"]
    path: str
    values: tuple[str, ...] = ()
    # False when it holds only projects, clusters or settings.
    has_applications: bool = True
    # Its path or its placeholders say that it is an example, a scaffold or no longer in use.
    set_aside: bool = False
    # Nothing shows what it is meant to be given: a chart with no values file, or a program that takes arguments.
    on_defaults: bool = False
    # A file beside a kustomization of Applications that does not list it.
    unlisted: bool = False
    content: Content = field(default=Content(), compare=False)
    # The files of Applications that a kustomization builds on.
    bases: frozenset[str] = field(default=frozenset(), compare=False)
    # The fields that the source of a Jsonnet program needs.
    options: Json = field(default_factory=dict, compare=False)

    @property
    def is_file(self) -> bool:
        return self.kind in ("file", "jsonnet")

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.path) if self.is_file else self.path
