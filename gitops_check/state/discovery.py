"""The version and the kinds of the cluster that Argo CD runs in."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from gitops_check.base.properties import cached_property
from gitops_check.manifests.shapes import list_at, text_at
from gitops_check.state.api import Api, ApiError

_AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json"


@dataclass(frozen=True)
class Discovery:
    """What the API server says of itself. It is empty where there is none to ask."""

    kube_version: str = ""
    # group/version and group/version/Kind, as Argo CD gives them to Helm.
    api_versions: tuple[str, ...] = ()
    # True for a namespaced (group, kind).
    scopes: Mapping[tuple[str, str], bool] = field(default_factory=dict)
    # The apiVersion and plural name of a (group, kind).
    endpoints: Mapping[tuple[str, str], tuple[str, str]] = field(default_factory=dict)

    @cached_property
    def served(self) -> frozenset[str]:
        return frozenset(self.api_versions)


def discover(api: Api) -> Discovery:
    versions: set[str] = set()
    scopes: dict[tuple[str, str], bool] = {}
    endpoints: dict[tuple[str, str], tuple[str, str]] = {}
    for api_version, kind, plural, namespaced in _kinds(api):
        versions |= {api_version, f"{api_version}/{kind}"}
        group = api_version.rpartition("/")[0]
        scopes[group, kind] = namespaced
        endpoints.setdefault((group, kind), (api_version, plural))
    return Discovery(text_at(api.request("GET", "/version"), "gitVersion"), tuple(sorted(versions)), scopes, endpoints)


def _kinds(api: Api) -> Iterator[tuple[str, str, str, bool]]:
    for root in ("/api", "/apis"):
        answer = api.request("GET", root, accept=_AGGREGATED)
        for group in list_at(answer, "items"):
            for version in list_at(group, "versions"):
                api_version = f"{text_at(group, 'metadata', 'name')}/{version['version']}".lstrip("/")
                for resource in list_at(version, "resources"):
                    if kind := text_at(resource, "responseKind", "kind"):
                        yield api_version, kind, resource["resource"], resource.get("scope") == "Namespaced"
        # Before Kubernetes 1.30 each group version must be asked.
        older = [version["groupVersion"] for group in list_at(answer, "groups") for version in group["versions"]]
        for api_version in older + list_at(answer, "versions"):
            try:
                resources = list_at(api.request("GET", f"{root}/{api_version}"), "resources")
            except ApiError:
                continue  # an aggregated API that is down
            for resource in resources:
                if "/" not in resource["name"]:
                    yield api_version, resource["kind"], resource["name"], resource["namespaced"]
