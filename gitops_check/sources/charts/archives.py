"""Reads a tar archive into a tree, in memory, so that no name in it can touch the disk."""

import gzip
import io
import posixpath
import tarfile
import zlib

from gitops_check.base import limits
from gitops_check.base.cache import digest
from gitops_check.base.failure import Failure
from gitops_check.sources.tree import Entry, Tree

_FILES = 100_000


def unpack(archive: bytes, *, chart: bool, revision: str, title: str) -> Tree:
    """A chart's top folder is left out."""
    try:
        files, links = _members(archive, title)
    except (tarfile.TarError, OSError, EOFError, zlib.error, KeyError, ValueError, RecursionError):
        # A proxy's login page looks like this too.
        raise Failure("render-failed", f"{title} is not a readable tar archive", certain=False) from None
    if chart:
        top = next((path for path in files if path.partition("/")[2] == "Chart.yaml"), "").removesuffix("Chart.yaml")
        if not top:
            raise Failure("render-failed", f"{title} has no Chart.yaml in its top folder")
        links = {path.removeprefix(top) for path in links if path.startswith(top)}
        files = {path.removeprefix(top): data for path, data in files.items() if path.startswith(top)}
    entries = {path: Entry(digest(data), path in links) for path, data in files.items()}
    tree = Tree(entries, files.__getitem__, revision=revision, title=title, held_bytes=sum(map(len, files.values())))
    # A copy of such a tree would be written through the link.
    if clash := next((path for path in entries if path in tree.folders), None):
        raise Failure("render-failed", f"{title} holds {clash} both as a file and as a folder", certain=False)
    return tree


def _members(archive: bytes, title: str) -> tuple[dict[str, bytes], set[str]]:
    too_large = f"{title} unpacks to more than {limits.RENDER_BYTES // limits.MB} MB or {_FILES} files"
    if archive.startswith(b"\x1f\x8b"):
        archive = gzip.GzipFile(fileobj=io.BytesIO(archive)).read(limits.RENDER_BYTES + 1)
    files: dict[str, bytes] = {}
    links: set[str] = set()
    room = limits.RENDER_BYTES
    if len(archive) > room:
        raise Failure("render-failed", too_large, certain=False)
    with tarfile.open(fileobj=io.BytesIO(archive), mode="r:") as tar:
        for count, member in enumerate(tar):
            path = _clean(member.name, title)
            original = files[_clean(member.linkname, title)] if member.islnk() else b""
            if (room := room - max(member.size, len(original))) < 0 or count > _FILES:
                raise Failure("render-failed", too_large, certain=False)
            links.discard(path)
            if member.issym():
                files[path] = member.linkname.encode(errors="surrogateescape")
                links.add(path)
            elif member.islnk():
                files[path] = original
            elif member.isfile() and path != "." and (content := tar.extractfile(member)):
                files[path] = content.read()
    return files, links


def _clean(name: str, title: str) -> str:
    # Charts that were packed on Windows have backslashes.
    path = posixpath.normpath(name.replace("\\", "/").lstrip("/"))
    if path.partition("/")[0] == "..":
        raise Failure("render-failed", f"{title} holds a path that leads out of it")
    return path
