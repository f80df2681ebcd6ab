"""What the files say of their Argo CD: its namespace, projects, clusters, settings and kinds."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from gitops_check.argocd.secrets import IN_CLUSTER, SECRET_TYPE
from gitops_check.argocd.settings import KEYS, OPERATOR_FIELDS, matters, setting_text
from gitops_check.check import unknowns
from gitops_check.check.config import Config
from gitops_check.check.graph import Graph
from gitops_check.check.inputs import FileEntry, Root
from gitops_check.check.origins import parsed, read
from gitops_check.check.unknowns import BlindSpot, Unknowns
from gitops_check.manifests.manifest import Manifest, ResourceKey
from gitops_check.manifests.shapes import dig, text_at
from gitops_check.render.result import Rendered
from gitops_check.state.instance import Instance, describes_instance

_BUILD_OPTIONS = "kustomize.buildOptions"
_TEXT_FILES = (".yaml", ".yml", ".json", ".tf", ".tftpl", ".tpl", ".gotmpl", ".j2", ".jsonnet", ".libsonnet", ".sh")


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


class Learner:
    """Learns from one pass over a root, so that the next renders and judges with it."""

    def __init__(self, base: Instance, root: Root) -> None:
        self._base = base
        self._root = root
        # Kept between passes: the source that they were read from may render only because of them.
        self._gleaned: dict[str, str] = {}
        self._mentions: list[bytes] | None = None

    def learn(self, graph: Graph) -> tuple[Instance, Unknowns]:
        base = self._base
        namespace, supported = base.namespace, True
        if not namespace:
            namespace, supported = infer_namespace({**base.objects, **graph.objects}, graph.namespaces)
        instance = with_objects(replace(base, namespace=namespace), graph.objects)
        failed = [(title, each, to) for title, each, to in graph.renders if each.failure]
        spots = tuple(_blind_spot(title, each, to in (namespace, "")) for title, each, to in failed if to is not None)
        if base.fleet:
            return instance, replace(live_unknowns(instance), blind_spots=spots)
        for _, rendered, to in failed:
            for data in _files_of(rendered) if to is not None else ():
                self._gleaned |= settings_in(data)
        unread = False
        if _BUILD_OPTIONS not in {**self._gleaned, **instance.settings.data} and any(
            each[1].tool == "kustomize" for each in failed
        ):
            for data in self._unreached(graph, b"uildOptions"):
                self._gleaned |= {key: value for key, value in settings_in(data).items() if key == _BUILD_OPTIONS}
                unread = True
        instance = replace(instance, other_settings=self._gleaned | dict(base.other_settings))
        return instance, self._unknowns(graph, instance, spots, supported, unread)

    def _unknowns(
        self, graph: Graph, instance: Instance, spots: tuple[BlindSpot, ...], supported: bool, unread: bool
    ) -> Unknowns:
        secrets = [each for each in instance.objects.values() if each.labels.get(SECRET_TYPE) == "cluster"]
        sealed = any(f"'{SECRET_TYPE}': 'cluster'" in str(each.body) for each in graph.indirect) or any(
            not each.server.startswith("http") for each in instance.clusters if each not in instance.other_clusters
        )
        remote = instance.other_clusters or (secrets and any(each.server != IN_CLUSTER for each in instance.clusters))
        projects = instance.other_projects or any(key.kind == "AppProject" for key in instance.objects)
        settings = instance.settings.data
        opaque = "argocd-cm" not in instance.config_maps and any(each.opaque for each in spots)
        hidden = opaque or any("globalProjects" in each.text for each in spots)
        # Only a project with labels can be selected, as far as anyone writes selectors.
        if not hidden and "globalProjects" not in settings and any(each.labels for each in instance.projects.values()):
            hidden = bool(self._unreached(graph, b"globalProjects"))
        unread = unread or opaque or any("uildOptions" in each.text for each in spots)
        return Unknowns(
            projects=None if projects else unknowns.NO_PROJECTS,
            clusters=None if remote and (instance.other_clusters or not sealed) else unknowns.NO_CLUSTERS,
            namespace=None if supported else unknowns.NO_NAMESPACE,
            global_projects=unknowns.UNSEEN_GLOBAL_PROJECT if hidden and "globalProjects" not in settings else None,
            build_options=unread and _BUILD_OPTIONS not in settings,
            blind_spots=spots,
        )

    def _unreached(self, graph: Graph, word: bytes) -> list[bytes]:
        """Argo CD is often installed from a folder of the repository that no Application leads to."""
        tree = self._root.tree
        if tree and self._mentions is None:
            reached = {
                path for _, each, _ in graph.renders if each.tree is tree and not each.failure for path in each.reads
            }
            entries = {each.data for each in self._root.entries if isinstance(each, FileEntry)}
            files = (read(tree, path) for path in tree.entries if path.endswith(_TEXT_FILES) and path not in reached)
            words = (_BUILD_OPTIONS.encode(), b"\\.buildOptions", b"kustomizeBuildOptions", b"globalProjects")
            self._mentions = [
                data
                for data in files
                if any(each in data for each in words) and data not in entries and b"openAPIV3Schema" not in data
            ]
        return [data for data in self._mentions or () if word in _uncommented(data)]


def _uncommented(data: bytes) -> bytes:
    return b"\n".join(line for line in data.split(b"\n") if not line.lstrip().startswith(b"#"))


def _files_of(rendered: Rendered) -> Iterator[bytes]:
    helm = rendered.source.raw.get("helm")
    yield json.dumps(rendered.source.raw).encode()
    yield text_at(helm, "values").encode(errors="replace")
    yield from (read(each.tree, each.path) for each in rendered.value_files)
    if tree := rendered.tree:
        paths = rendered.reads or (tree.files_under(rendered.source.path.strip("./")) if rendered.tool else ())
        yield from (data for path in paths if len(data := read(tree, path)) < 500_000)


def _blind_spot(title: str, rendered: Rendered, to_argocd: bool) -> BlindSpot:
    text = b"\n".join(map(_uncommented, _files_of(rendered))).decode(errors="replace")
    uncertain = rendered.failure is not None and not rendered.failure.certain
    return BlindSpot(title, text, opaque=to_argocd and uncertain and not rendered.tree and not rendered.source.chart)


def settings_in(data: bytes) -> dict[str, str]:
    """The settings in a file of any shape: a chart's values, a patch, a generator's literals, an operator's object."""
    if not any(key.encode() in data for key in (*KEYS, "kustomizeBuildOptions")):
        return {}
    found: dict[str, str] = {}
    pending: list[Any] = [each.value for each in parsed(data).values()]
    for node in pending:
        if isinstance(node, dict):
            for key, value in node.items():
                name = OPERATOR_FIELDS[key] if key == "kustomizeBuildOptions" else key
                if matters(name) and value not in (None, "") and "{{" not in setting_text(value):
                    found[name] = setting_text(value)
            pending += node.values()
        elif isinstance(node, list):
            pending += node
        elif isinstance(node, str) and node.startswith(f"{_BUILD_OPTIONS}="):
            found[_BUILD_OPTIONS] = node.partition("=")[2].strip("\"'")
        elif isinstance(node, str) and "\n" in node and f"{_BUILD_OPTIONS}:" in node and len(node) < len(data) - 10:
            found |= settings_in(node.encode(errors="replace"))
    return found
