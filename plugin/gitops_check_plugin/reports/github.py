"""GitHub Actions' workflow commands, which annotate the lines of a pull request."""

from typing import TextIO

from gitops_check_plugin.cli.terminal import printable
from gitops_check_plugin.reports.report import Report, sentence

_COMMANDS = {"error": "error", "warning": "warning", "unverified": "notice"}


def write(report: Report, out: TextIO) -> None:
    for finding in report.distinct:
        properties: dict[str, object] = {}
        if path := report.repository_path(finding):
            properties = {"file": path, "line": finding.line, "col": finding.column}
        properties["title"] = f"{finding.rule} (unverified)" if finding.severity == "unverified" else finding.rule
        listed = ",".join(f"{key}={_property(str(value))}" for key, value in properties.items() if value)
        out.write(f"::{_COMMANDS[finding.severity]} {listed}::{_data(sentence(finding))}\n")
    out.write(f"{report.summary}\n")


def _data(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
