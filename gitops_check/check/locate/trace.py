"""Traces a field of a rendered object back to the line that produced it."""

from dataclasses import replace

from gitops_check.base.failure import FieldPath, dotted
from gitops_check.base.findings import Finding
from gitops_check.check.locate.helm import HelmTrace
from gitops_check.check.locate.kustomize import writer_of
from gitops_check.check.locate.places import own_place, written_at
from gitops_check.check.locate.pointing import Place, at_place, at_value
from gitops_check.check.locate.templates import line_in_jsonnet
from gitops_check.check.locate.wanted import Wanted
from gitops_check.facts.declaration import Origin
from gitops_check.facts.files import read, shown
from gitops_check.manifests.manifest import Manifest
from gitops_check.render.result import Rendered
from gitops_check.rules.fault import WrongValue


def trace(
    finding: Finding,
    wrong: WrongValue | None,
    path: FieldPath,
    manifest: Manifest,
    rendered: Rendered,
    application: Origin,
) -> Finding:
    """The finding is left with no file where the trace leads nowhere."""
    if not (tree := rendered.tree):
        return finding
    if manifest.file and manifest.file.endswith(".jsonnet"):
        line = line_in_jsonnet(tree, manifest.file, path)
        return at_place(finding, Place(shown(tree, manifest.file), line, local=bool(tree.local)))
    if manifest.file and manifest.line:
        place = written_at(shown(tree, manifest.file), read(tree, manifest.file), manifest, path)
        return at_value(finding, replace(place, local=bool(tree.local)), wrong)
    wanted = Wanted.of(manifest, path)
    if rendered.tool == "helm":
        return HelmTrace(wanted, wrong, rendered, tree, application).point(finding)
    if not (writer := writer_of(wanted, rendered, tree)):
        return at_place(finding, own_place(Origin(manifest, rendered=rendered), path))
    if not writer.place:
        # The Application's own patch has it. With no file, the finding is put at that field.
        return replace(finding, field=dotted(writer.field), path=writer.field)
    return at_value(finding, writer.place, wrong)
