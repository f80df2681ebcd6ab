"""Says in one line why Helm failed, and where."""

import posixpath
import re
from collections.abc import Mapping

from gitops_check.base.failure import Failure, FieldPath
from gitops_check.manifests.compose import YamlError
from gitops_check.manifests.documents import load
from gitops_check.manifests.shapes import text_at
from gitops_check.render.helm.dependencies import Chart
from gitops_check.render.helm.values import Input
from gitops_check.render.job import Job
from gitops_check.render.result import TreeFile
from gitops_check.render.tools.messages import one_line
from gitops_check.render.tools.toolbox import RULE

_PLACE = re.compile(r"([^\s(\"]+/templates/[^:\n\"]+):(\d+)(?::\d+)?")
_NOISE = re.compile(
    r"Use --debug flag to render out invalid YAML|error converting YAML to JSON: |error unmarshaling JSON: "
    r"|while decoding JSON: |error reading yaml document: |cannot unmarshal yaml document: |(?<![\w.])(?:yaml|json): "
)


def explain(error: str, job: Job, chart: Chart, inputs: Mapping[str, Input]) -> Failure:
    error = _NOISE.sub("", error).strip()
    if found := re.match(r"failed to parse (\.\./values/\d+): (.*)", error, re.DOTALL):
        return _bad_values(job, inputs[found[1]], found[2])
    if found := re.match(r"YAML parse error on (.+?): (?:line (\d+): )?(.*)", error, re.DOTALL):
        path = chart.path_of(found[1])
        where = f" (line {found[2]} of its output)" if found[2] else ""
        cause = "a document is not a map" if "SimpleHead" in found[3] and "field" not in found[3] else found[3]
        message = f"{path or found[1]} renders invalid YAML{where}: {one_line(cause)}"
        return Failure(RULE, message, "`helm template --debug` shows the output", file=path)
    if places := list(_PLACE.finditer(error)):
        return _bad_template(chart, error, places[-1])
    if found := re.search(r"cannot load ((?:Chart|values|requirements)\.(?:yaml|lock)): (.*)", error, re.DOTALL):
        path = posixpath.join(job.folder, found[1])
        if path in job.tree.entries and "subchart" not in error and "unpacking" not in error:
            return _bad_values(job, Input(TreeFile(job.tree, path), path, ()), found[2])
    if found := re.search(r'failing loading "(.*?)"', error):
        return Failure(RULE, f"the chart's values.schema.json refers to {one_line(found[1])}, which Helm cannot load")
    if "meet the specifications of the schema" in error:
        faults = [line.strip().removeprefix("- ") for line in error.splitlines() if line.lstrip().startswith("- ")]
        message = f"the values do not fit the chart's schema: {one_line('; '.join(faults) or error.partition(':')[2])}"
        return Failure(RULE, message, field=("helm",))
    if found := re.search(r'release name "(.*)"', error):
        field: FieldPath = ("helm", "releaseName") if text_at(job.source.raw, "helm", "releaseName") else ()
        hint = "set helm.releaseName to at most 53 lower-case letters, digits, dashes and dots"
        return Failure(RULE, f'Helm refuses the release name "{one_line(found[1])}"', hint, field=field)
    if found := re.match(r"failed parsing --set(-file)?\S* data: (.*)", error):
        field = ("helm", "fileParameters" if found[1] else "parameters")
        return Failure(RULE, f"Helm cannot read a parameter: {one_line(found[2])}", field=field)
    blamed = re.search(r"kubeVersion|chart\.metadata|dependenc|library charts", error)
    return Failure(RULE, f"Helm fails: {one_line(error)}", file=chart.file if blamed else None)


def _bad_template(chart: Chart, error: str, place: re.Match[str]) -> Failure:
    """Helm names each include on the way. The last place is where it went wrong."""
    cause, hint = one_line(error[place.end() :].lstrip("): ")), None
    if found := re.match(r'executing ".*?" at <(.*?)>: (.*)', cause):
        cause = f"{found[2]} (at {found[1]})"
        if found[2].startswith("nil pointer"):
            cause = f"{found[1]} is read, but {found[1].rpartition('.')[0]} or a map above it is not set"
            hint = "set it in the values, or guard it in the template"
    path = chart.path_of(place[1])
    message = f"the chart fails at {path or place[1]}:{place[2]}: {cause}"
    return Failure(RULE, message, hint, file=path, line=int(place[2]) if path else None)


def _bad_values(job: Job, value: Input, cause: str) -> Failure:
    content, line = value.content, None
    if isinstance(content, bytes) and "valueFiles" in value.field:
        # What a server sent may not be meant for whoever reads the message.
        return Failure(RULE, f"{one_line(value.title)} is not a YAML map of values", field=value.field)
    problem = f"cannot be read: {one_line(cause)}"
    try:
        if not isinstance(load(content if isinstance(content, bytes) else content.tree.read(content.path)), dict):
            problem = "is not a map of values"
    except YamlError as error:
        problem, line = f"is not valid YAML: {error}", error.line
    if isinstance(content, TreeFile) and content.tree is job.tree:
        return Failure(RULE, f"{value.title} {problem}", field=value.field, file=content.path, line=line)
    return Failure(RULE, f"{one_line(value.title)} {problem}", field=value.field)
