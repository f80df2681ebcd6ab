"""Which of Argo CD's credentials a render may use for what it fetches. No more than Argo CD would lend it."""

from dataclasses import replace

from gitops_check.argocd.secrets import Repository
from gitops_check.argocd.urls import normalize, repository_id
from gitops_check.render.result import Target
from gitops_check.sources.access import Access
from gitops_check.sources.credentials import credentials_for


def anonymous(access: Access) -> Access:
    return replace(access, repositories=())


def for_remote_base(access: Access, app_url: str, url: str) -> Access:
    """Those of the Application's own repository. Argo CD sends them to any host; here they stay with theirs."""
    if normalize(url) == normalize(app_url):
        return access
    own = credentials_for(app_url, access)
    if repository_id(url).partition("/")[0] != repository_id(app_url).partition("/")[0]:
        return replace(anonymous(access), complete=access.complete and not own.has_login)
    return replace(access, repositories=(Repository({**own.data, "url": url, "project": ""}),) if own.data else ())


def for_dependencies(target: Target) -> Access:
    """Those of the Helm repositories that the project permits."""
    ours = (each for each in target.access.repositories if each.project in ("", target.access.project))
    charts = (each for each in ours if each.data.get("type") in ("helm", "oci"))
    return replace(target.access, repositories=tuple(each for each in charts if target.permits(each.url)))
