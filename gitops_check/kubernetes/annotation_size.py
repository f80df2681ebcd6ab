"""The limit on an object's annotations, among which client-side apply keeps a copy of the whole object."""

from collections.abc import Iterator

from gitops_check.kubernetes.problems import Mode, Problem, Reason
from gitops_check.kubernetes.secrets import LAST_APPLIED, is_secret, json_size, read_concealed, value_size
from gitops_check.manifests.shapes import Json, map_at

ANNOTATION_BYTES = 256 * 1024


def check_annotation_size(body: Json, mode: Mode) -> Iterator[Problem]:
    """The few hundred bytes that Argo CD adds for tracking are not counted."""
    annotations = dict(map_at(body, "metadata", "annotations"))
    if mode is Mode.CLIENT_SIDE and annotations.pop(LAST_APPLIED, None):
        body = body | {"metadata": body["metadata"] | {"annotations": annotations}}
    size = sum(value_size(name) + value_size(value) for name, value in annotations.items())
    if size > ANNOTATION_BYTES:
        complaint = f"take {size // 1024} KiB, and may take at most 256"
        yield Problem(Reason.TOO_LARGE, ("metadata", "annotations"), complaint, "move the content to a ConfigMap")
    elif mode is Mode.CLIENT_SIDE and (size := size + len(LAST_APPLIED) + _applied_size(body)) > ANNOTATION_BYTES:
        complaint = f"takes {size // 1024} KiB, too much for the 256 KiB annotation that client-side apply copies it to"
        yield Problem(Reason.TOO_LARGE_TO_APPLY, (), complaint, "add the sync option ServerSideApply=true")


def _applied_size(body: Json) -> int:
    size = json_size(body)
    for field in ("data", "stringData") if is_secret(body) else ():
        for value in map_at(body, field).values():
            if concealed := read_concealed(value):
                written = 2 + 4 * -(-concealed.size // 3) if field == "data" else concealed.json_size
                size += written - json_size(value)
    return size
