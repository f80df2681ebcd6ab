"""The configuration file, which the plugin and the webhook share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gitops_check.argocd.secrets import SECRET_TYPE, Cluster
from gitops_check.argocd.settings import setting_text, unknown_setting
from gitops_check.base.failure import FieldPath, dotted
from gitops_check.base.schema import mismatches
from gitops_check.base.suggest import did_you_mean
from gitops_check.manifests.compose import YamlError
from gitops_check.manifests.documents import decode, load
from gitops_check.manifests.positions import locate
from gitops_check.manifests.shapes import Json, dig, list_at, map_at, text_at, texts_at
from gitops_check.rules.catalogue import RULES

FILE_NAME = ".gitops-check.yaml"

_NUMBER = (int, float)
_SCHEMA = {
    "version": int,
    "rules": {str: str},
    "exceptions": [{"rule!": str, "application": str, "reason": str}],
    "roots": [
        {
            "name!": str,
            "paths!": [str],
            "values": [str],
            "set": [str],
            "application": {
                "name!": str,
                "namespace": str,
                "project": str,
                "destination": {"name": str, "server": str, "namespace": str},
            },
        }
    ],
    "repos": {str: str},
    "projects": [str],
    "clusters": [
        {
            "name!": str,
            "server": str,
            "labels": {str: str},
            "annotations": {str: str},
            "kubeVersion": str,
            "apiVersions": [str],
        }
    ],
    "argocdNamespace": str,
    "settings": dict,
    "scopes": {str: str},
    "pluginPaths": [str],
    "ownership": {"allowIgnore": bool, "adoptAcrossProjects": bool},
    "webhook": {
        "mode": str,
        "unverified": str,
        "deadlineSeconds": _NUMBER,
        "auditSeconds": _NUMBER,
        "claimSeconds": _NUMBER,
        "cacheMegabytes": int,
        "controller": str,
        "readSecrets": bool,
        "readMarkers": bool,
    },
}


class ConfigError(Exception):
    pass


@dataclass(frozen=True)
class RootConfig:
    """Paths are relative to the repository's root."""

    name: str
    paths: tuple[str, ...]
    values: tuple[str, ...] = ()
    set: tuple[str, ...] = ()
    # name, and perhaps namespace, project and destination, of a root Application that is not in Git.
    application: Json | None = None


@dataclass(frozen=True)
class WebhookConfig:
    mode: str = "enforce"
    unverified: str = "admit"
    deadline_seconds: float = 8.0
    # 0 turns the audit off.
    audit_seconds: float = 600.0
    # Longer than the API server may take to store what was admitted.
    claim_seconds: float = 30.0
    cache_megabytes: int = 1000
    # The user name; by default the argocd-application-controller ServiceAccount in Argo CD's namespace.
    controller: str = ""
    read_secrets: bool = True
    read_markers: bool = True


@dataclass(frozen=True)
class Config:
    rules: Mapping[str, str] = field(default_factory=dict)
    # A rule and a glob of Applications.
    exceptions: tuple[tuple[str, str], ...] = ()
    roots: tuple[RootConfig, ...] = ()
    # A URL and its folder, relative to the repository's root.
    repos: Mapping[str, str] = field(default_factory=dict)
    projects: tuple[str, ...] = ()
    clusters: tuple[Cluster, ...] = ()
    argocd_namespace: str = ""
    settings: Mapping[str, str] = field(default_factory=dict)
    scopes: Mapping[tuple[str, str], bool] = field(default_factory=dict)
    plugin_paths: tuple[str, ...] = ()
    allow_ignoring_ownership: bool = False
    adopt_across_projects: bool = False
    webhook: WebhookConfig = field(default_factory=WebhookConfig)


def load_config(path: Path | None) -> Config:
    if path is None:
        return Config()
    try:
        text = decode(path.read_bytes())
        data = load(text)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    except YamlError as error:
        raise ConfigError(f"{path}:{error.line or 1}: {error.cause}") from None
    data = {} if data is None else data
    if fault := _first_fault(data):
        spot = locate(text, fault[0])
        raise ConfigError(f"{path}:{spot.line if spot else 1}: {dotted(fault[0]) or 'the file'} {fault[1]}")
    return _config(data)


