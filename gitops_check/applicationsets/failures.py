"""The two ways in which expanding can fail."""

from gitops_check.base.failure import Failure, FieldPath


def failed(message: str, field: FieldPath, hint: str | None = None) -> Failure:
    return Failure("render-failed", message, hint, field=field)


def unverified(cause: str, field: FieldPath, hint: str | None = None) -> Failure:
    hint = hint or "audit its Applications once they are in the cluster, or let the webhook check them"
    return Failure("render-failed", cause, hint, certain=False, field=field, cause=cause)
