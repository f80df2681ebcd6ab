"""Words a chart's or an artifact's missing version."""

from collections.abc import Collection

from gitops_check.argocd import semver
from gitops_check.base.failure import Failure
from gitops_check.base.suggest import did_you_mean
from gitops_check.sources.network.failures import REVISION


def missing_version(what: str, wanted: str, versions: Collection[str]) -> Failure:
    latest = semver.highest("*", versions)
    hint = f"the latest is {latest}" if latest else None
    if semver.is_range(wanted):
        return Failure("revision-missing", f'no version of {what} matches "{wanted}"', hint, field=REVISION)
    if version := semver.parse_version(wanted):
        series = (wanted, f"{version.major}.{version.minor}.x", f"{version.major}.x")
        near = next((found for each in series if (found := semver.highest(each, versions))), None)
        hint = f'did you mean "{near}"?' if near else hint
    else:
        hint = did_you_mean(wanted, versions) or hint
    return Failure("revision-missing", f'{what} has no version "{wanted}"', hint, field=REVISION)
