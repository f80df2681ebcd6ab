"""Tries the webhook from outside, as any client of the API server meets it."""

import re
import secrets

from gitops_check.state.api import Api, ApiError
from gitops_check_plugin.commands.doctor.result import Result, Status

# A denial reaches a client only as text. Rule names are public, so a webhook of any release uses these.
_RULES = ("project-missing", "destination-invalid")


def send_broken_application(api: Api, namespace: str, labels: dict[str, str]) -> tuple[Result, bool]:
    """The result, and whether it explains itself. If it does not, the cause is somewhere in the installation."""
    missing = f"gitops-check-doctor-{secrets.token_hex(4)}"
    # Broken in two ways, since the configuration may ignore a rule. With no project, nothing is fetched for it.
    source = {"repoURL": "https://git.example.com/none.git", "path": "app"}
    spec = {"project": missing, "destination": {"name": missing}, "source": source}
    metadata = {"name": missing, "labels": labels}
    body = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec}
    path = f"/apis/argoproj.io/v1alpha1/namespaces/{namespace}/applications"
    warnings: list[str] = []
    try:
        api.request("POST", path, body=body, params={"dryRun": "All"}, warnings=warnings)
    except ApiError as error:
        if not error.status:
            raise
        return _refused(error.message.replace(missing, "doctor"))
    return _admitted(warnings)


def _refused(message: str) -> tuple[Result, bool]:
    if "failed calling webhook" in message and "gitops-check" in message:
        # The start of the message quotes the secret path.
        reason = message.rpartition('": ')[2]
        return Result(Status.FAIL, f"The API server cannot call the webhook, and refuses Applications: {reason}"), False
    if "denied the request" in message and any(rule in message for rule in _RULES):
        return Result(Status.OK, "The webhook denied a dry run of a broken Application."), True
    return Result(Status.FAIL, f"The dry run was refused before the webhook judged it: {message}"), True


def _admitted(warnings: list[str]) -> tuple[Result, bool]:
    if any(rule in warning for warning in warnings for rule in _RULES):
        text = "The webhook answers, but only warns of a broken Application. To deny, set the chart's mode to enforce."
        return Result(Status.FAIL, text), True
    if ours := re.search(r'gitops-check: (.*)"', "\n".join(warnings)):
        return Result(Status.FAIL, f"The webhook answers, but admitted a broken Application: {ours[1]}"), True
    return Result(Status.FAIL, "A dry run of a broken Application was admitted."), False
