"""Finds the charts that make Applications, and the values files that stand for their environments."""

import re
from collections.abc import Iterator

from gitops_check.manifests.shapes import list_at, text_at
from gitops_check_plugin.roots.candidates import Candidate
from gitops_check_plugin.roots.documents import APPLICATION, SETTINGS
from gitops_check_plugin.roots.files import Files
from gitops_check_plugin.roots.names import above, environment, words

# Published charts that make Applications from their values.
APPLICATIONS_CHART = re.compile(r"argo-?cd-app(s|lications?)?$|app-of-app")
_SHARED_VALUES = {"common", "global", "globals", "shared"}
# These are shared too, unless values.yaml is the base already. Then they name environments.
_BASE_VALUES = {"base", "default", "defaults"}
_OTHER_VALUES = {"example", "examples", "sample", "template", "secret", "secrets", "ci", "tests", "enc", "sops"}


def chart_candidates(files: Files, chart: str) -> Iterator[Candidate]:
    """One for each environment's values file."""
    if files.is_inside_chart(chart):
        return
    texts = template_texts(files, chart)
    if not any(map(APPLICATION.search, texts)) and not depends_on_applications_chart(files, chart):
        if any(map(SETTINGS.search, texts)):
            set_aside = files.is_set_aside(chart)
            yield Candidate("chart", chart, has_applications=False, set_aside=set_aside, on_defaults=True)
        return
    named = {
        file: set(words(file.removeprefix(chart))) - {"values", "yaml", "yml"}
        for file in files.tree.files_under(chart)
        if _is_values_file(files, file, chart)
    }
    layers = _SHARED_VALUES if files.load(["values.yaml"], chart) else _SHARED_VALUES | _BASE_VALUES
    shared = tuple(file for file, own in named.items() if own <= layers)
    variants = [file for file, own in named.items() if file not in shared and not own & _OTHER_VALUES]
    for file in variants:
        yield Candidate("chart", chart, (*shared, file), set_aside=files.is_set_aside(chart))
    if not variants:
        yield Candidate("chart", chart, shared, set_aside=files.is_set_aside(chart), on_defaults=True)


def template_texts(files: Files, chart: str) -> list[str]:
    paths = files.tree.files_under(chart)
    return [files.text(path) for path in paths if "/templates/" in "/" + path.removeprefix(chart)]


def depends_on_applications_chart(files: Files, chart: str) -> bool:
    dependencies = list_at(files.load(["Chart.yaml"], chart), "dependencies")
    return any(APPLICATIONS_CHART.search(text_at(dependency, "name")) for dependency in dependencies)


def _is_values_file(files: Files, file: str, chart: str) -> bool:
    inside = file.removeprefix(chart).lstrip("/")
    if not file.endswith((".yaml", ".yml")) or inside in ("values.yaml", "values.yml") or files.is_inside_chart(file):
        return False
    # A chart at the repository's root has everything below it, other charts' values too.
    if next(folder for folder in above(file) if folder in files.charts) != chart or "values" not in words(inside):
        return False
    return "/" not in inside or inside.startswith("values/") or bool(environment(inside))
