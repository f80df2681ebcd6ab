"""Reads data into Argo CD's Go types and writes it out again, which drops unknown and empty fields."""

import re
from typing import Any, NamedTuple

from gitops_check.applicationsets.gotemplate.formatting import show
from gitops_check.base.failure import Failure, FieldPath, dotted
from gitops_check.base.suggest import nearest
from gitops_check.manifests.scalars import type_name
from gitops_check.manifests.shapes import Json

OUTSIDE = ("scmProvider", "pullRequest", "clusterDecisionResource", "plugin")

_TOOLS = "helm:*Helm kustomize:*Kustomize directory:*Directory plugin:*Plugin"
_LEAVES = "list:*List clusters:*Clusters git:*Git selector:*Selector " + " ".join(f"{name}:*Other" for name in OUTSIDE)
# NAME[!][:TYPE], where ! means required and the type is a string unless given. As in Go, a * keeps an empty value.
_STRUCTS = {
    "Set": "goTemplate:bool goTemplateOptions:[]string generators!:[]Generator template!:Template "
    "syncPolicy:SetPolicy templatePatch",
    "SetPolicy": "preserveResourcesOnDeletion:bool",
    "Generator": f"{_LEAVES} matrix:*Matrix merge:*Merge",
    "Nested": f"{_LEAVES} matrix:*InnerMatrix merge:*InnerMerge",
    "Terminal": _LEAVES,
    "List": "elements:[]any template:Template elementsYaml",
    "Clusters": "selector:Selector template:Template values:map flatList:bool",
    "Git": "repoURL! directories:[]GitPath files:[]GitPath revision! template:Template pathParamPrefix values:map",
    "GitPath": "path! exclude:bool",
    "Other": "",
    "Matrix": "generators!:[]Nested template:Template",
    "Merge": "generators!:[]Nested mergeKeys!:[]string template:Template",
    "InnerMatrix": "generators:[]Terminal",
    "InnerMerge": "generators:[]Terminal mergeKeys:[]string",
    "Selector": "matchLabels:map matchExpressions:[]Expression",
    "Expression": "key! operator! values:[]string",
    "Template": "metadata!:Metadata spec!:Spec",
    "Metadata": "name namespace labels:map annotations:map finalizers:[]string",
    "Spec": "source:*Source destination!:Destination project! syncPolicy:*SyncPolicy ignoreDifferences:[]Ignored "
    "info:[]Pair revisionHistoryLimit:*int sources:[]Source sourceHydrator:*Hydrator",
    "Source": f"repoURL! path targetRevision {_TOOLS} chart ref name",
    "Destination": "server namespace name",
    "Helm": "valueFiles:[]string parameters:[]HelmParameter releaseName values fileParameters:[]HelmFile version "
    "passCredentials:bool ignoreMissingValueFiles:bool skipCrds:bool valuesObject:*object namespace kubeVersion "
    "apiVersions:[]string skipTests:bool skipSchemaValidation:bool",
    "HelmParameter": "name value forceString:bool",
    "HelmFile": "name path",
    "Kustomize": "namePrefix nameSuffix images:[]string commonLabels:map version commonAnnotations:map "
    "forceCommonLabels:bool forceCommonAnnotations:bool namespace commonAnnotationsEnvsubst:bool replicas:[]Replicas "
    "patches:[]Patch components:[]string ignoreMissingComponents:bool labelWithoutSelector:bool kubeVersion "
    "apiVersions:[]string labelIncludeTemplates:bool",
    "Replicas": "name! count!:count",
    "Patch": "path patch target:*Target options:flags",
    "Target": "group version kind name namespace annotationSelector labelSelector",
    "Directory": "recurse:bool jsonnet:Jsonnet exclude include",
    "Jsonnet": "extVars:[]JsonnetVariable tlas:[]JsonnetVariable libs:[]string",
    "JsonnetVariable": "name! value! code:bool",
    "Plugin": "name env:[]Pair parameters:[]PluginParameter",
    "PluginParameter": "name string:*string map:*map array:*[]string",
    "Pair": "name! value!",
    "SyncPolicy": "automated:*Automated syncOptions:[]string retry:*Retry managedNamespaceMetadata:*Managed",
    "Automated": "prune:*bool selfHeal:*bool allowEmpty:*bool enabled:*bool",
    "Retry": "limit:int backoff:*Backoff refresh:bool",
    "Backoff": "duration factor:*int maxDuration",
    "Managed": "labels:map annotations:map",
    "Ignored": "group kind! name namespace jsonPointers:[]string jqPathExpressions:[]string "
    "managedFieldsManagers:[]string",
    "Hydrator": "drySource!:DrySource syncSource!:SyncSource hydrateTo:*HydrateTo",
    "DrySource": f"repoURL! targetRevision! path! {_TOOLS}",
    "SyncSource": "targetBranch! path! repoURL",
    "HydrateTo": "targetBranch!",
}
_SHAPES: dict[str, tuple[str, tuple[type, ...]]] = {
    "string": ("a string", (str,)),
    "bool": ("true or false", (bool,)),
    "int": ("a whole number", (int,)),
    "count": ("a whole number or a string", (int, str)),
    "[]": ("a list", (list,)),
}
_STRING_RULES = {"labels": "label-not-string", "annotations": "annotation-not-string"}


