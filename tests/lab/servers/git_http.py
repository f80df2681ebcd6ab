"""Git over HTTP or HTTPS, answered by git's own http-backend."""

import os
import subprocess

from tests.lab.repos import Repo
from tests.lab.servers.web import Web


class GitHttp(Web):
    def repo(self, name):
        """The repository of that name, made on first use."""
        return Repo(self.folder / "repos" / f"{name}.git", f"{self.url}/{name}.git")

    def serve(self, request):
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.folder / "repos"),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers["Git-Protocol"] or "",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path,
            "QUERY_STRING": request.query,
            "CONTENT_TYPE": request.headers["Content-Type"] or "",
            "HTTP_CONTENT_ENCODING": request.headers["Content-Encoding"] or "",
        }
        output = subprocess.run(["git", "http-backend"], env=env, input=request.body, capture_output=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), headers, body


class RedirectingGit(GitHttp):
    """As GitLab does, redirects a URL without .git to the one with it."""

    def serve(self, request):
        name, found, _ = request.path.partition("/info/refs")
        if found and not name.endswith(".git"):
            return 301, {"Location": f"{self.url}{name}.git/info/refs?{request.query}"}, b""
        return super().serve(request)
