"""A Helm repository, whose index the real helm writes."""

import hashlib
import io
import tarfile

from tests.lab.processes import run
from tests.lab.servers.web import Web


def archive(files, symlinks=None):
    """A .tgz of the files, under exactly these names."""
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w:gz") as tar:
        for name, target in (symlinks or {}).items():
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, target
            tar.addfile(link)
        for name, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return output.getvalue()


def chart_files(name, version, files=None):
    """A chart as its archive holds it. `files` may replace Chart.yaml."""
    chart = {"Chart.yaml": f'apiVersion: v2\nname: {name}\nversion: "{version}"\n', **(files or {})}
    return {f"{name}/{path}": content for path, content in chart.items()}


class HelmRepository(Web):
    def add(self, name, version, files=None):
        (self.folder / f"{name}-{version}.tgz").write_bytes(archive(chart_files(name, version, files)))
        run("helm", "repo", "index", self.folder)

    def serve(self, request):
        if not (file := self.folder / request.path.replace("%2B", "+").lstrip("/")).is_file():
            return super().serve(request)
        etag = f'"{hashlib.sha256(data := file.read_bytes()).hexdigest()}"'
        return (304, {}, b"") if request.headers["If-None-Match"] == etag else (200, {"ETag": etag}, data)
