"""A Kubernetes object, where it came from, and what identifies it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gitops_check.base.failure import FieldPath
from gitops_check.manifests.documents import Document
from gitops_check.manifests.shapes import Json, map_at, text_at
from gitops_check.manifests.string_maps import literals_of


class ResourceKey(NamedTuple):
    """An object's identity on one cluster. The API version is no part of it."""

    group: str
    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.group}/{self.kind}:{self.namespace}/{self.name}"

    @property
    def title(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"

    @classmethod
    def parse(cls, text: str) -> "ResourceKey":
        kind, _, name = text.partition(":")
        return cls(*kind.partition("/")[::2], *name.partition("/")[::2])


@dataclass(frozen=True, slots=True)
class Manifest:
    body: Json
    # The file that holds it or, for a chart, its template: a path in the tree that it was read from.
    file: str | None = None
    # Only where the file holds it as it is: the line where its document starts, and its path in that document.
    line: int | None = None
    prefix: FieldPath = ()
    # How each label or annotation that is no string was spelt, such as 1.10 or yes.
    literals: Mapping[FieldPath, str] = field(default_factory=dict)

    @property
    def group(self) -> str:
        return text_at(self.body, "apiVersion").rpartition("/")[0]

    @property
    def kind(self) -> str:
        return text_at(self.body, "kind")

    @property
    def name(self) -> str:
        return text_at(self.body, "metadata", "name")

    @property
    def namespace(self) -> str:
        return text_at(self.body, "metadata", "namespace")

    @property
    def labels(self) -> Json:
        return map_at(self.body, "metadata", "labels")

    @property
    def annotations(self) -> Json:
        return map_at(self.body, "metadata", "annotations")

    @property
    def key(self) -> ResourceKey:
        """As written. The pipeline settles the namespace from the kind's scope and the destination."""
        return ResourceKey(self.group, self.kind, self.namespace, self.name)

    def is_a(self, group: str, kind: str) -> bool:
        return self.body.get("kind") == kind and self.group == group


def manifests_in(document: Document, file: str | None = None, *, verbatim: bool = True) -> Iterator[Manifest]:
    """The objects of a document whose value is a map: itself, or the items of a list of objects."""
    body = document.value
    found: list[tuple[FieldPath, Any]] = [((), body)]
    if isinstance(body.get("items"), list):
        found = [(("items", index), item) for index, item in enumerate(body["items"]) if isinstance(item, dict)]
    elif body.get("items", True) is None and "spec" not in body and "status" not in body:
        found = []
    for prefix, item in found:
        literals = literals_of(item, document.text, prefix)
        yield Manifest(item, file, document.line if verbatim else None, prefix, literals)
