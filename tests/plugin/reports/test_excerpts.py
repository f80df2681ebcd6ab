"""The lines around a finding."""

from dataclasses import replace

import pytest

from tests.plugin.reports.support import LABEL, written


@pytest.mark.parametrize(
    "text",
    [
        "kind: Secret\nmetadata:\n  labels:\n    owner: 7\ndata:\n  a: hunter2\n",
        "data:\n  a: hunter2\nmetadata:\n  labels: {owner: 7}\n  name: x\nkind: Secret\n",
        "kind: Secret\nstringData:\n  file: |\n    owner: 7\n    hunter2\n",
        '{"kind": "Secret", "metadata": {"labels": {"owner: 7": 7}}, "data": {"a": "hunter2"}}\n',
        "kind: Secret\nmetadata:\n  annotations:\n    owner: 7\n    applied: |\n      hunter2\n",
        "kind: Secret\nowner: 7\n a: hunter2\n",
        "db:\n  password: hunter2\n  owner: 7\n",
        "db:\n  # password: hunter2\n  owner: 7\n",
        "owner: 7\ndb: {user: me, apiKey: hunter2}\n",
        "tls:\n  key: |\n    one\n    hunter2\nowner: 7\n",
        "- name: DB_PASSWORD\n  value: hunter2\n- owner: 7\n",
        "owner: 7\nargs: [--token=hunter2]\n",
        "owner: 7\nrepoURL: https://me:hunter2@git.example.com/ops.git\n",
        "owner: 7\nPGPASSWORD: hunter2\n",
        "owner: 7\nexample.com/auth-header: hunter2\n",
        "owner: 7\nheaders: {Authorization: hunter2}\n",
        "owner: 7\nsshPrivateKey: hunter2\n",
        "owner: 7\ntls:\n- key: hunter2\n",
        "owner: 7\nsalt: AAAAbbbbCCCCddddEEEEhunter2\n",
    ],
)
def test_an_excerpt_never_shows_a_secret(report, tmp_path, text):
    (tmp_path / "apps" / LABEL.file).write_text(text)
    line = next(number for number, each in enumerate(text.splitlines(), 1) if "owner: 7" in each)
    shown = written("text", replace(report, findings=[replace(LABEL, line=line)]))
    assert f"> {line} |" in shown
    assert "hunter2" not in shown


@pytest.mark.parametrize(
    "line",
    [
        "kargo.akuity.io/authorized-stage: shop:prod",
        "external-secrets.io/managed: web",
        "secretName: web-tls",
        "topologyKey: zone",
        "automountServiceAccountToken: false",
        "keycloak: {realm: shop}",
        "cache-bypass: cookie",
        "args: [--authority=shop, --token-path=/run/t]",
    ],
)
def test_an_excerpt_shows_what_only_sounds_like_a_credential(report, tmp_path, line):
    (tmp_path / "apps" / LABEL.file).write_text(f"{line}\n")
    assert f"> 1 | {line}\n" in written("text", replace(report, findings=[replace(LABEL, line=1)]))


@pytest.mark.parametrize("holder", ["tolerations", "matchExpressions"])
def test_an_excerpt_shows_the_key_of_a_label_or_a_taint(report, tmp_path, holder):
    (tmp_path / "apps" / LABEL.file).write_text(f"{holder}:\n- key: dedicated\n")
    assert "> 2 | - key: dedicated\n" in written("text", replace(report, findings=[replace(LABEL, line=2)]))
