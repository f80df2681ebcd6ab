"""What the Application's project does not permit."""

from collections.abc import Container, Iterable, Iterator

from gitops_check.argocd.application import Application
from gitops_check.argocd.project import Project
from gitops_check.argocd.resources import Resource
from gitops_check.argocd.secrets import Cluster
from gitops_check.argocd.urls import redact
from gitops_check.base.findings import Finding
from gitops_check.base.suggest import did_you_mean
from gitops_check.manifests.manifest import ResourceKey
from gitops_check.manifests.shapes import list_at, text_at
from gitops_check.rules.rule import Doubt, Rule, listing

PROJECT_MISSING = Rule(
    "project-missing",
    "error",
    "No such AppProject is in Argo CD's namespace.",
    "Argo CD does not sync the Application, and cannot delete it while it has a finalizer.",
    "Mend spec.project or create the project. List one that is defined elsewhere under projects in the configuration.",
)
DENIES_SOURCE = Rule(
    "project-denies-source",
    "error",
    "The project does not permit the repository.",
    "The URL must match sourceRepos, where * does not cross a slash and an SSH URL never equals an HTTPS one.",
    "Mend repoURL, or add it to the project's sourceRepos.",
)
DENIES_DESTINATION = Rule(
    "project-denies-destination",
    "error",
    "The project does not permit the destination.",
    "One entry of the project's destinations must match both the cluster and the namespace, and none may veto them.",
    "Mend spec.destination, or add it to the project's destinations.",
)
DENIES_NAMESPACE = Rule(
    "project-denies-namespace",
    "error",
    "The project does not permit Applications in this namespace.",
    "An Application outside Argo CD's namespace needs its namespace in the project's sourceNamespaces, and in the "
    "instance's application.namespaces.",
    "Move the Application to Argo CD's namespace, or add its namespace to both lists.",
)
DENIES_RESOURCE = Rule(
    "project-denies-resource",
    "error",
    "The project does not permit a rendered object's kind or namespace.",
    "The whole sync fails. A cluster-scoped kind is forbidden unless clusterResourceWhitelist lists it.",
    "Leave the object out, or permit its kind or namespace in the project.",
)

_OWN_NAMESPACE = ("metadata", "namespace")
_OTHER_HALF = Doubt(
    "a cluster is known by name where its project lists servers, or the reverse",
    "list the cluster with its name and server under clusters in .gitops-check.yaml",
)


def missing(application: Application, namespace: str, known: Iterable[str], doubt: Doubt | None) -> Finding:
    name = application.project
    hint = did_you_mean(name, known) or f"create the AppProject in namespace {namespace}, or use one that exists"
    message = f'project "{name}" ' + ("was not found" if doubt else f"does not exist in namespace {namespace}")
    return PROJECT_MISSING.finding(message, hint, path=("spec", "project"), subject=name, doubt=doubt)


def check_sources(application: Application, project: Project, doubt: Doubt | None) -> Iterator[Finding]:
    for source in {source.url: source for source in application.sources}.values():
        if not project.permits_source(source.url):
            url, patterns = redact(source.url), [redact(each) for each in project.source_repos]
            yield DENIES_SOURCE.finding(
                f'project "{project.name}" does not permit the repository {url}',
                f"its sourceRepos are {listing(patterns, 5) or 'empty'}; mend repoURL, or add it there",
                path=source.place("repoURL"),
                subject=url,
                doubt=doubt,
            )


def check_destination(
    application: Application, project: Project, cluster: Cluster, doubt: Doubt | None
) -> Iterator[Finding]:
    namespace = application.destination_namespace
    if not (permitted := project.permits_destination(cluster, namespace)):
        entries = [
            f"{text_at(each, 'namespace') or 'no namespace'} on "
            + (text_at(each, "server") or text_at(each, "name") or "no cluster")
            for each in list_at(project.spec, "destinations")
        ]
        scoped = ", on its own clusters only" if project.spec.get("permitOnlyProjectScopedClusters") else ""
        where = f'namespace "{namespace}"' if namespace else "a destination with no namespace"
        yield DENIES_DESTINATION.finding(
            f'project "{project.name}" does not permit {where} on cluster {cluster.name or cluster.server}',
            f"its destinations are {listing(entries, 5) or 'empty'}{scoped}; mend spec.destination, or add it there",
            path=("spec", "destination", "namespace") if namespace else ("spec", "destination"),
            subject=f"{cluster.id} {namespace}",
            doubt=_OTHER_HALF if permitted is None else doubt,
        )


