"""An Application whose project does not exist."""

from collections.abc import Iterator

from gitops_check.argocd.application import Application
from gitops_check.base.suggest import did_you_mean
from gitops_check.facts.context import Context
from gitops_check.facts.doubt import Doubt
from gitops_check.rules.fault import Fault
from gitops_check.rules.rule import Rule
from gitops_check.rules.stages import PERMISSIONS

PROJECT_MISSING = Rule(
    "project-missing",
    "error",
    "No such AppProject is in Argo CD's namespace.",
    "Argo CD does not sync the Application, and cannot delete it while it has a finalizer.",
    "Fix spec.project or create the project. List one that is defined elsewhere under projects in the configuration.",
)

_APPLIED_APART = Doubt(
    "projects-applied-apart",
    "projects seem to be applied apart from this root",
    "list the project under projects: in .gitops-check.yaml, add its file to the root's paths, or use --snapshot",
)


@PERMISSIONS.check
def check_project_exists(application: Application, context: Context) -> Iterator[Fault]:
    name, instance = application.project, context.instance
    project = context.project_of(application)
    if not project:
        doubt = context.unknowns.project(name)
        yield PROJECT_MISSING.fault(
            f'project "{name}" ' + ("was not found" if doubt else f"does not exist in namespace {instance.namespace}"),
            did_you_mean(name, instance.projects.names)
            or f"create the AppProject in namespace {instance.namespace}, or use one that exists",
            path=("spec", "project"),
            subject=name,
            doubt=doubt,
        )
    elif project.assumed and name in context.unconfirmed_projects:
        yield PROJECT_MISSING.fault(f'this root does not declare project "{name}"', subject=name, doubt=_APPLIED_APART)
