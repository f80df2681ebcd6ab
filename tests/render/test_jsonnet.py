"""go-jsonnet, and the C++ implementation that stands in where it has no wheel, give the same verdicts and lines."""

import platform

import pytest

from gitops_check.render import jsonnet

CONFIG_MAP = "{apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: %s}}"
LIBRARIES = {
    "lib/fails.libsonnet": "\nerror 'no replicas'",
    "lib/unclosed.libsonnet": "\n\n{password: 'hunter2', a: }",
    "lib/name.libsonnet": "'caf' + std.length('é')",
    "lib/again.libsonnet": "import 'name.libsonnet'",
}


@pytest.fixture(params=["go", "c++"] if platform.machine() == "x86_64" else ["go"])
def implementation(request, monkeypatch):
    if request.param == "c++":
        monkeypatch.setattr(jsonnet, "_GO", "not_installed")
    return request.param


@pytest.mark.parametrize(
    ("program", "file", "line", "cause"),
    [
        ("import '../lib/fails.libsonnet'", "lib/fails.libsonnet", 2, "no replicas"),
        ("import '../lib/unclosed.libsonnet'", "lib/unclosed.libsonnet", 3, 'unexpected: "}" while parsing terminal'),
        ("\n{password: 'hunter2', a: b}", "web/main.jsonnet", 2, "unknown variable: b"),
        ("\nimport 'gone.libsonnet'", "web/main.jsonnet", 2, 'couldn\'t open import "gone.libsonnet": no such file'),
        ("\nstd.parseInt('x')", "web/main.jsonnet", 2, "x is not a base 10 integer"),
    ],
)
def test_an_error_names_its_line_and_its_cause_and_quotes_no_source(render, implementation, program, file, line, cause):
    failure = render({"web/main.jsonnet": program, **LIBRARIES}).failure
    assert failure.message.lower() == f"jsonnet fails at {file}:{line}: {cause}"
    assert (failure.file, failure.line, failure.certain) == (file, line, True)


def test_a_library_can_be_imported_from_two_folders(render, implementation):
    name = "(import '../lib/name.libsonnet') + (import '../lib/again.libsonnet')"
    program = f"assert {name} == 'caf1caf1'; {CONFIG_MAP % name}"
    assert render({"web/main.jsonnet": program, **LIBRARIES}).failure is None


def test_only_argo_cds_implementation_can_be_sure_that_std_lacks_a_function(render, implementation):
    failure = render({"web/main.jsonnet": CONFIG_MAP % "std.lenght([])"}).failure
    assert failure.certain == (implementation == "go")


def test_an_import_that_was_not_foreseen_is_no_error(render, implementation):
    failure = render({"web/main.jsonnet": "import /* why */ '../lib/name.libsonnet'", **LIBRARIES}).failure
    assert not failure.certain
