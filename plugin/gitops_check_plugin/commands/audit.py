"""Checks what is in the cluster now."""

from gitops_check.base.suggest import did_you_mean
from gitops_check.state.instance import Instance
from gitops_check_plugin.cli.arguments import Options
from gitops_check_plugin.cli.errors import CannotRun
from gitops_check_plugin.cli.progress import Progress
from gitops_check_plugin.reports.assembly import assemble
from gitops_check_plugin.reports.output import publish
from gitops_check_plugin.workspace import cluster
from gitops_check_plugin.workspace.workspace import Workspace


def run(options: Options) -> int:
    with Progress() as progress:
        progress.start("reading the cluster")
        known = cluster.required(options)
        chosen = _chosen(known.instance, options)
        workspace = Workspace(options, known.instance, progress)
        result = workspace.checker("auditing").audit(known.instance, chosen)
        report = assemble(workspace, known, [result])
    return publish(report, options)


def _chosen(instance: Instance, options: Options) -> list[str]:
    """As namespace/name."""
    ids = sorted(each.id for each in instance.stored.all()) if instance.stored else []
    ids = [each for each in ids if options.namespace in (None, each.partition("/")[0])]
    where = f"namespace {options.namespace}" if options.namespace else "the cluster"
    if not ids:
        raise CannotRun(f"no Application was found in {where}")
    names = {each: each.partition("/")[2] for each in ids}
    for name in options.operands:
        if name not in names and name not in names.values():
            advice = did_you_mean(name, names if "/" in name else names.values())
            raise CannotRun(f'{where} has no Application "{name}"' + (f"; {advice}" if advice else ""))
    return [each for each in ids if not options.operands or {each, names[each]} & set(options.operands)]
