"""What Argo CD refuses in a registry's URL, a tag or an artifact, although the registry would serve it."""

from gitops_check.base.failure import Failure
from gitops_check.sources.access import Access
from gitops_check.sources.charts.registries import Artifact
from gitops_check.sources.network.address import masked
from gitops_check.sources.network.failures import REVISION, bad_url
from gitops_check.sources.reasons import Reason

_LAYER_TYPES = "reposerver.oci.layer.media.types"


def check_chart_registry(url: str) -> None:
    """Argo CD runs `helm pull oci://URL/CHART` with the URL exactly as it is written."""
    if url.startswith(("https://", "http://")):
        shown = masked(url)
        message = f"{shown} has enableOCI in its Secret, and Argo CD cannot pull from a registry that has a scheme"
        hint = f'write "{shown.partition("://")[2].rstrip("/")}" in repoURL and in the Secret, or remove enableOCI'
        raise bad_url(Reason.REGISTRY_HAS_SCHEME, shown, message, hint)
    check_no_trailing_slash(url)


def check_no_trailing_slash(url: str) -> None:
    if url.endswith("/"):
        shown = masked(url)
        message = f"{shown} ends in a slash, which Argo CD does not accept for a registry"
        raise bad_url(Reason.REGISTRY_ENDS_IN_SLASH, shown, message, f'write "{shown.rstrip("/")}"')


def check_tag(tag: str, revision: str) -> None:
    """Helm stores version 1.0.0+a under the tag 1.0.0_a. For an oci:// source Argo CD asks for the plus, and fails.

    `revision` is the tag itself, or the range that picked it.
    """
    if "+" in tag:
        subject = f'"{tag}"' if tag == revision else f'"{revision}" picks "{tag}", which'
        message = f"{subject} has a +, and Argo CD cannot fetch that from an oci:// source"
        hint = f'write "{tag.replace("+", "_")}"'
        raise Failure("revision-missing", message, hint, field=REVISION, reason=Reason.TAG_HAS_PLUS, facts=(revision,))


def check_layer(artifact: Artifact, title: str, access: Access) -> None:
    """The repo-server unpacks only the media types in a list, which is one of its settings."""
    if artifact.layer_type in access.settings.layer_media_types:
        return
    # The registry wrote it, so it may have any length.
    kind = artifact.layer_type[:100]
    certain = access.complete or access.settings_known or _LAYER_TYPES in access.settings.data
    message = f"{title} has a layer of type {kind!r}, which Argo CD unpacks only if {_LAYER_TYPES} lists it"
    hint = "push it as application/vnd.oci.image.layer.v1.tar+gzip, or list its type in argocd-cmd-params-cm"
    if not certain:
        listed = ",".join([*access.settings.layer_media_types, kind])
        hint += f"; if it is listed there, add settings: {{{_LAYER_TYPES}: {listed!r}}} to .gitops-check.yaml"
    raise Failure("render-failed", message, hint, certain, reason=Reason.LAYER_TYPE, facts=(kind,))
