"""CustomResourceDefinitions, but for their schemas, which `structural` judges."""

from gitops_check.kubernetes import formats
from gitops_check.kubernetes.formats import Format, pattern
from gitops_check.kubernetes.kinds.admission import CLIENT_CONFIG, check_review_versions
from gitops_check.kubernetes.kinds.checks import (
    REQUIRED,
    Check,
    alike,
    at_most,
    each,
    equals,
    fields,
    forbidden,
    formatted,
    must_be,
    not_blank,
    one_of,
    required,
    unless_zero,
    when,
)
from gitops_check.kubernetes.kinds.common import KIND
from gitops_check.kubernetes.kinds.field import Field
from gitops_check.kubernetes.kinds.relations import has_problem, named_list
from gitops_check.kubernetes.kinds.structural import check_root_schema
from gitops_check.kubernetes.kinds.versions import with_consequence
from gitops_check.kubernetes.problems import Consequence, Reason

_NAME = formatted(formats.LETTER_FIRST_LABEL)
_GROUP = Format(
    "a domain with a dot",
    "write it like example.com",
    lambda group: "." in group and formats.DNS_SUBDOMAIN.matches(group),
    253,
)
_APPROVAL = Format(
    "an approval",
    "write the address of the API's review, or start it with unapproved",
    pattern(r"(?s)unapproved.*|\w+://[^/\s]+.*"),
)


def _json_path(start: str) -> Check:
    return formatted(Format(f"a JSON path that starts with {start}", None, lambda path: path.startswith(start)))


def _list_kind_differs(names: Field) -> None:
    if names["kind"] and names["kind"].text == names["listKind"].text:
        names["listKind"].conflict("to the same as kind")


def _one_is_stored(versions: Field) -> None:
    if (stored := sum(bool(version["storage"]) for version in versions)) != 1:
        versions.refuse(Reason.CONFLICT, f"has {stored} versions with storage: true, and needs exactly one")


_COLUMN = fields(
    name=REQUIRED,
    type=required(one_of("integer number string boolean date")),
    format=one_of("int32 int64 float double byte date date-time password"),
    jsonPath=required(_json_path(".")),
)
_SCALE = fields(
    specReplicasPath=required(_json_path(".spec.")),
    statusReplicasPath=required(_json_path(".status.")),
    labelSelectorPath=when(lambda path: not path.text.startswith(".spec."), _json_path(".status.")),
)
_VERSION = fields(
    when(lambda version: not version["deprecated"], fields(deprecationWarning=forbidden("unless deprecated is true"))),
    name=required(_NAME),
    schema=required(fields(openAPIV3Schema=required(check_root_schema))),
    additionalPrinterColumns=each(_COLUMN),
    subresources=fields(scale=_SCALE),
    deprecationWarning=not_blank(at_most(256)),
)
_CONVERSION = fields(
    when(
        equals("strategy", "Webhook"),
        fields(
            webhook=required(
                fields(clientConfig=required(CLIENT_CONFIG), conversionReviewVersions=required(check_review_versions))
            )
        ),
    ),
    when(
        equals("strategy", "None"),
        fields(
            webhook=fields(
                **alike("clientConfig conversionReviewVersions", unless_zero(forbidden("unless strategy is Webhook")))
            )
        ),
    ),
    strategy=required(one_of("None Webhook")),
)


def _name_and_approval(definition: Field) -> None:
    group, plural = definition["spec"]["group"], definition["spec"]["names"]["plural"]
    if (
        (name := definition["metadata"]["name"])
        and group
        and plural
        and not (has_problem(group) or has_problem(plural))
    ):
        must_be(f"{plural.text}.{group.text}", "to match spec.names.plural and spec.group")(name)
    if f".{group.text}".endswith((".k8s.io", ".kubernetes.io")):
        approval = definition["metadata"]["annotations"]["api-approved.kubernetes.io"]
        required(formatted(_APPROVAL))(approval)


CUSTOM_RESOURCE_DEFINITION = fields(
    _name_and_approval,
    spec=required(
        fields(
            group=required(formatted(_GROUP)),
            scope=required(one_of("Namespaced Cluster")),
            names=required(
                fields(
                    _list_kind_differs,
                    plural=required(_NAME),
                    singular=_NAME,
                    kind=required(KIND),
                    listKind=KIND,
                    **alike("shortNames categories", each(_NAME)),
                )
            ),
            versions=required(named_list(_VERSION), _one_is_stored),
            conversion=_CONVERSION,
            preserveUnknownFields=unless_zero(
                # A CRD that was first created as v1beta1 may keep it.
                with_consequence(Consequence.MAY_FAIL, forbidden("to true in a new CRD"))
            ),
        )
    ),
)
