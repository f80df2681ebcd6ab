"""Mistakes that the ApplicationSet controller passes over in silence."""

import pytest

from tests.applicationsets.sets import URL, expanded, summary

LIST = "[{list: {elements: [{app: web, cluster: edge}]}}]"
GO = "{goTemplate: true}"
STRICT = "{goTemplate: true, goTemplateOptions: [missingkey=error]}"


def git(more):
    return f"{{git: {{repoURL: '{URL}', revision: HEAD, {more}}}}}"


FOLDERS = "[" + git("directories: [{path: apps/web}]") + "]"


@pytest.mark.parametrize(
    ("path", "more", "rule", "hint"),
    [
        ("{{ .path }}", GO, "path-missing", "with goTemplate, write {{ .path.path }}"),
        ("{{ path }}", GO, "render-failed", "with goTemplate, write {{ .path.path }}"),
        ("{{ path.basename }}", GO, "render-failed", "with goTemplate, a parameter starts with a dot: .path.basename"),
        ("{{ .path[1] }}", GO, "render-failed", "with goTemplate, write {{ index .path.segments 1 }}"),
        ("apps/{{ .path.basenme }}", GO, "path-missing", 'did you mean "basename"?'),
        ("apps/{{ .basename }}", STRICT, "render-failed", "it is under .path, as in {{ .path.basename }}"),
        ("{{ .path.path }}", "{}", "path-missing", "set goTemplate: true, or write {{path}}"),
        ("{{path.path}}", "{}", "path-missing", "without goTemplate, write {{path}}"),
        ("apps/{{path.basenme}}", "{}", "path-missing", 'did you mean "path.basename"?'),
        ("apps/{{path[2]}}", "{}", "path-missing", "the path has fewer segments than that; the first is [0]"),
    ],
)
def test_a_path_parameter_that_is_written_wrongly_gets_the_right_form(path, more, rule, hint):
    expansion = expanded(FOLDERS, f"{{path: '{path}'}}", more)
    assert summary(expansion.failures) == [(rule, "spec.template.spec.source.path", hint)]
    assert expansion.failures[0].certain


@pytest.mark.parametrize(("path", "more"), [("{{path}}", "{}"), ("apps/{{path[1]}}", "{}"), ("{{ .path.path }}", GO)])
def test_a_path_parameter_in_the_sets_own_dialect_passes(path, more):
    expansion = expanded(FOLDERS, f"{{path: '{path}'}}", more)
    assert (expansion.failures, expansion.warnings) == ((), ())
    assert expansion.applications[0]["spec"]["source"]["path"] == "apps/web"


def test_an_unknown_parameter_in_the_namespace_is_an_error_only_if_the_namespace_is_to_be_created():
    def with_options(options):
        spec = f"{{destination: {{namespace: '{{{{clustr}}}}'}}, syncPolicy: {{syncOptions: {options}}}}}"
        return expanded(LIST, more=f"{{template: {{spec: {spec}}}}}")

    found = [("spec-invalid", "spec.template.spec.destination.namespace", 'did you mean "cluster"?')]
    assert summary(with_options("[CreateNamespace=true]").failures) == found
    assert (with_options("[]").failures, summary(with_options("[]").warnings)) == ((), found)


def test_an_unknown_parameter_in_a_value_is_a_warning_and_the_application_is_kept():
    expansion = expanded(LIST, "{helm: {valuesObject: {host: '{{clsuter}}.example.com', off: null}}}")
    field = "spec.template.spec.source.helm.valuesObject.host"
    assert summary(expansion.warnings) == [("spec-invalid", field, 'did you mean "cluster"?')]
    assert len(expansion.applications) == 1


@pytest.mark.parametrize("tag", ["{{ .Release.Name }}", "{{ $labels.cluster }}", "{{pod}}", "{{ .Values.app }}"])
def test_a_tag_that_is_meant_for_another_tool_passes(tag):
    expansion = expanded(LIST, f"{{helm: {{values: 'text: \"{tag}\"'}}}}")
    assert (expansion.failures, expansion.warnings) == ((), ())


@pytest.mark.parametrize(
    ("generators", "more", "field", "hint"),
    [
        (LIST, "{goTemplates: true}", "spec.goTemplates", "goTemplate"),
        (LIST, "{syncPolicy: {preserveResourceOnDeletion: true}}", "spec.syncPolicy.preserveResourceOnDeletion", "s"),
        ("[{clusters: {selecter: {}}}]", "{}", "spec.generators[0].clusters.selecter", "selector"),
        ("[{pullRequest: {github: {onwer: a}}}]", "{}", "spec.generators[0].pullRequest.github.onwer", "owner"),
        (
            "[{list: {elements: [], template: {metadata: {}, spec: {project: a, destination: {nmae: b}}}}}]",
            *("{}", "spec.generators[0].list.template.spec.destination.nmae", "name"),
        ),
        (LIST, "{templatePatch: 'spec: {source: {targetRevison: a}}'}", "spec.templatePatch", "targetRevision"),
    ],
)
def test_an_unknown_field_anywhere_in_the_set_is_a_warning(generators, more, field, hint):
    ((rule, found, advice),) = summary(expanded(generators, more=more).warnings)
    assert (rule, found) == ("field-unknown", field)
    assert hint in advice


def test_fields_that_do_not_change_the_applications_are_still_known():
    steps = "{steps: [{matchExpressions: [{key: env, operator: In, values: [dev]}], maxUpdate: 10%}]}"
    more = f"{{strategy: {{type: RollingSync, rollingSync: {steps}}}, preservedFields: {{labels: [a]}}}}"
    expansion = expanded("[" + git("directories: [{path: apps/web}], requeueAfterSeconds: 60") + "]", more=more)
    assert (expansion.failures, expansion.warnings) == ((), ())


def test_a_misspelt_generator_is_reported_once():
    expansion = expanded("[{cluster: {}}]")
    assert (len(expansion.failures), expansion.warnings) == (1, ())


@pytest.mark.parametrize(
    ("kind", "pattern", "hint"),
    [
        ("directories", "aps/*", 'did you mean "apps/*"?'),
        ("directories", "./apps/*/", 'did you mean "apps/*"?'),
        ("directories", "apps/*/app.yaml", "it matches files; use files in place of directories"),
        ("files", "apps/wbe/app.yaml", 'did you mean "apps/web/app.yaml"?'),
        ("files", "apps/**/*.yml", 'did you mean "apps/**/*.yaml"?'),
    ],
)
def test_a_pattern_that_matches_nothing_is_a_warning_with_the_nearest_match(kind, pattern, hint):
    expansion = expanded("[" + git(f"{kind}: [{{path: '{pattern}'}}]") + "]")
    assert summary(expansion.warnings) == [("generator-empty", f"spec.generators[0].git.{kind}[0].path", hint)]


def test_an_exclusion_or_a_matrixs_pattern_need_not_match_every_time():
    patterns = "directories: [{path: 'apps/{{app}}'}, {path: apps/old, exclude: true}]"
    rows = "{list: {elements: [{app: absent}, {app: web}]}}"
    assert expanded(f"[{{matrix: {{generators: [{rows}, {git(patterns)}]}}}}]").warnings == ()
