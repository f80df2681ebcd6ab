"""What an Application's own status says is wrong with it."""

from typing import NamedTuple

from gitops_check.argocd.urls import redact
from gitops_check.manifests.shapes import Json, list_at, map_at, text_at

SYNC_FAILED = "SyncFailed"
# A failed sync may quote every object that it tried to apply, and thousands of statuses are kept in memory.
_MESSAGE_CHARACTERS = 400


class Trouble(NamedTuple):
    """An error that Argo CD reports."""

    # A condition's type, such as ComparisonError, or SYNC_FAILED.
    type: str
    # Empty in a snapshot, since it may quote anything that the Application renders.
    message: str = ""


def trouble_in(status: Json) -> Trouble | None:
    """A failed deletion matters most. Next is a failed sync, whose SyncError condition only repeats it."""
    errors = {
        kind: text_at(condition, "message")
        for condition in list_at(status, "conditions")
        if (kind := text_at(condition, "type")).endswith("Error")
    }
    if "DeletionError" in errors:
        return Trouble("DeletionError", _one_line(errors["DeletionError"]))
    operation = map_at(status, "operationState")
    phase = text_at(operation, "phase")
    # Between retries, which may go on for ever, the phase stays Running.
    if phase in ("Failed", "Error") or (phase == "Running" and operation.get("retryCount")):
        return Trouble(SYNC_FAILED, _one_line(_sync_message(operation)))
    return next((Trouble(kind, _one_line(message)) for kind, message in errors.items()), None)


def _sync_message(operation: Json) -> str:
    """The operation's own message may say no more than that some task failed."""
    results = list_at(operation, "syncResult", "resources")
    failed = next((result for result in results if text_at(result, "status") == SYNC_FAILED), None)
    if failed:
        return f"{text_at(failed, 'kind')} {text_at(failed, 'name')}: {text_at(failed, 'message')}"
    return text_at(operation, "message")


def _one_line(message: str) -> str:
    text = " ".join(redact(message[: 10 * _MESSAGE_CHARACTERS]).split())
    return text if len(text) <= _MESSAGE_CHARACTERS else f"{text[:_MESSAGE_CHARACTERS]}..."
