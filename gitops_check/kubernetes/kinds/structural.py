"""What the API server asks of a CRD's schema: that it is structural, and that its lists and defaults make sense."""

from gitops_check.kubernetes.kinds.checks import (
    alike,
    each,
    fields,
    forbidden,
    must_be,
    needs,
    not_blank,
    one_of,
    unless_zero,
    when,
)
from gitops_check.kubernetes.kinds.field import Field
from gitops_check.kubernetes.kinds.relations import has_problem, only_with, unique
from gitops_check.kubernetes.problems import Reason, wrong_type
from gitops_check.kubernetes.schemas.builtin import builtin_type
from gitops_check.kubernetes.schemas.node import Definitions
from gitops_check.kubernetes.structure.constraints import compile_pattern
from gitops_check.kubernetes.structure.walker import Dialect, Walker

_KEEPS_UNKNOWN = "x-kubernetes-preserve-unknown-fields"
_INT_OR_STRING = "x-kubernetes-int-or-string"
_LIST_TYPE = "x-kubernetes-list-type"
_LIST_KEYS = "x-kubernetes-list-map-keys"
_MAP_TYPE = "x-kubernetes-map-type"
_TYPE = one_of("object array string integer number boolean")
_UNSUPPORTED = "id $ref $schema definitions dependencies patternProperties additionalItems"
# A schema with no other keyword needs only its type looked at, which is true of most.
_PLAIN_KEYWORDS = frozenset(
    (
        "type",
        "description",
        "format",
        "properties",
        "required",
        "items",
        "enum",
        "minimum",
        "maximum",
        "minLength",
        "maxLength",
    )
)


def _pattern(expression: Field) -> None:
    if compile_pattern(expression.text) is None:
        expression.refuse_value(
            Reason.BAD_FORMAT, "not a regular expression that Go reads", "it has no look-ahead or look-behind"
        )


def _branch(branch: Field) -> None:
    """Under allOf, anyOf, oneOf and not, a schema may only narrow."""
    for name in branch.present("type", "description", "default", "nullable", "title"):
        unless_zero(forbidden("under allOf, anyOf, oneOf or not"))(branch[name])


def _list_keys(schema: Field) -> None:
    only_with(_LIST_TYPE, "map", _LIST_KEYS, needed=True)(schema)
    items = schema["items"]
    if schema[_LIST_TYPE].text != "map" or not isinstance(items.value, dict) or has_problem(items):
        return
    unique()(schema[_LIST_KEYS])
    for key in schema[_LIST_KEYS]:
        inner = items["properties"][key.text]
        if not inner.given:
            key.refuse_value(Reason.UNRESOLVED, "and the list's entries have no such property")
        elif key.text not in (items["required"].value or ()) and not inner["default"].given:
            key.refuse_value(Reason.CONFLICT, "and a key must be required or have a default")


def _default(schema: Field) -> None:
    default = schema["default"]
    # The defaults of an embedded object's metadata follow rules of their own.
    if default.given and "metadata" not in schema.path and not has_problem(schema):
        walker = Walker(Dialect.CUSTOM, server_side=True, budget=schema.report.budget)
        walker.walk(default.value, Definitions().node(schema.value), default.path)
        schema.report.problems.extend(walker.problems)


def _closed_or_open(schema: Field) -> None:
    if not isinstance(others := schema["additionalProperties"].value, dict | bool | None):
        schema.report.problems.append(wrong_type(schema["additionalProperties"].path, others, ("object", "boolean")))
    if (
        schema["properties"]
        and schema["additionalProperties"].given
        and schema["additionalProperties"].value is not True
    ):
        schema["additionalProperties"].conflict("together with properties")


_RARE_KEYWORDS = fields(
    _closed_or_open,
    _list_keys,
    only_with("type", "array", _LIST_TYPE),
    only_with("type", "object", _MAP_TYPE),
    _default,
    pattern=_pattern,
    uniqueItems=unless_zero(forbidden("to true in a CRD", f"use {_LIST_TYPE}: set")),
    # The long way to write int-or-string is the one place for a type.
    anyOf=when(lambda branches: [branch["type"].text for branch in branches] != ["integer", "string"], each(_branch)),
    **alike("allOf oneOf", each(_branch)),
    **alike(_UNSUPPORTED, unless_zero(forbidden("in a CRD"))),
    **{
        "not": _branch,
        _KEEPS_UNKNOWN: must_be(True, "if it is set"),
        _LIST_TYPE: not_blank(one_of("atomic set map")),
        _MAP_TYPE: not_blank(one_of("atomic granular")),
        "x-kubernetes-validations": each(needs("rule")),
    },
)


def _check_schema(schema: Field) -> None:
    keywords = schema.value or {}
    if kind := keywords.get("type"):
        _TYPE(schema["type"])
    elif not (keywords.get(_INT_OR_STRING) or keywords.get(_KEEPS_UNKNOWN)):
        schema["type"].missing("every part of a CRD's schema needs one")
    for inner in schema["properties"] if "properties" in keywords else ():
        _check_schema(inner)
    if isinstance(keywords.get("additionalProperties"), dict):
        _check_inner(schema["additionalProperties"])
    if isinstance(keywords.get("items"), dict):
        _check_inner(schema["items"])
    elif kind == "array":
        schema["items"].missing("an array needs one schema for its entries")
    if not _PLAIN_KEYWORDS.issuperset(keywords):
        _RARE_KEYWORDS(schema)


def _check_inner(schema: Field) -> None:
    """The published schema lets `items` and `additionalProperties` be anything, so nothing has checked their types."""
    walker = Walker(Dialect.BUILT_IN)
    walker.walk(schema.value, builtin_type("apiextensions.v1.JSONSchemaProps"), schema.path)
    if undecodable := [problem for problem in walker.problems if problem.reason is not Reason.UNKNOWN_FIELD]:
        schema.report.problems.extend(undecodable)
    else:
        _check_schema(schema)


def check_root_schema(root: Field) -> None:
    _check_schema(root)
    unless_zero(must_be("object", "at the top of a schema"))(root["type"])
    for name, kind in (("apiVersion", "string"), ("kind", "string"), ("metadata", "object")):
        unless_zero(must_be(kind, f"for {name}"))(root["properties"][name]["type"])
    fields(
        nullable=unless_zero(forbidden("at the top of a schema")),
        additionalProperties=forbidden("at the top of a schema"),
    )(root)
    for inner in root["properties"]["metadata"]["properties"]:
        if inner.key not in ("name", "generateName"):
            inner.conflict("in a CRD, which may narrow only metadata's name and generateName")
