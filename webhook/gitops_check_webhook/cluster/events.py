"""Events on an Application, which kubectl describe and Argo CD's UI both show."""

from collections.abc import Sequence
from datetime import UTC, datetime

from gitops_check.base.findings import Finding
from gitops_check.state.api import Api
from gitops_check.state.applications import StoredApplication

# One bad template can give hundreds of findings, and each Event is a write to etcd.
_MOST_EVENTS = 5
_MESSAGE_CHARACTERS = 1024


def report(api: Api, live: StoredApplication, findings: Sequence[Finding]) -> None:
    for each in sorted(findings, key=lambda finding: finding.severity != "error")[:_MOST_EVENTS]:
        reason = "Unverified" if each.severity == "unverified" else each.rule.title().replace("-", "")
        _create(api, live, "Warning", reason, f"{each.rule}: {each.message}" + (f"; {each.hint}" if each.hint else ""))


def report_mended(api: Api, live: StoredApplication) -> None:
    _create(api, live, "Normal", "Passed", "The Application passes gitops-check again")


def _create(api: Api, live: StoredApplication, kind: str, reason: str, message: str) -> None:
    namespace, _, name = live.id.partition("/")
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    about = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "namespace": namespace, "name": name}
    event = {
        "metadata": {"generateName": f"{name}-"},
        "involvedObject": {**about, "uid": live.uid},
        "type": kind,
        "reason": reason,
        "message": message[:_MESSAGE_CHARACTERS],
        "source": {"component": "gitops-check"},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
    api.request("POST", f"/api/v1/namespaces/{namespace}/events", body=event)