def denied_namespace(application: Application, home: str, doubt: Doubt | None) -> Finding:
    return DENIES_NAMESPACE.finding(
        f'project "{application.project}" does not permit Applications in namespace {application.namespace}',
        f"move it to namespace {home}, or add {application.namespace} to the project's sourceNamespaces",
        path=_OWN_NAMESPACE,
        subject=application.namespace,
        doubt=doubt,
    )


def unwatched_namespace(application: Application) -> Finding:
    # Only a warning: the list may also be given as a flag of the controller.
    return DENIES_NAMESPACE.finding(
        f"application.namespaces does not list {application.namespace}, so Argo CD ignores Applications there",
        "add the namespace to application.namespaces in argocd-cmd-params-cm",
        path=_OWN_NAMESPACE,
        subject=application.namespace,
        severity="warning",
    )


def other_instance(application: Application) -> Finding:
    doubt = Doubt(
        f"namespace {application.namespace} seems to have an Argo CD of its own",
        f"check it apart, with --argocd-namespace {application.namespace}",
    )
    return DENIES_NAMESPACE.finding("it was not checked", path=_OWN_NAMESPACE, subject="other", doubt=doubt)


def check_resources(
    resources: Iterable[Resource], project: Project, cluster: Cluster, doubt: Doubt | None
) -> Iterator[tuple[Finding, Resource]]:
    """One finding for each forbidden kind or namespace, with the first object that has it."""
    groups: dict[tuple[str, str, Doubt | None], list[Resource]] = {}
    permitted: dict[str, bool | None] = {}
    for resource in resources:
        key, namespaced = resource.key, resource.namespaced is not False
        if resource.fate not in ("applied", "hook"):
            continue
        kind = f"{{group: '{key.group}', kind: {key.kind}}}"
        if not project.permits_kind(key, namespaced=namespaced):
            scope = "namespace" if namespaced else "cluster"
            problem = f"the {'' if namespaced else 'cluster-scoped '}kind {key.kind}"
            hint = f"add {kind} to the project's {scope}ResourceWhitelist"
            if project.blacklists(key, namespaced=namespaced):
                hint = f"leave it out, or take the kind off the project's {scope}ResourceBlacklist"
        elif key.namespace:
            if key.namespace not in permitted:
                permitted[key.namespace] = project.permits_destination(cluster, key.namespace)
            if permitted[key.namespace] is not False:
                continue
            problem, hint = (
                f'namespace "{key.namespace}"',
                "mend its namespace, or add that to the project's destinations",
            )
        else:
            continue
        guess = resource.namespaced is None and project.permits_kind(key, namespaced=False)
        groups.setdefault((problem, hint, unknown_scope(resource) if guess else doubt), []).append(resource)
    for (problem, hint, reason), members in groups.items():
        titles = listing([each.key.title for each in members])
        first, *others = (str(each.key) for each in members)
        message = f'{titles}: project "{project.name}" does not permit {problem}'
        finding = DENIES_RESOURCE.finding(message, hint, subject=first, more_subjects=tuple(others), doubt=reason)
        yield finding, members[0]


def check_created_namespace(
    application: Application, project: Project, rendered: Container[ResourceKey]
) -> Iterator[Finding]:
    """Only a warning, since Argo CD leaves a namespace alone that exists already."""
    key = ResourceKey("", "Namespace", "", application.destination_namespace)
    path = ("spec", "syncPolicy", "syncOptions")
    wanted = key.name and "CreateNamespace=true" in list_at(application.body, *path) and key not in rendered
    if wanted and not project.permits_kind(key, namespaced=False):
        yield DENIES_RESOURCE.finding(
            f'project "{project.name}" does not permit the kind Namespace, so CreateNamespace=true fails the sync '
            f'unless "{key.name}" exists already',
            "drop the option, or add {group: '', kind: Namespace} to the project's clusterResourceWhitelist",
            path=path,
            subject=f"create {key}",
            severity="warning",
        )


def unknown_scope(resource: Resource) -> Doubt:
    kind = f"{resource.key.group}/{resource.key.kind}"
    remedy = f"write scopes: {{{kind}: Cluster}} or Namespaced in .gitops-check.yaml"
    return Doubt(f"{resource.key.kind} may be cluster-scoped", remedy)
