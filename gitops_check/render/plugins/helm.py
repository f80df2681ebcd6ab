"""A plugin's `helm template`, rendered as the Helm source that would do the same."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gitops_check.argocd.plugins.script import NotUnderstood
from gitops_check.base.failure import Failure
from gitops_check.manifests.manifest import Manifest
from gitops_check.manifests.shapes import Json
from gitops_check.render.helm.dependencies import Chart
from gitops_check.render.helm.template import render_helm
from gitops_check.render.job import Job
from gitops_check.render.paths import is_file, suggestion, title
from gitops_check.render.plugins.files import Folder
from gitops_check.render.plugins.flags import Flags
from gitops_check.render.plugins.stand_in import as_source, folder_named, versions_in
from gitops_check.render.plugins.steps import Written, text_of
from gitops_check.render.reasons import Reason

STDIN = "/dev/stdin"
# Only the first four change what is printed.
_SWITCHES = (
    "include-crds skip-tests skip-schema-validation dependency-update create-namespace debug skip-crds atomic wait"
)
_VALUED = "name-template namespace values set set-string set-json set-literal kube-version api-versions"
_SHORT = {"-n": "namespace", "-f": "values", "-a": "api-versions"}
# `helm dependency update` reads no lock file, and a plugin may add repositories of its own.
_MAY_DIFFER_IN_AN_UPDATE = (Reason.LOCK_OUTDATED, Reason.DEPENDENCY_VERSION, Reason.DEPENDENCY_REPOSITORY)
_ADD_BUILD = "add `helm dependency build` to the plugin's init command, or commit the charts folder"


@dataclass(frozen=True)
class HelmTemplate:
    """One `helm template`. Calling it renders."""

    flags: Flags
    folder: Folder
    written: Written
    # "build" or "update", if the plugin has run that `helm dependency` command.
    dependencies: str

    @classmethod
    def of(cls, words: Sequence[str], folder: Folder, written: Written, dependencies: str) -> "HelmTemplate":
        flags = Flags("helm", words, _SWITCHES, _VALUED, _SHORT)
        if not 1 <= len(flags.arguments) <= (1 if flags.last("name-template") else 2):
            raise NotUnderstood("gives helm template arguments that are not understood")
        chart = flags.arguments[-1]
        if not chart.startswith(".") and folder.resolve(chart) is None:
            raise NotUnderstood("renders a chart that is not in the repository")
        if any(path.startswith(f"{folder.resolve(chart)}/templates/") for path in written):
            raise NotUnderstood("adds templates to the chart")
        return cls(flags, folder, dict(written), "update" if flags.is_on("dependency-update") else dependencies)

    def __call__(self, job: Job) -> tuple[Manifest, ...]:
        flags = self.flags
        files, contents = self._values()
        options: Json = {
            "releaseName": flags.last("name-template") or "".join(flags.arguments[:-1]) or "release-name",
            "namespace": flags.last("namespace") or "default",
            "valueFiles": files,
            "skipCrds": not flags.is_on("include-crds"),
            "skipTests": flags.is_on("skip-tests"),
            "skipSchemaValidation": flags.is_on("skip-schema-validation"),
        }
        job, versions = versions_in(job, flags.last("kube-version"), flags.all("api-versions"))
        job = as_source(job, "helm", options | versions, folder_named(self.folder, flags.arguments[-1]))
        assignments = [f"--{name}={value}" for name, value in flags.given if name.startswith("set")]
        job = replace(job, request=replace(job.request, values=contents, helm_flags=assignments))
        if not self.dependencies and (chart := Chart(job)).lacks_dependencies:
            message = "the chart has dependencies, and nothing fetches them"
            raise Reason.DEPENDENCY_MISSING.failure(message, _ADD_BUILD, file=chart.file)
        try:
            return render_helm(job)
        except Failure as failure:
            may_differ = _MAY_DIFFER_IN_AN_UPDATE if self.dependencies == "update" else (Reason.DEPENDENCY_REPOSITORY,)
            if failure.reason == Reason.RELEASE_NAME:
                raise replace(failure, hint="use at most 53 lower-case letters, digits, dashes and dots") from None
            raise replace(failure, certain=failure.certain and failure.reason not in may_differ) from None

    def _values(self) -> tuple[list[str], list[bytes]]:
        """The leading value files by their paths and, from the first that a command has made, the contents."""
        tree = self.folder.tree
        files: list[str] = []
        contents: list[bytes] = []
        for name in (name for value in self.flags.all("values") for name in value.split(",")):
            path = posixpath.normpath(posixpath.join(self.folder.path, STDIN if name == "-" else name))
            if path in self.written:
                contents.append(text_of(self.written[path]).encode(errors="replace"))
            elif "://" in name:
                raise NotUnderstood("reads values that are not in the repository")
            elif self.folder.resolve(name) is None or not (real := is_file(tree, path)):
                hint = suggestion(tree, path, tree.entries, self.folder.path) or "add the file"
                message = f'the value file "{name}" does not exist in {title(tree)}'
                raise Reason.VALUE_FILE_MISSING.failure(message, hint, facts=(name,))
            elif contents or set(real) & set("$*?["):
                contents.append(tree.read(real))
            else:
                files.append(f"/{real}")
        return files, contents
