"""A pod's volumes."""

from gitops_check.kubernetes import formats
from gitops_check.kubernetes.kinds.checks import (
    alike,
    all_of,
    between,
    each,
    fields,
    forbidden,
    formatted,
    needs,
    quantity,
    required,
)
from gitops_check.kubernetes.kinds.common import DNS_LABEL, DNS_SUBDOMAIN, RELATIVE_PATH, TEMPLATE_METADATA
from gitops_check.kubernetes.kinds.environment import RESOURCE_REFERENCE, VOLUME_FIELD_REFERENCE
from gitops_check.kubernetes.kinds.field import Field
from gitops_check.kubernetes.kinds.relations import at_most_one, exactly_one, refuse_repeats
from gitops_check.kubernetes.kinds.storage import CLAIM_TEMPLATE_SPEC, CSI_DRIVER_NAME, SHARED_SOURCES
from gitops_check.kubernetes.problems import Reason


def _file_mode(mode: Field) -> None:
    if not 0 <= mode.number <= 0o777:
        hint = "write an octal mode with its leading zero, such as 0644, or in decimal, such as 420"
        mode.refuse_value(Reason.OUT_OF_RANGE, "and must be from 0 to 511, which is 0777 in octal", hint)


_FILE_PATH = required(
    formatted(
        formats.RELATIVE_PATH._replace(
            matches=lambda path: not path.startswith("..") and formats.RELATIVE_PATH.matches(path)
        )
    )
)
_KEYS = each(needs("key", path=_FILE_PATH, mode=_file_mode))
_DOWNWARD_FILES = each(
    fields(
        exactly_one("fieldRef resourceFieldRef"),
        path=_FILE_PATH,
        mode=_file_mode,
        fieldRef=VOLUME_FIELD_REFERENCE,
        resourceFieldRef=all_of(RESOURCE_REFERENCE, needs("containerName")),
    )
)
_PROJECTION = fields(
    at_most_one("secret configMap downwardAPI serviceAccountToken"),
    secret=needs("name", items=_KEYS),
    configMap=needs("name", items=_KEYS),
    downwardAPI=fields(items=_DOWNWARD_FILES),
    serviceAccountToken=fields(path=_FILE_PATH, expirationSeconds=between(600, 2**32)),
)


def _paths_differ(sources: Field) -> None:
    kinds = ("secret", "configMap", "downwardAPI")
    refuse_repeats(item["path"] for source in sources for kind in kinds for item in source[kind]["items"])


_CLAIM_TEMPLATE = fields(
    metadata=fields(
        TEMPLATE_METADATA, **alike("name generateName namespace", forbidden("in the template of an ephemeral volume"))
    ),
    spec=required(CLAIM_TEMPLATE_SPEC),
)
_SOURCES = SHARED_SOURCES | {
    "emptyDir": fields(sizeLimit=quantity()),
    "secret": needs("secretName", items=_KEYS, defaultMode=_file_mode),
    "configMap": needs("name", items=_KEYS, defaultMode=_file_mode),
    "downwardAPI": fields(items=_DOWNWARD_FILES, defaultMode=_file_mode),
    "projected": fields(sources=all_of(each(_PROJECTION), _paths_differ), defaultMode=_file_mode),
    "persistentVolumeClaim": needs("claimName"),
    "ephemeral": fields(volumeClaimTemplate=required(_CLAIM_TEMPLATE)),
    "csi": fields(driver=required(CSI_DRIVER_NAME), nodePublishSecretRef=fields(name=required(DNS_SUBDOMAIN))),
    "gitRepo": needs("repository", directory=RELATIVE_PATH),
}
# A volume with no source is an emptyDir.
VOLUME = fields(at_most_one(" ".join(_SOURCES)), name=required(DNS_LABEL), **_SOURCES)
