"""Turns the engine's results into a report."""

from collections.abc import Iterable, Iterator, Sequence

from gitops_check.argocd.urls import redact, repository_id
from gitops_check.base.findings import Finding
from gitops_check.check.checker import merged_findings
from gitops_check.check.result import CheckedApplication, Comparison, Result
from gitops_check_plugin.reports.report import ApplicationEntry, Changes, Move, Report, RevisionEntry, RootEntry, some
from gitops_check_plugin.workspace.cluster import Known
from gitops_check_plugin.workspace.run import Run
from gitops_check_plugin.workspace.workspace import Workspace

# The first Argo CD that ships Helm 4. Every supported one ships Kustomize 5.
_HELM_4_SINCE = (3, 5)
_KUSTOMIZE = "5"
_ORDER = ("error", "warning", "unverified")


def assemble(workspace: Workspace, known: Known, results: Sequence[Result], run: Run | None = None) -> Report:
    checked = [each for result in results for each in result.applications]
    report = Report(
        top=workspace.checkout.root,
        cluster=known.origin,
        fail_on=workspace.options.fail_on,
        revisions=_revisions(workspace, checked),
        applications=[_entry(each) for each in checked],
        findings=_ordered(merged_findings(results)),
        notes=[
            *known.notes,
            *dict.fromkeys(note for each in results for note in each.notes),
            *_version_warnings(workspace),
        ],
    )
    if run:
        report.roots = [
            RootEntry(each.root.name or "", each.paths, each.values, each.root.guessed) for each in run.plan.roots
        ]
        report.unreached = list(run.plan.unreached)
        if run.foreign:
            report.notes.append(
                f"checked from the files alone, since the cluster runs another root: {some(run.foreign)}"
            )
    return report


def changes_of(base: str, comparison: Comparison) -> Changes:
    changes = Changes(base)
    changes.existing = comparison.existing
    changes.added += comparison.added
    changes.removed += comparison.removed
    changes.affected += comparison.affected
    changes.moved += dict.fromkeys(Move(str(move.resource), move.old, move.new) for move in comparison.moves)
    return changes


def _entry(checked: CheckedApplication) -> ApplicationEntry:
    application, resources = checked.application, [str(key) for key in checked.resources]
    return ApplicationEntry(
        checked.root, application.namespace, application.name, checked.verdict, checked.cluster, resources
    )


def _revisions(workspace: Workspace, checked: Iterable[CheckedApplication]) -> list[RevisionEntry]:
    read = {(each.source.url, each.tree) for one in checked for each in one.renders}
    entries = sorted(
        RevisionEntry(
            redact(url), tree.title, tree.revision, workspace.checkout_of(tree.local).branch if tree.local else ""
        )
        for url, tree in read
        if tree
    )
    # One repository may be spelt in several ways.
    return list({(repository_id(each.repository), each.title, each.revision): each for each in entries}.values())


def _ordered(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda each: (_ORDER.index(each.severity), each.file or "", each.line or 0))


def _version_warnings(workspace: Workspace) -> Iterator[str]:
    if not (version := workspace.instance.argocd_version):
        return
    release = tuple(int(part) for part in version.split(".")[:2])
    shipped = {"helm": "4" if release >= _HELM_4_SINCE else "3", "kustomize": _KUSTOMIZE}
    for tool, used in workspace.renderer.tool_versions().items():
        if used and tool in shipped and used.partition(".")[0] != shipped[tool]:
            yield (
                f"warning: this is {tool} {used}, but Argo CD {version} ships {tool} {shipped[tool]} "
                f"and may render differently; put {tool} {shipped[tool]} first on PATH"
            )
