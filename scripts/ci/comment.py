"""Keeps one comment on a GitHub pull request or a GitLab merge request up to date with a Markdown report.

The token comes from GITOPS_CHECK_TOKEN, and the server and the repository from the CI system's own variables.
"""

import argparse
import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import requests

_SECONDS = 30
_PAGE = 100
_NO_REPORT = "### gitops-check: could not run\n\nThe job's log says why.\n"


@dataclass(frozen=True)
class Thread:
    """Where an API keeps the comments of one pull request, and how it changes one."""

    api: str
    comments: str
    # Followed by a comment's id.
    one_comment: str
    update_method: str
    author_key: str


def github(number: int) -> Thread:
    issues = f"/repos/{os.environ['GITHUB_REPOSITORY']}/issues"
    return Thread(os.environ["GITHUB_API_URL"], f"{issues}/{number}/comments", f"{issues}/comments", "PATCH", "user")


def gitlab(number: int) -> Thread:
    notes = f"/projects/{os.environ['CI_MERGE_REQUEST_PROJECT_ID']}/merge_requests/{number}/notes"
    return Thread(os.environ["CI_API_V4_URL"], notes, notes, "PUT", "author")


_HOSTS: dict[str, Callable[[int], Thread]] = {"github": github, "gitlab": gitlab}


def call(thread: Thread, method: str, path: str, **options: Any) -> Any:
    def log_in(request: requests.PreparedRequest) -> requests.PreparedRequest:
        # Not a plain header, which a ~/.netrc that the job wrote for git would replace.
        request.headers["Authorization"] = f"Bearer {os.environ['GITOPS_CHECK_TOKEN'].strip()}"
        return request

    response = requests.request(method, thread.api + path, auth=log_in, timeout=_SECONDS, **options)
    response.raise_for_status()
    return response.json()


def own_comments(thread: Thread) -> Iterator[Any]:
    """Only those that this token wrote: the author of any other could edit the report afterwards."""
    try:
        own_id = call(thread, "GET", "/user")["id"]
    except requests.HTTPError:
        # A workflow's token is no user. What it writes is marked as a bot's.
        own_id = None
    page = 1
    while comments := call(thread, "GET", thread.comments, params={"per_page": _PAGE, "page": page}):
        for comment in comments:
            author = comment[thread.author_key] or {}
            if author.get("id") == own_id if own_id else author.get("type") == "Bot":
                yield comment
        page += 1


def publish(thread: Thread, name: str, text: str) -> None:
    marker = f"<!-- gitops-check {hashlib.sha256(name.encode()).hexdigest()[:12]} -->"
    body = {"body": f"{marker}\n{text}"}
    if earlier := next((comment for comment in own_comments(thread) if comment["body"].startswith(marker)), None):
        call(thread, thread.update_method, f"{thread.one_comment}/{earlier['id']}", json=body)
    else:
        call(thread, "POST", thread.comments, json=body)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("host", choices=_HOSTS)
    parser.add_argument("number", type=int, help="of the pull request or merge request")
    parser.add_argument("report", type=Path, help="written by -o markdown=FILE")
    parser.add_argument("--name", default="", help="each name has a comment of its own")
    parser.add_argument("--link", default="", help="the address of the HTML report")
    arguments = parser.parse_args()
    if not os.environ.get("GITOPS_CHECK_TOKEN"):
        print("GITOPS_CHECK_TOKEN is not set, so no comment was written.")
        return
    # With no report, an earlier "passed" must not stay up.
    text = (arguments.report.read_text("utf-8") if arguments.report.exists() else "") or _NO_REPORT
    if arguments.link:
        text += f"\n[The whole report]({arguments.link})\n"
    try:
        publish(_HOSTS[arguments.host](arguments.number), arguments.name, text)
    except requests.RequestException as error:
        # The verdict is the check's alone, and a fork's pull request never has a token that may write.
        prefix = "::warning::" if arguments.host == "github" else ""
        print(f"{prefix}The comment was not written. Check that the token may write it: {error}", file=sys.stderr)


if __name__ == "__main__":
    main()
