"""Tells which Argo CD an Application belongs to, where one cluster runs several."""

from collections.abc import Mapping
from dataclasses import replace

from gitops_check.argocd.application import Application
from gitops_check.base.properties import cached_property
from gitops_check.facts.context import Context
from gitops_check.facts.unknowns import NO_CLUSTERS, PROJECTS_OF_OTHER_INSTANCE, Unknowns
from gitops_check.state.instance import Instance


class Instances:
    """The Argo CD that a root is about, and the others that its files describe."""

    def __init__(self, main: Context, *, chosen: bool) -> None:
        """`chosen` says that the user or a cluster named the main one, and so asked about no other."""
        self.main = main
        self._chosen = chosen

    @cached_property
    def others(self) -> Mapping[str, Context]:
        """By namespace."""
        instance = self.main.instance
        # An Argo CD that is installed elsewhere still shows in where its projects are put.
        with_projects = {key.namespace for key in instance.objects if key.kind == "AppProject"}
        named_so = {namespace for namespace in with_projects if "argo" in namespace or "gitops" in namespace}
        namespaces = (instance.other_instances | named_so) - {instance.namespace}
        return {namespace: self._context_in(namespace) for namespace in sorted(namespaces)}

    def context_of(self, application: Application) -> Context:
        main, namespace = self.main, application.namespace
        if namespace == main.instance.namespace or not self.others:
            return main
        if main.belongs_to_other_instance(application):
            return main if self._chosen else self.others[namespace]
        for other in () if _admits(main, application) else self.others.values():
            if _admits(other, application) or (other.watches(namespace) and not main.watches(namespace)):
                return other
        return main

    def _context_in(self, namespace: str) -> Context:
        main = self.main
        instance = Instance(namespace, main.instance.objects, main.instance.assumed, main.instance.discovery)
        unknowns = Unknowns(
            projects=PROJECTS_OF_OTHER_INSTANCE,
            clusters=NO_CLUSTERS,
            global_projects=main.unknowns.global_projects,
            build_options=not instance.settings.data,
        )
        return replace(main, instance=instance, unknowns=unknowns)


def _admits(context: Context, application: Application) -> bool:
    """Whether its project exists in that Argo CD, and lists the Application's namespace."""
    project = context.project_of(application)
    return project is not None and project.permits_namespace(application.namespace)
