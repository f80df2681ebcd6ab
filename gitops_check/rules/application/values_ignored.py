"""Inline Helm values that valuesObject replaces."""

from collections.abc import Iterator

from gitops_check.argocd.application import Application
from gitops_check.base.failure import dotted
from gitops_check.manifests.shapes import map_at, text_at
from gitops_check.rules.fault import Fault
from gitops_check.rules.rule import Rule
from gitops_check.rules.stages import SPEC

VALUES_IGNORED = Rule(
    "values-ignored",
    "warning",
    "helm.values has no effect.",
    "helm.valuesObject replaces helm.values. The two are not merged.",
    "Move what values holds into valuesObject.",
)


@SPEC.check
def check_ignored_values(application: Application) -> Iterator[Fault]:
    for source in application.sources if application.has_expected_shape else ():
        helm = map_at(source.raw, "helm")
        if text_at(helm, "values").strip() and helm.get("valuesObject") is not None:
            yield VALUES_IGNORED.fault(
                "helm.values is ignored, because helm.valuesObject replaces it",
                "move what values holds into valuesObject",
                path=source.place("helm", "values"),
                subject=dotted(source.field),
            )
