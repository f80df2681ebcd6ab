"""The whole report, for programs."""

import json
from typing import Any, TextIO

from gitops_check.base.findings import Finding
from gitops_check_plugin.cli.terminal import RUNNER_COMMAND
from gitops_check_plugin.reports.report import Report

_FINDING_KEYS = ("rule", "severity", "root", "application", "field", "file", "line", "column", "message", "hint")


def write(report: Report, out: TextIO) -> None:
    body: dict[str, Any] = {
        "version": 1,
        "cluster": report.cluster,
        "roots": [vars(root) for root in report.roots],
        "unreached": report.unreached,
        "revisions": [revision._asdict() for revision in report.revisions],
        "notes": report.notes,
        "applications": [vars(application) for application in report.applications],
        "findings": [_finding(finding) for finding in report.findings],
    }
    if changes := report.changes:
        body["changes"] = {**vars(changes), "moved": [vars(move) for move in changes.moved]}
    dump(body, out)


def dump(body: Any, out: TextIO) -> None:
    """Written with JSON's own escapes, so that no name can steer a terminal or a CI runner, or fail to encode."""
    out.write(RUNNER_COMMAND.sub(r"\1\\u005b", json.dumps(body, indent=2)) + "\n")


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        **{key: getattr(finding, key) for key in _FINDING_KEYS},
        "applications": list(finding.applications or filter(None, [finding.application])),
        "fixable": finding.edit is not None,
    }
