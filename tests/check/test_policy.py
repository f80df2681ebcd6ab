"""Exceptions, rule levels and the ignore annotation: whom each reaches, and that what it hides is counted."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.lab.objects import dump, project
from tests.plugin.support import app, workloads

TODAY = datetime.now(UTC).date()
# Each one's path is missing.
BROKEN = {
    "cart-web": {"project": "team-cart", "labels": {"tier": "web"}},
    "cart-db": {"project": "team-cart", "labels": {"tier": "db"}},
    "dns": {"project": "platform", "labels": {"tier": "web"}},
}


@pytest.fixture
def report(repo, check):
    def run(config, *texts):
        texts = texts or [app(name, **fields) for name, fields in BROKEN.items()]
        everything = "---\n".join([dump(project("team-cart"), project("platform")), *texts])
        repo.write(workloads("web") | {"apps/all.yaml": everything, ".gitops-check.yaml": config})
        return check("apps")

    return run


def names(findings):
    return {finding["application"].partition("/")[2] for finding in findings}


@pytest.mark.parametrize(
    ("exception", "reached"),
    [
        ("rule: '*'", {*BROKEN}),
        ("rule: 'path-*', project: 'team-*'", {"cart-web", "cart-db"}),
        ("rule: '*', labels: {tier: web}", {"cart-web", "dns"}),
        ("rule: '*', project: 'team-*', labels: {tier: web}", {"cart-web"}),
        ("rule: '*', application: 'argocd/*-db'", {"cart-db"}),
        ("rule: '*', application: dns, project: 'team-*'", set()),
        ("rule: 'label-*', project: 'team-*'", set()),
        (f"rule: '*', until: {TODAY + timedelta(days=1)}", {*BROKEN}),
        (f"rule: '*', until: {TODAY - timedelta(days=1)}", set()),
    ],
)
def test_an_exception_reaches_what_all_its_selectors_match_until_it_expires(report, exception, reached):
    outcome = report(f"exceptions: [{{{exception}}}]")
    assert names(outcome.json["suppressed"]) == reached
    assert names(outcome.findings("error")) == BROKEN.keys() - reached


def test_a_lowered_error_is_a_warning_that_is_listed_with_its_reason(report):
    outcome = report("exceptions: [{rule: '*', severity: warning, reason: rolling out}]")
    assert (outcome.status, names(outcome.findings("warning"))) == (0, {*BROKEN})
    listed = {(one["action"], one["setting"], one["severity"], one["reason"]) for one in outcome.json["suppressed"]}
    assert listed == {("lowered", "exceptions[0]", "error", "rolling out")}


def test_dropping_wins_over_lowering_and_lowering_over_a_raised_rule(report):
    outcome = report("exceptions: [{rule: '*', severity: warning}, {rule: path-missing, application: dns}]")
    assert names(outcome.json["findings"]) == {"cart-web", "cart-db"}
    mistyped = app("web", project="platform", syncPolicy={"automated": {"selfheal": True}})
    raised = "rules: {field-unknown: error}\n"
    assert report(raised, mistyped).errors == ["field-unknown"]
    assert report(raised + "exceptions: [{rule: '*', project: platform, severity: warning}]", mistyped).errors == []


@pytest.mark.parametrize(
    ("config", "ignored"),
    [
        ("", True),
        ("annotations: {ignorable: ['path-*']}", True),
        ("annotations: {ignorable: [field-unknown]}", False),
        ("annotations: {ignorable: []}", False),
    ],
)
def test_the_operator_chooses_what_the_annotation_may_ignore(report, config, ignored):
    outcome = report(config, app("gone", annotations={"gitops-check/ignore": "path-missing"}))
    if ignored:
        assert (outcome.errors, outcome.json["suppressed"][0]["setting"]) == ([], "annotation gitops-check/ignore")
    else:
        assert "cannot switch off" in outcome.findings("error")[0]["hint"] and outcome.json["suppressed"] == []


@pytest.mark.parametrize(("ignorable", "errors"), [("'*'", ["resource-shared"]), ("resource-shared", [])])
def test_an_ownership_rule_is_handed_to_tenants_only_by_its_name(report, ignorable, errors):
    pair = app("web"), app("canary", "workloads/web", annotations={"gitops-check/ignore": "resource-shared"})
    assert report(f"annotations: {{ignorable: [{ignorable}]}}", *pair).errors == errors
