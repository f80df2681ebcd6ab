"""The rendered objects as Argo CD would apply them, with secrets masked."""

from typing import TextIO

from gitops_check_plugin.cli.terminal import printable
from gitops_check_plugin.reports.diffs.masking import concealed, masked
from gitops_check_plugin.reports.diffs.yaml_lines import yaml_lines
from gitops_check_plugin.reports.report import Report


def write(report: Report, out: TextIO) -> None:
    for entry in report.applications:
        name = printable(entry.id + (f" in {entry.root}" if len(report.roots) > 1 else ""))
        name += " (a stand-in, which may not exist)" if entry.stand_in else ""
        if not entry.complete:
            out.write(f"# Application {name} could not be fully rendered, so objects are missing here.\n")
        for body in entry.objects():
            out.write(f"---\n# Application: {name}\n")
            out.writelines(f"{line.text}\n" for line in yaml_lines(masked(concealed(body))))
    out.write(f"# {report.summary}\n")
