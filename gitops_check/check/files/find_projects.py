"""Finds the projects that are declared where no render shows them: in a chart's values, Terraform or Jsonnet."""

import functools
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from gitops_check.argocd.application import GROUP
from gitops_check.base.text import as_text
from gitops_check.facts.files import parsed, read
from gitops_check.manifests.manifest import Manifest
from gitops_check.manifests.shapes import map_at, text_at
from gitops_check.sources.tree import Tree

_MAY_DECLARE = re.compile(rb"AppProject|[Pp]rojects\W?:|argocd_project")
_NAME = r"""["']?([a-z0-9][a-z0-9.-]*)["']?[ \t]*$"""
_IN_TEMPLATE = re.compile(rf"kind: AppProject\s+metadata:\n(?:[ \t{{].*\n){{0,12}}?[ \t]+name: {_NAME}", re.M)
_IN_TERRAFORM = re.compile(
    rf'resource "argocd_project" "[^"]*" \{{\s+metadata \{{[^{{}}]{{0,300}}?\bname\s*= {_NAME}', re.M
)
_IN_JSONNET = re.compile(r"""[pP]roject(?:\.new)?\(\s*(?:name\s*=\s*)?["']([a-z0-9][a-z0-9.-]*)["']""")
# The keys under which published charts take projects, and the fields that show an entry there to be one.
_LISTS = ("projects", "additionalProjects", "appProjects")
_FIELDS = {"sourceRepos", "destinations", "clusterResourceWhitelist"}


class FoundProject(NamedTuple):
    """A project that a file declares."""

    name: str
    # Only if the file holds the whole object, as a value that a chart passes on.
    manifest: Manifest | None = None


def projects_in(data: bytes, *, whole_documents: bool) -> Iterator[FoundProject]:
    """Without `whole_documents`, a file that is itself a project's manifest or template does not count."""
    if not _MAY_DECLARE.search(data):
        return
    yield from map(FoundProject, _IN_TERRAFORM.findall(as_text(data)))
    if whole_documents:
        yield from map(FoundProject, _IN_TEMPLATE.findall(as_text(data)))
    for document in parsed(data).values():
        if text_at(document.value, "kind") != "AppProject":
            yield from _in_values(document.value)
        elif whole_documents:
            yield FoundProject(text_at(document.value, "metadata", "name"))


def _in_values(values: Any) -> Iterator[FoundProject]:
    pending = [values]
    for node in pending:
        if isinstance(node, list):
            pending += node
        elif isinstance(node, str) and "\n" in node:
            yield from projects_in(node.encode(errors="replace"), whole_documents=True)
        elif isinstance(node, dict) and (manifest := Manifest(node)).is_a(GROUP, "AppProject"):
            literal = "{{" not in json.dumps(node, default=str) and map_at(node, "spec")
            yield FoundProject(manifest.name, manifest if literal else None)
        elif isinstance(node, dict) and node.get("kind") != "Kustomization":
            for key in _LISTS:
                yield from _in_list(node.get(key))
            pending += node.values()


def _in_list(projects: Any) -> Iterator[FoundProject]:
    """Either a map by name, or a list of maps with a name each."""
    named = projects.items() if isinstance(projects, dict) else ()
    for key, entry in [("", item) for item in projects] if isinstance(projects, list) else named:
        if _FIELDS.intersection(map_at(entry)) or _FIELDS.intersection(map_at(entry, "spec")):
            yield FoundProject(text_at(entry, "name") or str(key))


@functools.lru_cache(maxsize=2)
def projects_in_tree(tree: Tree) -> Mapping[str, list[str]]:
    """The files that declare each project inside something else. Argo CD is often installed from those by hand."""
    files: dict[str, list[str]] = {}
    for path in tree.entries:
        names: list[str] = []
        if path.endswith((".yaml", ".yml", ".tf")):
            names = [project.name for project in projects_in(read(tree, path), whole_documents=False)]
        elif path.endswith((".jsonnet", ".libsonnet")):
            names = _IN_JSONNET.findall(as_text(read(tree, path)))
        for name in names:
            files.setdefault(name, []).append(path)
    return files
