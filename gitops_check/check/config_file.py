"""Reads the configuration file, which the plugin and the webhook share."""

import os
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from typing import Any

from gitops_check.argocd.globs import glob_match
from gitops_check.argocd.plugins.definition import Evidence, Plugin
from gitops_check.argocd.plugins.search import search_file
from gitops_check.argocd.secrets import SECRET_TYPE, Cluster
from gitops_check.argocd.settings import setting_text, unknown_setting
from gitops_check.base.failure import FieldPath, dotted
from gitops_check.base.schema import mismatches
from gitops_check.base.suggest import did_you_mean
from gitops_check.facts.config import Config, RootConfig, RuleException, WebhookConfig
from gitops_check.manifests.compose import YamlError
from gitops_check.manifests.documents import decode, load
from gitops_check.manifests.positions import locate
from gitops_check.manifests.shapes import Json, dig, list_at, map_at, text_at, texts_at
from gitops_check.rules.catalogue import RULES

FILE_NAME = ".gitops-check.yaml"

# A setting, and what is wrong with it.
_Fault = tuple[FieldPath, str]
_NUMBER = (int, float)
# `make config-schema` makes the JSON Schemas for editors and for the chart from SCHEMA and CHOICES.
SCHEMA = {
    "version": int,
    "rules": {str: str},
    "exceptions": [
        {
            "rule!": str,
            "application": str,
            "project": str,
            "labels": {str: str},
            "severity": str,
            "until": str,
            "reason": str,
        }
    ],
    "annotations": {"ignorable": [str]},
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
    "schemas": [str],
    "filledIn": {str: [str]},
    "dataKinds": [str],
    "plugins": [str],
    "pluginPaths": [str],
    "ownership": {"allowIgnore": bool, "adoptAcrossProjects": bool},
    "webhook": {
        "mode": str,
        "children": str,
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
# The settings that take one of a few words, in any letter case. * stands for every key or index.
CHOICES = {
    ("webhook", "mode"): ("enforce", "warn"),
    ("webhook", "children"): ("enforce", "warn"),
    ("webhook", "unverified"): ("admit", "deny"),
    ("rules", "*"): ("error", "warning", "ignore"),
    ("exceptions", "*", "severity"): ("warning", "ignore"),
    ("scopes", "*"): ("Cluster", "Namespaced"),
}


class ConfigError(Exception):
    """The file cannot be used. The message names the line and the setting."""


def load_config(path: Path | None) -> Config:
    if path is None:
        return Config()
    try:
        return parse_config(path.read_bytes(), str(path))
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None


def with_schema_files(config: Config, folder: Path) -> Config:
    """Makes the paths under `schemas` absolute, and checks that they are there."""
    paths = [folder / Path(name).expanduser() for name in config.schemas]
    for name, path in zip(config.schemas, paths, strict=True):
        if not os.access(path, os.R_OK):
            raise ConfigError(f'the configuration lists "{name}" under schemas, but {path} cannot be read')
    return replace(config, schemas=tuple(str(path.absolute()) for path in paths))


def with_plugin_files(config: Config, folder: Path) -> Config:
    """Reads the definitions in the files under `plugins`."""
    definitions: list[Plugin] = []
    for name in config.plugins:
        listed = f'the configuration lists "{name}" under plugins'
        try:
            found = configured_plugins((path := folder / Path(name).expanduser()).read_bytes())
        except OSError as error:
            raise ConfigError(f"{listed}, but {path} cannot be read: {error.strerror}") from None
        if not found:
            raise ConfigError(f"{listed}, but it holds no ConfigManagementPlugin with a name and a generate.command")
        definitions += found
    return replace(config, plugin_definitions=tuple(definitions))


def configured_plugins(content: bytes) -> list[Plugin]:
    return [replace(plugin, evidence=Evidence.CONFIGURED) for plugin in search_file(content).plugins]


def parse_config(content: bytes, path: str) -> Config:
    """`path` is only for messages."""
    try:
        text = decode(content)
        data = load(text)
    except YamlError as error:
        raise ConfigError(f"{path}:{error.line or 1}: {error.cause}") from None
    data = {} if data is None else data
    if fault := _first_fault(data):
        spot = locate(text, fault[0])
        raise ConfigError(f"{path}:{spot.line if spot else 1}: {dotted(fault[0]) or 'the file'} {fault[1]}")
    return _config(data)


def _first_fault(data: Any) -> _Fault | None:
    """Each kind of check relies on those before it."""
    if dig(data, "version") == "1":
        return ("version",), "must be the number 1, with no quotes"
    if dig(data, "version") not in (None, 1):
        return ("version",), "must be 1; a later format needs a later gitops-check"
    for find in (_wrong_shapes, _unknown_rules, _wrong_choices, _wrong_values):
        if fault := next(find(data), None):
            return fault
    return None


def _wrong_shapes(data: Any) -> Iterator[_Fault]:
    for found in mismatches(data, SCHEMA):
        if found.misspelt_as:
            yield (*found.path[:-1], found.misspelt_as), f'is not a setting; did you mean "{found.path[-1]}"?'
        elif found.problem == "unknown":
            yield found.path, "is not a setting" + (f'; did you mean "{found.resembles}"?' if found.resembles else "")
        else:
            yield found.path, f"must be {found.wanted_in_words}" if found.wanted else "is required"


def _unknown_rules(data: Json) -> Iterator[_Fault]:
    names: dict[FieldPath, str] = {("rules", name): name for name in map_at(data, "rules") if name not in RULES}
    globs: dict[FieldPath, str] = {
        **{("exceptions", index, "rule"): entry["rule"] for index, entry in enumerate(list_at(data, "exceptions"))},
        **{
            ("annotations", "ignorable", index): glob
            for index, glob in enumerate(list_at(data, "annotations", "ignorable"))
        },
    }
    names |= {path: glob for path, glob in globs.items() if not any(glob_match(glob, name) for name in RULES)}
    for path, name in names.items():
        yield path, f"names no rule; {did_you_mean(name, RULES) or 'the explain command lists them'}"


def _wrong_choices(data: Json) -> Iterator[_Fault]:
    for pattern, allowed in CHOICES.items():
        for path in _paths(data, pattern):
            if (value := dig(data, *path)) is not None and value.lower() not in map(str.lower, allowed):
                yield path, f"must be one of {', '.join(allowed)}; {did_you_mean(value, allowed) or f'not {value}'}"


def _paths(data: Json, pattern: tuple[str, ...]) -> list[FieldPath]:
    if "*" not in pattern:
        return [pattern]
    head, tail = pattern[: pattern.index("*")], pattern[pattern.index("*") + 1 :]
    return [(*head, step, *tail) for step in map_at(data, *head) or range(len(list_at(data, *head)))]


def _wrong_values(data: Json) -> Iterator[_Fault]:
    for name in map_at(data, "settings"):
        if advice := unknown_setting(name):
            yield ("settings", name), advice
    for name, value in map_at(data, "webhook").items():
        if type(value) in _NUMBER and (value < 0 or (value == 0 and name != "auditSeconds")):
            yield ("webhook", name), "must be more than 0"
    for index, entry in enumerate(list_at(data, "exceptions")):
        try:
            _last_day(entry)
        except ValueError:
            yield ("exceptions", index, "until"), "must be a date, such as 2027-03-01"


def _last_day(exception: Json) -> date | None:
    """Tools that rewrite YAML may have made a date into a timestamp."""
    until = exception.get("until")
    return None if until is None else datetime.fromisoformat(until).date()


def _exception(entry: Json) -> RuleException:
    return RuleException(
        entry["rule"],
        text_at(entry, "application") or "*",
        text_at(entry, "project") or "*",
        map_at(entry, "labels"),
        "warning" if text_at(entry, "severity").lower() == "warning" else "ignore",
        _last_day(entry),
        text_at(entry, "reason"),
    )


def _config(data: Json) -> Config:
    webhook = {
        "".join(f"_{char.lower()}" if char.isupper() else char for char in name): value
        for name, value in map_at(data, "webhook").items()
        if value is not None
    }
    webhook |= {name: webhook[name].lower() for name in ("mode", "children", "unverified") if name in webhook}
    return Config(
        rules={name: level.lower() for name, level in map_at(data, "rules").items() if level},
        exceptions=tuple(map(_exception, list_at(data, "exceptions"))),
        ignorable=None if (ignorable := dig(data, "annotations", "ignorable")) is None else tuple(ignorable),
        roots=tuple(
            RootConfig(
                root["name"],
                tuple(root["paths"]),
                tuple(texts_at(root, "values")),
                tuple(texts_at(root, "set")),
                root.get("application"),
            )
            for root in list_at(data, "roots")
        ),
        repos={url: folder for url, folder in map_at(data, "repos").items() if folder},
        projects=tuple(texts_at(data, "projects")),
        clusters=tuple(
            Cluster(
                cluster["name"],
                text_at(cluster, "server").rstrip("/"),
                {SECRET_TYPE: "cluster", **map_at(cluster, "labels")},
                map_at(cluster, "annotations"),
                kube_version=text_at(cluster, "kubeVersion"),
                api_versions=tuple(texts_at(cluster, "apiVersions")),
            )
            for cluster in list_at(data, "clusters")
        ),
        argocd_namespace=text_at(data, "argocdNamespace"),
        settings={name: setting_text(value) for name, value in map_at(data, "settings").items()},
        scopes={
            kind.rpartition("/")[::2]: scope.lower() == "namespaced"
            for kind, scope in map_at(data, "scopes").items()
            if scope
        },
        schemas=tuple(texts_at(data, "schemas")),
        filled_in={kind.rpartition("/")[::2]: tuple(fields or ()) for kind, fields in map_at(data, "filledIn").items()},
        data_kinds=frozenset(kind.rpartition("/")[::2] for kind in texts_at(data, "dataKinds")),
        plugins=tuple(texts_at(data, "plugins")),
        plugin_paths=tuple(texts_at(data, "pluginPaths")),
        allow_ignoring_ownership=dig(data, "ownership", "allowIgnore") is True,
        adopt_across_projects=dig(data, "ownership", "adoptAcrossProjects") is True,
        webhook=WebhookConfig(**webhook),
    )
