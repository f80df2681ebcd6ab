"""The definitions of config management plugins that a repository's files hold, read without rendering anything."""

import functools
from collections.abc import Mapping

from gitops_check.argocd.plugins.search import Found, search_file
from gitops_check.base.recent import Recent
from gitops_check.facts.files import read
from gitops_check.sources.tree import Tree

_SUFFIXES = (".yaml", ".yml", ".json", ".tf", ".tftpl", ".tpl", ".gotmpl", ".j2")
_LARGEST_BYTES = 500_000
# Many sources share a base, and both sides of a change share most files.
_by_digest = Recent[Found](50_000)


@functools.lru_cache(maxsize=2)
def search_tree(tree: Tree) -> Mapping[str, Found]:
    """By file."""
    found = ((path, search_in(tree, path)) for path in tree.entries)
    return {path: content for path, content in found if content.plugins}


def search_in(tree: Tree, path: str) -> Found:
    if not path.endswith(_SUFFIXES) or path not in tree.entries:
        return Found()

    def search() -> Found:
        return search_file(data) if len(data := read(tree, path)) < _LARGEST_BYTES else Found()

    return _by_digest.make(tree.entries[path].digest, search)
