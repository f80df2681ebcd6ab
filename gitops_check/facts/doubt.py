"""Why an error cannot be certain."""

from dataclasses import dataclass

from gitops_check.manifests.manifest import ResourceKey


@dataclass(frozen=True)
class Doubt:
    """Something unknown that could well lift an error. The error is then reported as unverified."""

    # Names the doubt in fingerprints, so it stays the same when the text is reworded.
    key: str
    # Ends the sentence "<the error>, but ...".
    text: str
    remedy: str


def unknown_scope(key: ResourceKey) -> Doubt:
    kind = f"{key.group}/{key.kind}"
    remedy = f"write scopes: {{{kind}: Cluster}} or Namespaced in .gitops-check.yaml"
    return Doubt(f"scope {kind}", f"{key.kind} may be cluster-scoped", remedy)
