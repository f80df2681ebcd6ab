"""Finds the checks for an object's kind."""

from gitops_check.kubernetes import formats
from gitops_check.kubernetes.kinds.checks import fields
from gitops_check.kubernetes.kinds.common import metadata
from gitops_check.kubernetes.kinds.field import Field, Report
from gitops_check.kubernetes.problems import Problem
from gitops_check.kubernetes.schemas.node import Schema
from gitops_check.manifests.shapes import Json

_ANY_KIND = fields(metadata=metadata(None))
_CUSTOM_RESOURCE = fields(metadata=metadata(formats.DNS_SUBDOMAIN))


def check_kind(body: Json, schema: Schema | None) -> list[Problem]:
    """For an object whose values all have the right type, and which has no unknown field."""
    report = Report([], schema.minor if schema else None)
    check = _CUSTOM_RESOURCE if schema and schema.custom else _ANY_KIND
    check(Field(body, report))
    return report.problems
