"""Applies the user's choices to findings: rule levels, exceptions and the ignore annotation."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from gitops_check.argocd.application import Application
from gitops_check.argocd.globs import glob_match
from gitops_check.base.findings import Finding
from gitops_check.base.suggest import did_you_mean
from gitops_check.check.config import Config
from gitops_check.rules import spec
from gitops_check.rules.catalogue import RULES

IGNORE = "gitops-check/ignore"


def words(application: Application, annotation: str) -> list[str]:
    return application.annotation(annotation).replace(",", " ").split()


def apply_policy(findings: Iterable[Finding], application: Application | None, config: Config) -> Iterator[Finding]:
    for finding in findings:
        rule, level = RULES[finding.rule], config.rules.get(finding.rule)
        parties = [each for each in (application and application.id, finding.other) if each] or [""]
        names = [*parties, *(each.partition("/")[2] for each in parties)]
        excepted = (glob_match(glob, each) for name, glob in config.exceptions if name == rule.name for each in names)
        if level == "ignore" or any(excepted):
            continue
        if application and rule.name in words(application, IGNORE):
            if not rule.ownership or config.allow_ignoring_ownership:
                continue
            finding = replace(finding, hint=f"{finding.hint} ({IGNORE} cannot switch off an ownership rule)")
        # A level moves the rule's own severity, not the warning that an error rule gives for a milder case.
        if finding.severity == rule.severity and level:
            finding = replace(finding, severity="error" if level == "error" else "warning")
        yield finding


def check_ignore_annotation(application: Application) -> Iterator[Finding]:
    for name in words(application, IGNORE):
        if name not in RULES:
            hint = did_you_mean(name, RULES) or "the explain command lists the rules"
            path = ("metadata", "annotations", IGNORE)
            yield spec.FIELD_UNKNOWN.finding(f'{IGNORE} names no rule "{name}"', hint, path=path, subject=name)


def merge_unverified(findings: Iterable[Finding]) -> list[Finding]:
    """Unverified findings with one cause become one, which counts and lists their Applications."""
    groups: dict[object, list[Finding]] = {}
    for index, finding in enumerate(findings):
        by_cause = finding.severity == "unverified" and finding.cause
        groups.setdefault((finding.rule, finding.cause) if by_cause else index, []).append(finding)
    return [_merged(group) if len(group) > 1 else group[0] for group in groups.values()]


def _merged(group: list[Finding]) -> Finding:
    first = group[0]
    affected = {(each.root, name): name for each in group for name in each.applications or [each.application] if name}
    if len(affected) == 1:
        return first
    sets = all(each.message.startswith("ApplicationSet ") for each in group)
    counted = f"{len(affected)} Application{'Set' * sets}s" if affected else f"{len(group)} places"
    example = f"{first.application}: {first.message}" if first.application else first.message
    return replace(
        first,
        message=f"{counted} unverified: {first.cause}"
        + ("" if first.message == first.cause else f". First, {example}"),
        application=None,
        applications=tuple(dict.fromkeys(affected.values())),
        root=first.root if all(each.root == first.root for each in group) else None,
        subject=first.cause or "",
        more_subjects=(),
    )
