"""One source on its way through the renderer."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from gitops_check.argocd.application import Source
from gitops_check.argocd.settings import Settings
from gitops_check.base.failure import Failure
from gitops_check.manifests.manifest import Manifest
from gitops_check.render.output.outcomes import Outcomes
from gitops_check.render.result import Target, Tool, TreeFile
from gitops_check.render.tools.toolbox import Tools
from gitops_check.sources.fetcher import Fetcher
from gitops_check.sources.tree import Tree

# As Go's os.Expand: braces, then one special character, then a name.
_VARIABLE = re.compile(r"\$(?:\{([^}]*)\}|([*#$@!?0-9-])|([A-Za-z0-9_]+)|\{)")


@dataclass(eq=False, repr=False)
class Job:
    """Steps fill it in as they go, so that what was learnt outlives a failure."""

    fetcher: Fetcher
    tools: Tools
    outcomes: Outcomes
    target: Target
    source: Source
    # The Application's name, its name in tracking markers, its destination namespace and its project.
    name: str
    instance: str
    namespace: str
    project: str
    # The sources that value files may name, by "$ref". None for a single source, where $ starts a variable.
    refs: Mapping[str, Source] | None = None
    # No Application names it: the user did, or it was found as a root.
    entry: bool = False

    tree: Tree = field(init=False)
    # The source's path in the tree, with symlinks resolved.
    folder: str = ""
    tool: Tool | None = None
    notes: list[Failure] = field(default_factory=list)
    value_files: list[TreeFile] = field(default_factory=list)
    reads: tuple[str, ...] = ()
    guessed: tuple[Manifest, ...] = ()

    @property
    def settings(self) -> Settings:
        return self.target.access.settings

    def substitute(self, text: str) -> str:
        """Fills in Argo CD's build variables. Unknown ones become empty."""
        if "$" not in text:
            return text
        revision = self.tree.revision if hasattr(self, "tree") else ""
        known = {
            "$": "$",
            "ARGOCD_APP_NAME": self.instance,
            "ARGOCD_APP_NAMESPACE": self.namespace,
            "ARGOCD_APP_PROJECT_NAME": self.project,
            "ARGOCD_APP_REVISION": revision,
            "ARGOCD_APP_REVISION_SHORT": revision[:7],
            "ARGOCD_APP_REVISION_SHORT_8": revision[:8],
            "ARGOCD_APP_SOURCE_REPO_URL": self.source.url,
            "ARGOCD_APP_SOURCE_PATH": self.source.path,
            "ARGOCD_APP_SOURCE_TARGET_REVISION": self.source.revision,
        }
        return _VARIABLE.sub(lambda found: known.get(found[1] or found[2] or found[3], ""), text)