def _first_fault(data: Any) -> tuple[FieldPath, str] | None:
    if dig(data, "version") not in (None, 1):
        return ("version",), "must be 1; a later format needs a later gitops-check"
    for path, problem, detail in sorted(mismatches(data, _SCHEMA), key=lambda each: each.problem != "unknown"):
        if problem == "unknown":
            return path, "is not a setting" + (f'; did you mean "{detail}"?' if detail else "")
        return path, f"must be {detail}" if detail else "is required"
    names: list[tuple[FieldPath, str]] = [(("rules", name), name) for name in map_at(data, "rules")]
    names += [(("exceptions", index, "rule"), each["rule"]) for index, each in enumerate(list_at(data, "exceptions"))]
    for path, name in names:
        if name not in RULES:
            return path, f"names no rule; {did_you_mean(name, RULES) or 'the explain command lists them'}"
    for name in map_at(data, "settings"):
        if advice := unknown_setting(name):
            return ("settings", name), advice
    choices: dict[FieldPath, tuple[str, ...]] = {
        ("webhook", "mode"): ("enforce", "warn"),
        ("webhook", "unverified"): ("admit", "deny"),
        **{("rules", name): ("error", "warning", "ignore") for name in map_at(data, "rules")},
        **{("scopes", kind): ("Cluster", "Namespaced") for kind in map_at(data, "scopes")},
    }
    for path, allowed in choices.items():
        if (value := dig(data, *path)) is not None and value.lower() not in map(str.lower, allowed):
            return path, f"must be one of {', '.join(allowed)}; {did_you_mean(value, allowed) or f'not {value}'}"
    for name, value in map_at(data, "webhook").items():
        if type(value) in _NUMBER and (value < 0 or (value == 0 and name != "auditSeconds")):
            return ("webhook", name), "must be more than 0"
    return None


def _config(data: Json) -> Config:
    webhook = {
        "".join(f"_{char.lower()}" if char.isupper() else char for char in name): value
        for name, value in map_at(data, "webhook").items()
        if value is not None
    }
    webhook |= {name: webhook[name].lower() for name in ("mode", "unverified") if name in webhook}
    return Config(
        rules={name: level.lower() for name, level in map_at(data, "rules").items() if level},
        exceptions=tuple((each["rule"], text_at(each, "application") or "*") for each in list_at(data, "exceptions")),
        roots=tuple(
            RootConfig(
                each["name"],
                tuple(each["paths"]),
                tuple(texts_at(each, "values")),
                tuple(texts_at(each, "set")),
                each.get("application"),
            )
            for each in list_at(data, "roots")
        ),
        repos={url: folder for url, folder in map_at(data, "repos").items() if folder},
        projects=tuple(texts_at(data, "projects")),
        clusters=tuple(
            Cluster(
                each["name"],
                text_at(each, "server").rstrip("/"),
                {SECRET_TYPE: "cluster", **map_at(each, "labels")},
                map_at(each, "annotations"),
                kube_version=text_at(each, "kubeVersion"),
                api_versions=tuple(texts_at(each, "apiVersions")),
            )
            for each in list_at(data, "clusters")
        ),
        argocd_namespace=text_at(data, "argocdNamespace"),
        settings={name: setting_text(value) for name, value in map_at(data, "settings").items()},
        scopes={
            kind.rpartition("/")[::2]: scope.lower() == "namespaced"
            for kind, scope in map_at(data, "scopes").items()
            if scope
        },
        plugin_paths=tuple(texts_at(data, "pluginPaths")),
        allow_ignoring_ownership=dig(data, "ownership", "allowIgnore") is True,
        adopt_across_projects=dig(data, "ownership", "adoptAcrossProjects") is True,
        webhook=WebhookConfig(**webhook),
    )
