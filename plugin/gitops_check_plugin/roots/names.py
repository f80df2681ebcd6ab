"""What the words in a path suggest: an environment, or files that nobody deploys."""

import posixpath
import re
from collections.abc import Iterator

_ENVIRONMENTS = {
    "dev": ("dev", "devel", "develop", "development"),
    "test": ("test", "testing", "tst"),
    "staging": ("staging", "stage", "stg"),
    "prod": ("prod", "production", "prd"),
    **{name: (name,) for name in ("qa", "uat", "sit", "preprod", "nonprod", "sandbox", "local", "kind", "minikube")},
}
_ENVIRONMENT_OF = {word: name for name, words in _ENVIRONMENTS.items() for word in words}
_AMBIGUOUS = {"dev", "test", "testing", "stage", "sit", "sandbox", "local", "kind"}
# Words that may follow an environment's name.
_PLACES = {"cluster", "env", "app", "apps", "root", "values", "eu", "us", "east", "west", "yaml", "yml", "json"}
# Each folder in one of these is an environment, whatever it is called.
_ENVIRONMENT_FOLDERS = {"clusters", "env", "envs", "environment", "environments", "overlays", "stages", "sites"}
_RETIRED = {"old", "archive", "archived", "attic", "disabled", "deprecated", "unused", "retired", "obsolete", "bak"}
_RETIRED |= {"graveyard", "inactive", "wip", "draft", "drafts", "dead", "trash"}
_EXAMPLES = {"example", "examples", "sample", "samples", "template", "templates", "scaffold", "scaffolds"}
_EXAMPLES |= {"scaffolding", "skeleton", "tests", "testdata", "fixtures", "e2e", "legacy", "tmpl"}


def above(path: str) -> Iterator[str]:
    """The folders that hold a path, innermost first."""
    while path:
        yield (path := posixpath.dirname(path))


def within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


def words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", text.lower())


def environment(path: str) -> frozenset[str]:
    """The environments that a path names, under one spelling each."""
    found = set()
    steps = path.split("/")
    for parent, step in zip(["", *steps], steps, strict=False):
        named = _environments_in(words(step))
        if parent.lower() in _ENVIRONMENT_FOLDERS and len(named) != len(words(step)):
            found.add(step)
        found.update(named)
    return frozenset(found)


def _environments_in(name: list[str]) -> list[str]:
    """local-path-provisioner and dev-tools name none; root-dev and dev-cluster do."""
    plain = [word for word in name if word not in _PLACES and not word.isdigit()]
    clear = (word for word in plain if word not in _AMBIGUOUS or word == plain[-1])
    return [_ENVIRONMENT_OF[word] for word in clear if word in _ENVIRONMENT_OF]


def is_set_aside(path: str, *, file: bool) -> bool:
    """The path says that this is an example, or no longer in use."""
    folder, name = posixpath.split(path) if file else (path, "")
    steps = [step.lower().strip("._-") for step in folder.split("/")]
    # Further down, docs may be a site that is deployed.
    if steps[0] in ("doc", "docs") or any(step in _EXAMPLES or _RETIRED & set(words(step)) for step in steps):
        return True
    # The name of a live Application may hold any word, so only a suffix counts: web.old.yaml, app-template.yaml.
    return bool(set(words(name)[1:-1][-1:]) & (_RETIRED | {"example", "sample", "template", "tmpl"}))


def names_a_root(text: str) -> bool:
    return bool({"root", "bootstrap", "umbrella"} & set(words(text))) or "appofapps" in "".join(words(text))
