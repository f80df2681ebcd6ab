"""Leaving a CRD's schema unparsed changes nothing that a check sees."""

import pytest

from gitops_check.render.output.parsing import parse, parse_here
from gitops_check.render.output.schemas import without_schemas

CRD = """\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  versions:
  - schema:
      openAPIV3Schema:
        description: |
          Text with a blank line.

          openAPIV3Schema:
        properties:
          size: {type: integer}
    name: v1
  - name: v2
    schema:
      openAPIV3Schema:
        type: object
  scope: Cluster
metadata:
  name: widgets.example.com
  labels: {version: 1.10}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: after}
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_schema_is_blanked_and_every_line_keeps_its_number(newline):
    blanked = without_schemas(text := CRD.replace("\n", newline))
    assert "integer" not in blanked and "object" not in blanked
    assert blanked.count("\n") == text.count("\n")
    assert parse([("crd.yaml", text)], whole=False) == parse_here([("crd.yaml", text)], False)


@pytest.mark.parametrize(
    ("line", "sound"),
    [
        ("size: {type: integer", False),
        ("size: {{ .Values.size }}", False),
        ("size: *nowhere", False),
        ('size: "a\\/b"', False),
        ("null: {}", False),
        ("size: a: b", False),
        ("\tsize: {}", False),
        ("size: &shared {type: integer}", True),
        ('size: "goes on\nat the margin"', True),
        ("# at the margin\n#\n          size: {}", True),
    ],
)
def test_what_is_wrong_or_odd_inside_a_schema_is_read_as_if_nothing_were_blanked(line, sound):
    texts = [("crd.yaml", CRD.replace("size: {type: integer}", line))]
    outcome = parse(texts, whole=False)
    assert outcome.encode() == parse_here(texts, False).encode()
    assert (outcome.failure is None) == sound


def test_only_a_crd_has_a_schema():
    text = CRD.replace("CustomResourceDefinition", "Widget")
    assert without_schemas(text) == text
