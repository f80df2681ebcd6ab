"""The failure for a version that a chart or an artifact does not have."""

from collections.abc import Collection

from gitops_check.argocd import semver
from gitops_check.base.failure import Failure
from gitops_check.base.suggest import did_you_mean
from gitops_check.sources.network.failures import REVISION
from gitops_check.sources.reasons import Reason


def missing_version(what: str, place: str, wanted: str, versions: Collection[str]) -> Failure:
    """`what` names the chart in the message, and `place` is its URL."""
    latest = semver.highest("*", versions)
    message, hint = f'{what} has no version "{wanted}"', f"the latest is {latest}" if latest else None
    if semver.is_range(wanted):
        message = f'no version of {what} matches "{wanted}"'
    elif version := semver.parse_version(wanted):
        series = (wanted, f"{version.major}.{version.minor}.x", f"{version.major}.x")
        near = next((found for constraint in series if (found := semver.highest(constraint, versions))), None)
        hint = f'did you mean "{near}"?' if near else hint
    else:
        hint = did_you_mean(wanted, versions) or hint
    facts = (place, wanted)
    return Failure("revision-missing", message, hint, field=REVISION, reason=Reason.VERSION_MISSING, facts=facts)
