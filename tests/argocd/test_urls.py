"""Two spellings of a URL are one repository exactly when they are to real Argo CD."""

import random

from gitops_check.argocd.globs import glob_match
from gitops_check.argocd.urls import normalize, redact, repository_id
from tests.lab import objects
from tests.lab.kube import APPLICATIONS, ARGO_API
from tests.lab.processes import wait_for

STARTS = [
    ["https://example.com/", "HTTPS://Example.com/", " https://example.com/", "https://example.com:443/", "https://*/"],
    ["git@example.com:", "ssh://git@example.com/", "git@example.com/", "ssh://git@example.com:", "*@example.com:"],
    ["https://me:p!@example.com/", "https://me:p%21@example.com/", "https://m e@example.com/", "*://example.com/"],
    ["example.com:5000/", "example.com/", "oci://example.com/", "10.0.0.1:5000/", "https://[::1]/", "https://[a-z]/"],
]
PATHS = [["a/b", "A/b", "a/*", "**", "a/{b,c}", "a/?", "a/[a-c]"], ["é b", "%c3%a9%20b", "é%20b", "%", "é *"]]
ENDS = ["", "", "", "", ".git", ".git", ".GIT", "/", ".git.git", "#", " "]


def pairs(seed, count):
    """A pattern and a URL that differ little."""
    chance = random.Random(seed)
    for _ in range(count):
        parts = [chance.choice(STARTS), chance.choice(PATHS), ENDS]
        one = [chance.choice(each) for each in parts]
        other = [chance.choice(each) if chance.random() < 0.5 else same for each, same in zip(parts, one, strict=True)]
        yield "".join(one), "".join(other)


def test_a_project_permits_the_urls_whose_normal_form_matches(kube, argocd):
    # With no repo-server and no permitted destination, Argo CD judges the spec and contacts nothing.
    argocd.processes["repo-server"].stop()
    cases = {f"url-{index}": pair for index, pair in enumerate(pairs(1, 80))}
    for name, (pattern, _) in cases.items():
        project = objects.project(name, sourceRepos=[pattern], destinations=[])
        kube.request("POST", f"{ARGO_API}/namespaces/argocd/appprojects", json=project).raise_for_status()
    for name, (_, url) in cases.items():
        application = objects.application(name, url, "a", project=name)
        kube.request("POST", APPLICATIONS, json=application).raise_for_status()

    def verdicts():
        items = kube.request("GET", APPLICATIONS).json()["items"]
        said = {each["metadata"]["name"]: str(each.get("status", {}).get("conditions")) for each in items}
        return all("allowed destinations" in each for each in said.values()) and said

    theirs = {cases[name]: "is not permitted" not in said for name, said in wait_for(verdicts, 120).items()}
    assert {(pattern, url): glob_match(normalize(pattern), normalize(url), "/") for pattern, url in theirs} == theirs
    assert 10 < sum(theirs.values()) < len(theirs) - 10


def test_no_text_makes_the_url_functions_raise():
    chance = random.Random(2)
    for _ in range(5000):
        text = "".join(chance.choices([*":/@?#%[]. \n\0é\ud800a", "//", "ssh://", "https://"], k=chance.randint(0, 8)))
        assert normalize(text) == normalize(f" {text.upper()}\n")
        assert repository_id(text) == repository_id(text.upper())
        assert len(redact(text)) <= len(text)


def test_the_spellings_of_one_repository_share_an_id_and_lose_their_passwords():
    urls = ["git@example.com:a/b.git", "ssh://git:secret@example.com:22/a/b", "https://me:secret@Example.com/a/b/"]
    assert {repository_id(each) for each in urls} == {"example.com/a/b"}
    assert "secret" not in redact(" ".join(urls))
