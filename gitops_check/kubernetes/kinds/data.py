"""ConfigMaps and Secrets. A Secret's values are concealed here, so only their size and traits are known."""

import math

from gitops_check.kubernetes import formats
from gitops_check.kubernetes.kinds.checks import fields, keys
from gitops_check.kubernetes.kinds.field import Field
from gitops_check.kubernetes.problems import Reason
from gitops_check.kubernetes.secrets import decode_base64, read_concealed, value_size

_DATA_BYTES = 1024 * 1024
_KEYS = keys(formats.DATA_KEY)
# By a Secret's type, the keys that it must have.
_NEEDED_KEYS = {
    "kubernetes.io/tls": ("tls.crt", "tls.key"),
    "kubernetes.io/dockercfg": (".dockercfg",),
    "kubernetes.io/dockerconfigjson": (".dockerconfigjson",),
    "kubernetes.io/ssh-auth": ("ssh-privatekey",),
}


def _refuse_size(field: Field, size: int) -> None:
    if size > _DATA_BYTES:
        field.refuse(Reason.TOO_LARGE, f"holds {math.ceil(size / 1024)} KiB, and may hold at most 1024", "split it")


def _config_map(config_map: Field) -> None:
    text, binary = config_map["data"], config_map["binaryData"]
    for entry in binary:
        if entry.key in (text.value or {}):
            Field(None, entry.report, binary, entry.key).refuse(
                Reason.DUPLICATE, "is also under data", "remove one of the two"
            )
    size = sum(value_size(entry.value) for entry in text) + sum(
        len(decode_base64(entry.text) or b"") for entry in binary
    )
    _refuse_size(text if text else binary, size)


def _secret(secret: Field) -> None:
    entries = {entry.key: entry for entry in (*secret["data"], *secret["stringData"])}
    holder = secret["stringData" if secret["stringData"] and not secret["data"] else "data"]
    _refuse_size(holder, sum(value_size(entry.value) for entry in entries.values()))
    kind = secret["type"].text
    for key in _NEEDED_KEYS.get(kind, ()):
        if key not in entries:
            holder[key].missing(f"the type {kind} needs it")
        elif kind.endswith("ssh-auth") and not entries[key]:
            entries[key].refuse(Reason.MISSING, f"is empty, and the type {kind} needs it")
        elif "docker" in kind and not (
            (value := read_concealed(entries[key].value)) and (value.json or value.placeholder)
        ):
            entry = entries[key]
            Field(None, entry.report, entry.parent, key).refuse(
                Reason.BAD_FORMAT, "is not a JSON object", 'write it like {"auths": {}}'
            )
    if kind == "kubernetes.io/basic-auth" and not entries.keys() & {"username", "password"}:
        holder["username"].missing(f"the type {kind} needs it or password")
    if kind == "kubernetes.io/service-account-token":
        account = secret["metadata"]["annotations"]["kubernetes.io/service-account.name"]
        if not account:
            account.missing(f"the type {kind} needs it")


CONFIG_MAP = fields(_config_map, data=_KEYS, binaryData=_KEYS)
SECRET = fields(_secret, data=_KEYS, stringData=_KEYS)
