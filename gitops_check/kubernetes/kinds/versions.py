"""Checks whose consequence depends on the destination's version of Kubernetes."""

from dataclasses import replace

from gitops_check.kubernetes.kinds.checks import Check
from gitops_check.kubernetes.kinds.field import Field
from gitops_check.kubernetes.problems import Consequence


def since(minor: int, check: Check, before: Consequence | None = None) -> Check:
    """A check that Kubernetes 1.`minor` added. For an older destination its problems have the consequence `before`."""

    def check_by_version(field: Field) -> None:
        if field.report.minor is None or field.report.minor >= minor:
            check(field)
        elif before:
            with_consequence(before, check)(field)

    return check_by_version


def until(minor: int, check: Check, after: Consequence | None = None) -> Check:
    """A check that may be lifted from 1.`minor`. Unless the destination is older, its consequence is `after`."""

    def check_by_version(field: Field) -> None:
        if field.report.minor is not None and field.report.minor < minor:
            check(field)
        elif after:
            with_consequence(after, check)(field)

    return check_by_version


def with_consequence(consequence: Consequence, check: Check) -> Check:
    def check_apart(field: Field) -> None:
        apart = field.report._replace(problems=[])
        check(Field(field.value, apart, field.parent, field.key))
        field.report.problems.extend(replace(problem, consequence=consequence) for problem in apart.problems)

    return check_apart
