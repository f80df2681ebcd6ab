import shutil

import pytest

from gitops_check.sources.local.checkout import Checkout
from tests.lab.repos import Repo, write_files
from tests.sources.support import content, failure, verdict


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


def tree_of(repo):
    return Checkout.enclosing(repo.path).tree


def test_the_tree_is_what_git_add_would_commit(repo):
    names = ("same", "edited", "deleted", "now-a-folder", "now-a-file/a", "now-a-link/a", "real/a", "tracked.log")
    repo.commit(dict.fromkeys(names, "old"), symlinks={"link": "same"})
    repo.write({"deleted": None, "now-a-folder": None, "staged": "one", ".gitignore": "*.log\n", "ignored.log": ""})
    repo.git("add", "staged")
    for folder in ("now-a-file", "now-a-link"):
        shutil.rmtree(repo.path / folder)
    repo.write(dict.fromkeys(("edited", "staged", "now-a-folder/a", "now-a-file", 'zoë "ü"\t/日本 語.yaml'), "new"))
    (repo.path / "now-a-link").symlink_to("real")
    (repo.path / "empty").mkdir()
    status = repo.git("status", "--porcelain")

    tree = tree_of(repo)
    seen = content(tree)
    assert repo.git("status", "--porcelain") == status
    repo.commit({})
    committed = Checkout.enclosing(repo.path).at("HEAD").tree
    assert seen == content(committed)
    assert tree.links == committed.links == {"link": "same", "now-a-link": "real"}
    assert (tree.title, tree.local) == ("the working tree", repo.path)


def test_every_edit_changes_the_digest_even_at_the_same_size(repo):
    repo.commit({"a": "0"})
    digests = {tree_of(repo).digest}
    for text in "123":
        repo.write({"a": text})
        digests.add(tree_of(repo).digest)
    assert len(digests) == 4


def test_a_repository_without_a_commit_has_its_files(repo):
    repo.write({"apps/a.yaml": "a"})
    checkout = Checkout.enclosing(repo.path / "apps" / "a.yaml")
    assert (checkout.root, content(checkout.tree)) == (repo.path, {"apps/a.yaml": "a"})


def test_a_folder_outside_git_is_read_whole(tmp_path):
    write_files(tmp_path, {"a/.b": "b", "c": "c"})
    (tmp_path / "link").symlink_to("a")
    checkout = Checkout.enclosing(tmp_path)
    assert content(checkout.tree) == {"a/.b": "b", "c": "c", "link": "a"}
    assert checkout.remote_urls == []
    assert "needs a Git checkout" in failure(checkout.at, "main").message


def test_files_outside_a_sparse_checkout_come_from_git(repo):
    repo.commit({"in/a": "a", "out/b": "b"})
    repo.git("sparse-checkout", "set", "in")
    assert not (repo.path / "out").exists()
    assert content(tree_of(repo)) == {"in/a": "a", "out/b": "b"}


def test_a_file_in_conflict_is_read_from_disk(repo):
    repo.commit({"a": "base"})
    repo.commit({"a": "theirs"}, branch="other")
    repo.commit({"a": "ours"})
    repo.git("merge", "other", check=False)
    repo.write({"a": "resolved"})
    assert content(tree_of(repo)) == {"a": "resolved"}


def test_a_hooks_variables_do_not_redirect_another_checkout(repo, tmp_path, monkeypatch):
    repo.commit({"a": "a"})
    other = Repo(tmp_path / "other")
    monkeypatch.setenv("GIT_DIR", str(other.path / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(other.path / ".git" / "index"))
    assert Checkout.enclosing(repo.path).at("main").tree.read("a") == b"a"


def test_a_checked_out_submodule_is_read_with_its_edits_and_another_is_unknown(repo, origin):
    origin.commit({"base/a": "a"})
    repo.git("submodule", "add", origin.url, "vendor/lib")
    repo.commit({})
    repo.write({"vendor/lib/base/a": "edited"})
    assert tree_of(repo).read("vendor/lib/base/a") == b"edited"
    repo.git("submodule", "deinit", "--force", "vendor/lib")
    assert verdict(tree_of(repo).resolve, "vendor/lib/base") == ("path-missing", False)
    assert tree_of(repo).resolve("vendor/other") is None


def test_a_cache_inside_the_checkout_is_not_part_of_it(tmp_path, cache):
    Repo(tmp_path).commit({"a": "a"})
    cache.put("renders", "key", b"data")
    assert list(Checkout.enclosing(tmp_path).tree.entries) == ["a"]
