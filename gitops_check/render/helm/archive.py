"""Packs a chart as Helm would, so that its parent's .helmignore has no say over its files."""

import contextlib
import gzip
import io
import posixpath
import tarfile
import zlib
from collections.abc import Mapping

from gitops_check.argocd.globs import path_match
from gitops_check.base import limits
from gitops_check.base.text import as_text
from gitops_check.render.tools.copy import listing
from gitops_check.sources.tree import Tree


def archive(tree: Tree, folder: str, *, packaged: bool) -> bytes:
    """`packaged`: it came as an archive, so what it ignores has already been left out."""
    files = listing(tree, folder).files
    rules = ["templates/.?*"]
    if ".helmignore" in files:
        lines = as_text(tree.read(files[".helmignore"])).splitlines()
        rules = [line for line in map(str.strip, lines) if line and not line.startswith("#")] + rules
    return pack(
        {f"chart/{name}": tree.read(path) for name, path in files.items() if packaged or not _ignored(name, rules)}
    )


def pack(members: Mapping[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return gzip.compress(packed.getvalue(), compresslevel=0)


def unpack(archive: bytes) -> dict[str, bytes]:
    """As many as can be read. Helm says what is wrong with a broken archive."""
    members = {}
    with contextlib.suppress(zlib.error, tarfile.TarError):
        plain = zlib.decompressobj(wbits=31).decompress(archive, limits.RENDER_BYTES)
        with tarfile.open(fileobj=io.BytesIO(plain), mode="r:") as tar:
            for member in tar:
                if member.isreg() and not member.issparse():
                    members[member.name] = plain[member.offset_data : member.offset_data + member.size]
    return members


def _ignored(name: str, rules: list[str]) -> bool:
    path = name
    while path:
        for rule in rules:
            pattern = rule.removeprefix("!").removesuffix("/")
            subject = path if "/" in pattern else posixpath.basename(path)
            matches = path_match(pattern.removeprefix("/"), subject) and not (rule.endswith("/") and path == name)
            # In Helm, !pattern ignores everything that does not match.
            if matches != rule.startswith("!"):
                return True
        path = posixpath.dirname(path)
    return False
