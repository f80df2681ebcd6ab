"""What the files say of their Argo CD: its namespace, projects, clusters, settings and kinds."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

from gitops_check.argocd.secrets import IN_CLUSTER, SECRET_TYPE
from gitops_check.check import unknowns
from gitops_check.check.config import Config
from gitops_check.check.gleaning import BUILD_OPTIONS, files_of, settings_in, settings_in_tree, uncommented
from gitops_check.check.graph import Graph
from gitops_check.check.inputs import FileEntry, Root
from gitops_check.check.origins import shown
from gitops_check.check.unknowns import BlindSpot, Unknowns
from gitops_check.manifests.manifest import Manifest, ResourceKey
from gitops_check.manifests.shapes import dig, text_at
from gitops_check.render.result import Rendered
from gitops_check.state.instance import Instance, describes_instance


def configured(instance: Instance, config: Config) -> Instance:
    """With what the configuration says exists. A cluster knows better which projects do."""
    if not (config.settings or config.projects or config.clusters or config.scopes or config.argocd_namespace):
        return instance
    return replace(
        instance,
        namespace=instance.namespace or config.argocd_namespace,
        other_settings=config.settings,
        other_projects=() if instance.fleet else config.projects,
        other_clusters=config.clusters,
        other_scopes=config.scopes,
    )


def live_unknowns(instance: Instance) -> Unknowns:
    if instance.secrets_readable:
        return Unknowns()
    return Unknowns(clusters=None if instance.other_clusters else unknowns.NO_SECRETS, secrets=unknowns.NO_SECRETS)


def with_objects(instance: Instance, objects: Mapping[ResourceKey, Manifest]) -> Instance:
    """An object that names no namespace is taken to be in Argo CD's."""
    scopes = {
        (text_at(each.body, "spec", "group"), text_at(each.body, "spec", "names", "kind")): scope == "Namespaced"
        for each in objects.values()
        if (scope := text_at(each.body, "spec", "scope"))
    }
    described = {
        key._replace(namespace=key.namespace or instance.namespace): each
        for key, each in objects.items()
        if describes_instance(each)
    }
    return replace(instance.overlaid(described), other_scopes=scopes | dict(instance.other_scopes))


def infer_namespace(objects: Mapping[ResourceKey, Manifest], applications: Iterable[str]) -> tuple[str, bool]:
    """Argo CD's namespace, and whether more than the Applications' own namespaces supports it."""
    used = Counter(applications)
    settings = [key.namespace for key in objects if key.namespace and (key.name == "argocd-cm" or key.kind == "ArgoCD")]
    projects = {key: each for key, each in objects.items() if key.kind == "AppProject" and key.namespace}
    homes = [
        key.namespace
        for key, each in projects.items()
        if key.namespace in used or dig(each.body, "spec", "sourceNamespaces")
    ]
    in_use = [each for each in settings if each in used or any(key.namespace == each for key in projects)]
    for candidates in (in_use, homes, settings if not used or "argocd" not in used else []):
        if candidates:
            return max(candidates, key=lambda each: (candidates.count(each), used[each], each == "argocd")), True
    for usual in ("argocd", "openshift-gitops"):
        if usual in used:
            return usual, True
        if any(key.namespace == usual for key in projects):
            return usual, True
    names = used or Counter(key.namespace for key in projects)
    return (names.most_common(1)[0][0] if names else "argocd"), False


def _wants_options(rendered: Rendered) -> bool:
    failure = rendered.failure
    return bool(failure and ("build options" in failure.message or BUILD_OPTIONS in (failure.hint or "")))


