import base64
import copy
import json

import pytest

from gitops_check.kubernetes.secrets import LAST_APPLIED, conceal, is_concealed, read_concealed

KEY = b"key"


def secret(**fields):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, **fields}


def encoded(text):
    return base64.b64encode(text.encode()).decode()


@pytest.mark.parametrize(
    "fields",
    [
        {"stringData": {"password": "hunter2"}},
        {"data": {"password": "hunter2"}},
        {"stringdata": {"password": "hunter2"}},
        {"stringData": "hunter2"},
        {"stringData": [{"hunter2": "hunter2"}, "hunter2"]},
        {"stringData": {"password": {"hunter2": "hunter2"}, "pin": 73914, "ratio": 73914.5}},
        {"metadata": {"name": "db", "stringData": {"password": "hunter2"}}},
        {"metadata": {"name": "db", "annotations": {LAST_APPLIED: '{"stringData": {"password": "hunter2"}}'}}},
        {"apiVersion": None, "stringData": {"password": "hunter2"}},
    ],
)
def test_no_value_is_left_wherever_it_was_written(fields):
    body = secret(**fields)
    original = copy.deepcopy(body)
    concealed = conceal(body, KEY)
    assert "hunter2" not in json.dumps(concealed)
    assert "73914" not in json.dumps(concealed)
    assert body == original
    assert conceal(concealed, b"another key") == concealed


def test_equal_values_are_equal_under_data_and_string_data_but_not_under_another_key():
    body = secret(data={"a": encoded("one"), "b": encoded("two")}, stringData={"a": "one"})
    concealed = conceal(body, KEY)
    assert concealed["data"]["a"] == concealed["stringData"]["a"] != concealed["data"]["b"]
    assert conceal(body, b"another key")["data"]["a"] != concealed["data"]["a"]
    assert is_concealed(concealed["data"]["a"])
    assert not is_concealed("one")


def test_what_validation_needs_is_kept():
    values = {"config": encoded('{"auths": {}}'), "raw": "not base64", "vault": "<path:kv/db#password>", "empty": ""}
    data = conceal(secret(data=values | {"pin": 1234, "on": True, "none": None}), KEY)["data"]
    assert read_concealed(data["config"])[1:] == (13, 17, True, True, False)
    assert not read_concealed(data["raw"]).base64
    assert read_concealed(data["vault"]).placeholder
    assert [repr(data[name]) for name in ("empty", "pin", "on", "none")] == ["''", "0", "False", "None"]


@pytest.mark.parametrize("head", [{"kind": "ConfigMap"}, {"apiVersion": "secretsmanager.aws.upbound.io/v1beta1"}])
def test_other_kinds_are_left_alone(head):
    body = secret(data={"a": "b"}) | head
    assert conceal(body, KEY) is body
