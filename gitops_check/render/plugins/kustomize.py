"""A plugin's `kustomize build`, rendered as the Kustomize source that would do the same."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gitops_check.argocd.plugins.script import NotUnderstood
from gitops_check.base.cache import digest
from gitops_check.base.failure import Failure
from gitops_check.manifests.manifest import Manifest
from gitops_check.render.job import Job
from gitops_check.render.kustomize.build import render_kustomize
from gitops_check.render.kustomize.urls import remote_base
from gitops_check.render.plugins.files import Folder
from gitops_check.render.plugins.flags import Flags
from gitops_check.render.plugins.stand_in import as_source, folder_named, versions_in
from gitops_check.render.plugins.steps import Step, Stream, Written, render_all, text_of
from gitops_check.render.reasons import Reason
from gitops_check.render.tools.copy import to_yaml
from gitops_check.sources.tree import Entry, Tree

_SWITCHES = "enable-helm enable-alpha-plugins enable-exec"
_VALUED = "load-restrictor helm-kube-version helm-api-versions reorder"


@dataclass(frozen=True)
class KustomizeBuild:
    """One `kustomize build`. Calling it renders."""

    flags: Flags
    folder: Folder
    written: Written

    @classmethod
    def of(cls, words: Sequence[str], folder: Folder, written: Written) -> "KustomizeBuild":
        flags = Flags("kustomize", words, _SWITCHES, _VALUED, {})
        if len(flags.arguments) > 1 or any(map(remote_base, flags.arguments)):
            raise NotUnderstood("gives kustomize build arguments that are not understood")
        return cls(flags, folder, {path: stream for path, stream in written.items() if not path.startswith("/")})

    def __call__(self, job: Job) -> tuple[Manifest, ...]:
        flags = self.flags
        if self.written:
            job = replace(job, tree=_with_files(job.tree, {p: _content(job, s) for p, s in self.written.items()}))
        job, versions = versions_in(job, flags.last("helm-kube-version"), flags.all("helm-api-versions"))
        job = as_source(job, "kustomize", versions, folder_named(self.folder, "".join(flags.arguments) or "."))
        # The plugin's flags take the place of kustomize.buildOptions.
        options = [f"--{name}" for name in _SWITCHES.split() if flags.is_on(name)]
        options.append(f"--load-restrictor={flags.last('load-restrictor')}")
        settings = replace(job.settings, data={**job.settings.data, "kustomize.buildOptions": " ".join(options)})
        access = replace(job.target.access, settings=settings)
        target = replace(job.target, access=access, settings_known=True, settings_seen=True)
        try:
            return render_kustomize(replace(job, request=replace(job.request, target=target)))
        except Failure as failure:
            if failure.reason != Reason.BUILD_OPTIONS:
                raise
            hint = "change the kustomization, or add the flag that allows this to the plugin's `kustomize build`"
            raise replace(failure, hint=hint, reason=Reason.PLUGIN_FLAGS) from None


def _content(job: Job, stream: Stream) -> bytes:
    """Of a file that an earlier command wrote, as in `helm template . > all.yaml`."""
    if not any(isinstance(piece, Step) for piece in stream):
        return text_of(stream).encode(errors="replace")
    return b"\n---\n".join(to_yaml(manifest.whole()) for manifest in render_all(job, stream))


def _with_files(tree: Tree, files: dict[str, bytes]) -> Tree:
    entries = {**tree.entries, **{path: Entry(digest(data)) for path, data in files.items()}}

    def read(path: str) -> bytes:
        return files[path] if path in files else tree.read(path)

    return Tree(entries, read, revision=tree.revision, title=tree.title, local=tree.local, gaps=tree.gaps)