class _Field(NamedTuple):
    required: bool
    pointer: bool
    type: str


_FIELDS = {
    struct: {
        name: _Field(bool(required), bool(pointer), kind or "string")
        for name, required, pointer, kind in re.findall(r"(\w+)(!?):?(\*?)(\S*)", fields)
    }
    for struct, fields in _STRUCTS.items()
}


def read(value: Any, kind: str, field: FieldPath, *, stored: bool) -> Any:
    """A copy of `value` as that type. Raises Failure.

    What is `stored` has to pass the API server. The rest meets only Go's JSON decoder, which requires no field and
    ignores the case of names.
    """
    if kind == "any":
        return _free_form(value)
    if type(value) is float and value.is_integer() and kind in ("int", "count"):
        value = int(value)
    wanted, types = _SHAPES.get("[]" if kind.startswith("[]") else kind, ("a map", (dict,)))
    if value is None and not stored:
        value = types[0]()
    if type(value) not in types:
        raise _mistyped(value, wanted, field)
    if kind.startswith("[]"):
        return [read(each, kind[2:], (*field, index), stored=stored) for index, each in enumerate(value)]
    if kind in ("map", "flags"):
        inner = "string" if kind == "map" else "bool"
        return {key: read(each, inner, (*field, key), stored=stored) for key, each in value.items() if each is not None}
    if kind in _FIELDS:
        return _struct(value, kind, field, stored=stored and not kind.startswith("Inner"))
    return _free_form(value)


def _struct(value: Json, kind: str, field: FieldPath, *, stored: bool) -> Json:
    folded = {} if stored else {key.lower(): key for key in sorted(value)}
    result = {}
    for name, each in _FIELDS[kind].items():
        key = folded.get(name.lower(), name)
        if value.get(key) is None and each.required and stored:
            typo = nearest(name, value.keys() - _FIELDS[kind].keys())
            hint = f'rename "{typo}" to "{name}"' if typo else "add it, or check its indentation"
            raise Failure("spec-invalid", f"{dotted((*field, name))} is missing", hint, field=(*field, name))
        if value.get(key) is not None:
            item = read(value[key], each.type, (*field, key), stored=stored)
            if item or each.pointer or each.required:
                result[name] = item
        elif each.required and each.type == "string":
            result[name] = ""
    return result


def _free_form(value: Any) -> Any:
    """JSON does not tell 1.0 from 1."""
    if isinstance(value, dict):
        return {key: _free_form(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_free_form(each) for each in value]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e21 else value


def _mistyped(value: Any, wanted: str, field: FieldPath) -> Failure:
    rule, hint = "spec-invalid", None
    found = "null" if value is None else f"a {type_name(value)}"
    if wanted == "a string" and isinstance(value, int | float):
        found, hint = f"the {type_name(value)} {show(value)}", "put it in quotes"
    elif isinstance(value, str) and "{{" in value:
        hint = "only strings can hold a template; set other fields with templatePatch"
    if wanted == "a string" and len(field) > 1:
        rule = _STRING_RULES.get(str(field[-2]), rule)
    return Failure(rule, f"{dotted(field) or 'it'} is {found}, not {wanted}", hint, field=field)