class Learner:
    """Learns from one pass over a root, so that the next renders and judges with it."""

    def __init__(self, base: Instance, root: Root) -> None:
        self.notes: list[str] = []
        self._base = base
        self._root = root
        # Kept between passes: the source that they were read from may render only because of them.
        self._gleaned: dict[str, str] = {}
        self._texts: dict[tuple[str, int], str] = {}
        self._elsewhere: dict[str, tuple[str, str]] | None = None

    def learn(self, graph: Graph) -> tuple[Instance, Unknowns]:
        base = self._base
        namespace, supported = base.namespace, True
        if not namespace:
            namespace, supported = infer_namespace({**base.objects, **graph.objects}, graph.namespaces)
        instance = with_objects(replace(base, namespace=namespace), graph.objects)
        failed = [(title, each, to) for title, each, to in graph.renders if each.failure]
        spots = tuple(
            self._blind_spot(title, each, to in (namespace, "")) for title, each, to in failed if to is not None
        )
        if base.fleet:
            return instance, replace(live_unknowns(instance), blind_spots=spots)
        wanted = BUILD_OPTIONS not in {**self._gleaned, **instance.settings.data}
        wanted = wanted and any(_wants_options(each) for _, each, _ in failed)
        if wanted and (found := self._unreached(graph).get(BUILD_OPTIONS)):
            file, self._gleaned[BUILD_OPTIONS] = found
            self.notes.append(f"{BUILD_OPTIONS} is taken from {file}; settings in .gitops-check.yaml overrides it")
        gleaned = {key: value for key, value in self._gleaned.items() if value}
        instance = replace(instance, other_settings=gleaned | dict(base.other_settings))
        return instance, self._unknowns(graph, instance, spots, supported)

    def _blind_spot(self, title: str, rendered: Rendered, to_argocd: bool) -> BlindSpot:
        key = (json.dumps(rendered.source.raw), id(rendered.tree))
        if key not in self._texts:
            files = list(files_of(rendered))
            self._texts[key] = uncommented(b"\n".join(files)).decode(errors="replace")
            for data in files:
                self._gleaned |= settings_in(data)
        uncertain = rendered.failure is not None and not rendered.failure.certain
        return BlindSpot(
            title, self._texts[key], to_argocd and uncertain and not rendered.tree and not rendered.source.chart
        )

    def _unknowns(self, graph: Graph, instance: Instance, spots: tuple[BlindSpot, ...], supported: bool) -> Unknowns:
        registered = [each for each in instance.clusters if not each.implicit]
        # A sealed or encrypted Secret registers a cluster whose name cannot be read.
        sealed = any(f"'{SECRET_TYPE}': 'cluster'" in str(each.body) for each in graph.indirect) or any(
            not each.server.startswith("http") for each in registered
        )
        clusters = instance.other_clusters or (not sealed and any(each.server != IN_CLUSTER for each in registered))
        projects = instance.other_projects or any(key.kind == "AppProject" for key in instance.objects)
        settings = instance.settings.data
        opaque = "argocd-cm" not in instance.config_maps and any(each.opaque for each in spots)
        # Only a project with labels is ever selected, as people write selectors.
        hidden = "globalProjects" not in settings and (
            opaque
            or any("globalProjects" in each.text for each in spots)
            or (any(each.labels for each in instance.projects.values()) and "globalProjects" in self._unreached(graph))
        )
        unread = opaque or any("uildOptions" in each.text for each in spots)
        return Unknowns(
            projects=None if projects else unknowns.NO_PROJECTS,
            clusters=None if clusters else unknowns.NO_CLUSTERS,
            namespace=None if supported else unknowns.NO_NAMESPACE,
            global_projects=unknowns.UNSEEN_GLOBAL_PROJECT if hidden else None,
            build_options=unread and BUILD_OPTIONS not in settings,
            blind_spots=spots,
        )

    def _unreached(self, graph: Graph) -> dict[str, tuple[str, str]]:
        """The file and the value of each setting in the rest of the working tree."""
        tree = self._root.tree
        if tree and self._elsewhere is None:
            renders = (each for _, each, _ in graph.renders if each.tree is tree and not each.failure)
            entries = {each.name for each in self._root.entries if isinstance(each, FileEntry)}
            reached = {path for each in renders for path in each.reads}
            self._elsewhere = {
                key: (file, value)
                for path, settings in settings_in_tree(tree).items()
                if path not in reached and (file := shown(tree, path)) not in entries
                for key, value in settings.items()
            }
        return self._elsewhere or {}
