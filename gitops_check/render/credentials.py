"""Which of Argo CD's Secrets a render may use for what it fetches: never more than Argo CD would use."""

from dataclasses import replace

from gitops_check.argocd.secrets import Repository
from gitops_check.argocd.urls import normalize, repository_id
from gitops_check.render.result import Target
from gitops_check.sources.access import Access
from gitops_check.sources.credentials import credentials_for


def anonymous(access: Access) -> Access:
    """For a chart in a kustomization, which gets no Secret at all."""
    return replace(access, repositories=(), indirect=True)


def for_remote_base(access: Access, app_url: str, url: str) -> Access:
    """A remote base gets the login of the Application's own repository.

    Argo CD sends that login to any host. We send it only to its own, so another host's refusal proves nothing.
    """
    if normalize(url) == normalize(app_url):
        return replace(access, indirect=True)
    own = credentials_for(app_url, access)
    if repository_id(url).partition("/")[0] != repository_id(app_url).partition("/")[0]:
        return replace(anonymous(access), complete=access.complete and not own.has_login)
    lent = (Repository({**own.data, "url": url, "project": ""}),) if own.data else ()
    return replace(access, repositories=lent, indirect=True)


def for_dependencies(target: Target) -> Access:
    """A chart's dependencies get the Secrets of the Helm repositories that the project permits."""
    access = target.access
    ours = (secret for secret in access.declared if secret.project in ("", access.project))
    charts = [secret for secret in ours if secret.data.get("type") in ("helm", "oci")]
    permitted = tuple(secret for secret in charts if target.permits(secret.url))
    withheld = tuple(secret for secret in charts if not target.permits(secret.url))
    return replace(access, repositories=permitted, withheld=withheld, indirect=True)
