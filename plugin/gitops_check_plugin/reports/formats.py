"""The table of report formats."""

import importlib
from typing import TYPE_CHECKING, NamedTuple, TextIO

if TYPE_CHECKING:
    from gitops_check_plugin.reports.report import Report


class Format(NamedTuple):
    """One value of -o."""

    # Where its `write(report, out)` is. It is named, not imported, so that a run loads only the formats it writes.
    module: str
    needs_base: bool = False

    def write(self, report: "Report", out: TextIO) -> None:
        importlib.import_module(self.module).write(report, out)


FORMATS = {
    "text": Format("gitops_check_plugin.reports.text"),
    "json": Format("gitops_check_plugin.reports.json"),
    "sarif": Format("gitops_check_plugin.reports.sarif"),
    "junit": Format("gitops_check_plugin.reports.junit"),
    "github": Format("gitops_check_plugin.reports.github"),
    "gitlab": Format("gitops_check_plugin.reports.gitlab"),
    "markdown": Format("gitops_check_plugin.reports.markdown.comment"),
    "html": Format("gitops_check_plugin.reports.html.page"),
    "yaml": Format("gitops_check_plugin.reports.yaml"),
    "diff": Format("gitops_check_plugin.reports.diff", needs_base=True),
}
