"""No number of commits, branches or files makes a cache stop working."""

import os
import tracemalloc

from gitops_check.sources.charts.archives import unpack
from gitops_check.sources.git import remotes
from tests.lab.servers import GitHttp, archive, chart_files
from tests.sources.support import ANYONE, failure


def test_pinned_commits_outlive_the_merging_of_packs_unless_nothing_reads_them(origin, fetcher, cache, monkeypatch):
    monkeypatch.setattr(remotes, "_PACKS", 2)
    unused, *pinned = (origin.commit({"a": str(number)}) for number in range(7))
    one = fetcher(server=True)
    one.git(origin.url, unused, ANYONE)
    os.utime(next(cache.root.glob(f"*/git/*/refs/kept/{unused}")), (0, 0))
    for commit in pinned:
        one.git(origin.url, commit, ANYONE)
    assert len(list(cache.root.glob("*/git/*/objects/pack/*.pack"))) <= 3
    offline = fetcher(offline=True)
    assert b"".join(offline.git(origin.url, commit, ANYONE).read("a") for commit in pinned) == b"123456"
    assert not failure(offline.git, origin.url, unused, ANYONE).certain
    assert fetcher().git(origin.url, unused, ANYONE).read("a") == b"0"


def test_a_failed_fetch_leaves_the_other_commits_in_the_cache(serve, fetcher):
    git = serve(GitHttp)
    repo = git.repo("a")
    first, second = repo.commit({"a": "1"}), repo.commit({"a": "2"})
    fetcher().git(repo.url, first, ANYONE)
    git.routes["/a.git/git-upload-pack"] = lambda asked: (503, {}, b"") if b"want" in asked.body else git.serve(asked)
    failure(fetcher().git, repo.url, second, ANYONE)
    git.routes.clear()
    fetcher().git(repo.url, second, ANYONE)
    assert fetcher(offline=True).git(repo.url, first, ANYONE).read("a") == b"1"


def test_many_branches_of_a_large_repository_stay_in_memory_together(origin, fetcher):
    blob = origin.git("hash-object", "-w", "--stdin", input="a")
    folder = origin.git("mktree", input="".join(f"100644 blob {blob}\tfile-{number}\n" for number in range(250)))
    root = origin.git("mktree", input="".join(f"040000 tree {folder}\tapp-{number}\n" for number in range(200)))
    branches, one = [f"branch-{number}" for number in range(6)], fetcher(server=True)
    for branch in branches:
        origin.git("branch", branch, origin.git("commit-tree", "-m", branch, root))
    trees = [one.git(origin.url, branch, ANYONE) for branch in branches]
    assert len(trees[0].entries) == 50_000
    assert [one.git(origin.url, branch, ANYONE) for branch in branches] == trees


def test_a_large_archive_is_not_held_in_memory():
    data = archive(chart_files("web", "1.0.0", {f"crds/{number}.yaml": str(number) * 2_000_000 for number in range(9)}))
    tracemalloc.start()
    try:
        tree = unpack(data, chart=True, revision="1.0.0", title="chart web 1.0.0")
        held, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 1_000_000 and peak < 8_000_000
    assert tree.read("crds/7.yaml") == b"7" * 2_000_000
