import pytest

from gitops_check.sources.local.checkout import Checkout
from tests.sources.support import failure


@pytest.fixture(autouse=True)
def fork(origin):
    """The commit where feature left main. Both have moved on."""
    origin.commit({"a": "first"})
    commit = origin.commit({"a": "fork"})
    for text in "12":
        origin.commit({"b": text}, branch="feature")
    origin.commit({"a": "later"})
    return commit


def base(repo, ref, cache, offline=False):
    return Checkout.enclosing(repo.path, base=ref).at(ref, offline=offline, cache=cache).tree


@pytest.mark.parametrize("ref", ["main", "origin/main"])
def test_a_full_clone_gives_the_merge_base_offline(clone, cache, fork, ref):
    tree = base(clone("--branch=feature"), ref, cache, offline=True)
    assert (tree.revision, tree.read("a"), tree.local) == (fork, b"fork", None)


@pytest.mark.parametrize("ref", ["main", "origin/main", "HEAD~2"])
def test_a_shallow_detached_checkout_gets_the_merge_base_and_is_left_as_it_was(clone, cache, ref):
    repo = clone("--depth=1", "--branch=feature")
    repo.git("switch", "--detach")
    before = {path: path.stat().st_mtime_ns for path in repo.path.rglob("*")}
    assert base(repo, ref, cache).read("a") == b"fork"
    assert {path: path.stat().st_mtime_ns for path in repo.path.rglob("*")} == before


def test_a_commit_that_was_never_pushed_still_finds_the_merge_base(clone, fork):
    repo = clone("--depth=1", "--branch=feature")
    for text in "34":
        repo.commit({"b": text})
    assert base(repo, "main", None).revision == fork


def test_a_pull_requests_merge_is_compared_with_the_base_that_it_was_made_from(origin, clone, cache):
    origin.git("switch", "--create", "merge")
    origin.git("merge", "feature", "--message=Merge")
    origin.git("switch", "main")
    repo = clone("--depth=1", "--branch=merge")
    assert base(repo, "origin/main", cache).read("a") == base(repo, "HEAD^", cache).read("a") == b"later"
    origin.commit({"a": "later still"})
    assert base(repo, "origin/main", cache).read("a") == b"later"


def test_a_hash_from_cis_variables_is_fetched(clone, cache, fork):
    assert base(clone("--depth=1", "--branch=feature"), fork, cache).read("a") == b"fork"


def test_a_base_that_cannot_be_had_says_what_to_do(clone, cache):
    repo = clone("--depth=1", "--branch=feature")
    assert failure(base, repo, "mian", cache).hint == 'did you mean "main"?'
    assert "without --offline" in failure(base, repo, "main", cache, offline=True).hint
    assert "is not a revision" in failure(base, repo, "--all", cache).message
    assert "--base" in failure(base, repo, "0" * 40, cache).message
