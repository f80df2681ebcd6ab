"""Makes one Application from a template and a row, as the ApplicationSet controller writes it."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from gitops_check.applicationsets import patch, schema
from gitops_check.applicationsets.generators.parameters import SUBDOMAIN
from gitops_check.applicationsets.templater import Row, Templater
from gitops_check.argocd.application import FINALIZER, GROUP
from gitops_check.base.failure import Failure, FieldPath
from gitops_check.base.suggest import did_you_mean
from gitops_check.manifests.shapes import Json, dig, map_at, text_at

_MAIN = ("spec", "template")
_VERSION = f"{GROUP}/v1alpha1"


@dataclass(frozen=True)
class Template:
    """The set's template, under a generator's own if that has one."""

    set_name: str
    namespace: str
    spec: Json
    own: Json
    own_field: FieldPath

    @cached_property
    def merged(self) -> Any:
        return _fill(self.own, self.spec["template"])

    def application(self, row: Row, templater: Templater) -> Json:
        try:
            # A row with no parameters skips templating, and the finalizer with it.
            body = templater.tree(self.merged, row, _MAIN) if row.parameters else self.merged
            body = schema.read(body, "Template", _MAIN, stored=False)
            if row.parameters and not dig(self.spec, "syncPolicy", "preserveResourcesOnDeletion"):
                body["metadata"].setdefault("finalizers", [FINALIZER])
            if text := self.spec.get("templatePatch"):
                body = patch.patched(body, templater.text(text, row, patch.FIELD), row.origin)
            _check(body, row, go=templater.go)
        except Failure as failure:
            if failure.field[:2] == _MAIN and dig(self.own, *failure.field[2:]):
                raise replace(failure, field=(*self.own_field, *failure.field[2:])) from None
            raise
        owner = {"apiVersion": _VERSION, "kind": "ApplicationSet", "name": self.set_name}
        owner_references = [{**owner, "controller": True, "blockOwnerDeletion": True}]
        metadata = {**body["metadata"], "namespace": self.namespace, "ownerReferences": owner_references}
        return {"apiVersion": _VERSION, "kind": "Application", "metadata": metadata, "spec": _normalize(body["spec"])}


def _fill(own: Any, main: Any) -> Any:
    """The main template fills in whatever the generator's leaves empty. A list or a valuesObject counts as a whole."""
    if not isinstance(own, dict) or not isinstance(main, dict):
        return own or main
    filled = {key: _fill(own[key], each) if key in own else each for key, each in main.items()}
    return filled | {key: each for key, each in own.items() if key not in main or key == "valuesObject"}


def _check(body: Json, row: Row, *, go: bool) -> None:
    """What stops the controller from creating the Application at all."""
    name = text_at(body, "metadata", "name")
    if not re.fullmatch(SUBDOMAIN, name):
        hint = "a name takes lower-case letters, digits, - and .; pass it through normalize"
        if unknown := re.search(r"\{\{([^{}]*)\}\}", name):
            hint = did_you_mean(unknown[1].strip(), row.parameters) or f"there is no parameter {unknown[1].strip()}"
            hint = "set goTemplate: true" if unknown[1].strip().startswith(".") and not go else hint
        elif "<no value>" in name:
            hint = "a parameter is missing; goTemplateOptions: [missingkey=error] would name it"
        elif not go:
            hint = hint.replace("pass it through normalize", "use a parameter that ends in Normalized")
        message = f'the Application for {row.origin} would be named "{name[:100]}", which is not a valid name'
        raise Failure("spec-invalid", message, hint, field=(*_MAIN, "metadata", "name"))
    if not body["spec"]["project"]:
        hint = "in an ApplicationSet, an empty project does not stand for default"
        message = f"the Application for {row.origin} would have no project"
        raise Failure("project-missing", message, hint, field=(*_MAIN, "spec", "project"))


def _normalize(spec: Json) -> Json:
    spec.setdefault("destination", {})
    if spec.get("syncPolicy") == {}:
        del spec["syncPolicy"]
    for tool in ("helm", "kustomize", "directory") if "sources" not in spec else ():
        if not (source := map_at(spec, "source")).get(tool):
            source.pop(tool, None)
    return spec
