"""The part of GitHub's and GitLab's APIs that keeps the comments of pull request 7."""

import json
from urllib.parse import parse_qs

from tests.lab.servers.web import Web

BOT, PERSON = {"id": 1, "type": "Bot"}, {"id": 2, "type": "User"}


class Forge(Web):
    """`host` is github or gitlab. A workflow's token, unlike GitLab's, cannot ask who it is."""

    def __init__(self, folder, host):
        super().__init__(folder, login="token")
        self.comments = []
        self._is_github = host == "github"
        self._author = "user" if self._is_github else "author"

    @property
    def env(self):
        if self._is_github:
            return {"GITHUB_API_URL": self.url, "GITHUB_REPOSITORY": "shop/deploy"}
        return {"CI_API_V4_URL": self.url, "CI_MERGE_REQUEST_PROJECT_ID": "3", "CI_MERGE_REQUEST_IID": "7"}

    def add(self, author, body):
        self.comments.append({"id": len(self.comments), self._author: author, "body": body})

    def serve(self, request):
        thread = "/repos/shop/deploy/issues/7/comments" if self._is_github else "/projects/3/merge_requests/7/notes"
        update = ("PATCH", "/repos/shop/deploy/issues/comments") if self._is_github else ("PUT", thread)
        folder, _, last = request.path.rpartition("/")
        if request.path == "/user":
            return (403, {}, b"{}") if self._is_github else (200, {}, json.dumps(BOT).encode())
        if (request.method, request.path) == ("GET", thread):
            size, page = (int(parse_qs(request.query)[name][0]) for name in ("per_page", "page"))
            return 200, {}, json.dumps(self.comments[size * (page - 1) : size * page]).encode()
        if (request.method, request.path) == ("POST", thread):
            self.add(BOT, json.loads(request.body)["body"])
            return 201, {}, b"{}"
        if (request.method, folder) == update:
            self.comments[int(last)] |= json.loads(request.body)
            return 200, {}, b"{}"
        return super().serve(request)
