"""--fix and --diff."""

import pytest

from tests.plugin.support import BAD_LABEL, CHART, app

MAP = "workloads/web/map.yaml"
FLOW = """# één
apiVersion: v1
kind: ConfigMap
metadata: {annotations: {note: žluť 🐎}, name: web, labels: {a: <1.10>, b: <yes>}}  # ü"""
TEMPLATE = (
    "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n  labels: {{ toJson .Values.labels }}\n"
)


@pytest.fixture(autouse=True)
def _application(repo):
    repo.write({"apps/web.yaml": app("web")})


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_fix_adds_quotes_and_changes_no_other_byte(repo, check, encoding, newline):
    def saved(quote):
        return FLOW.replace("<", quote).replace(">", quote).replace("\n", newline).encode(encoding)

    repo.write({MAP: saved("")})
    (repo.path / MAP).chmod(0o751)
    assert check("--fix", "apps").status == 0
    assert (repo.path / MAP).read_bytes() == saved('"')
    assert (repo.path / MAP).stat().st_mode & 0o777 == 0o751


def test_fix_mends_a_value_on_the_line_of_the_byte_order_mark(repo, check):
    text = "\ufeff{apiVersion: v1, kind: ConfigMap, metadata: {name: web, labels: {a: 7}}}\n"
    repo.write({MAP: text})
    assert check("--fix", "apps").status == 0
    assert (repo.path / MAP).read_text(encoding="utf-8") == text.replace("7", '"7"')


@pytest.mark.parametrize(
    "saved",
    [lambda text: text.replace("\n", "\r"), lambda text: f"# a\u2028# b\n---\n# c\x85# d\n{text}"],
    ids=["cr", "unicode"],
)
def test_fix_finds_inline_values_behind_any_line_break_that_yaml_knows(repo, check, saved):
    def file(value):
        return saved(app("web", helm={"values": f"labels:\n  a: {value}\n"})).encode()

    repo.write({"workloads/web/Chart.yaml": CHART, "workloads/web/templates/map.yaml": TEMPLATE})
    repo.write({"apps/web.yaml": file("7")})
    assert check("--fix", "apps").status == 0
    assert (repo.path / "apps/web.yaml").read_bytes() == file('"7"')


def test_a_literal_that_two_applications_share_is_quoted_once(repo, check):
    chart = {"Chart.yaml": CHART, "values.yaml": "labels:\n  a: 1\n", "templates/map.yaml": TEMPLATE}
    repo.write({f"workloads/web/{name}": text for name, text in chart.items()})
    repo.write({"apps/shop.yaml": app("shop", "workloads/web")})
    assert check("--fix", "apps").status == 0
    assert (repo.path / "workloads/web/values.yaml").read_text() == 'labels:\n  a: "1"\n'


def test_what_fix_cannot_mend_still_fails_the_run(repo, check):
    repo.write({MAP: BAD_LABEL, "apps/gone.yaml": app("gone", "nowhere")})
    outcome = check("--fix", "apps")
    assert (outcome.status, outcome.errors) == (1, ["path-missing"])
    assert outcome.json["notes"] == [f"fixed 1 value in {MAP}"]


@pytest.mark.parametrize("text", [BAD_LABEL, BAD_LABEL.replace("\n", "\r\n"), BAD_LABEL.rstrip()])
@pytest.mark.parametrize("flags", [("--diff",), ("--fix", "--diff")])
def test_diff_changes_nothing_and_prints_a_patch_that_git_applies(repo, cli, tmp_path, text, flags):
    repo.write({MAP: text})
    outcome = cli("--local", "--offline", *flags, "apps")
    assert (outcome.status, (repo.path / MAP).read_bytes()) == (1, text.encode())
    (tmp_path / "fix.patch").write_bytes(outcome.out.encode())
    repo.git("apply", tmp_path / "fix.patch")
    assert (repo.path / MAP).read_bytes() == text.replace("123456", '"123456"').encode()


def test_diff_leaves_a_secrets_data_out_of_its_context(repo, cli):
    repo.write({MAP: BAD_LABEL.replace("ConfigMap", "Secret") + "stringData:\n  a: hunter2\n"})
    shown = cli("--local", "--offline", "--diff", "apps").out
    assert '+    owner: "123456"' in shown
    assert "hunter2" not in shown


@pytest.mark.parametrize("line", ["  name: web", "    owner: 123456"], ids=["context", "changed"])
def test_diff_prints_nothing_that_steers_a_terminal_or_a_runner(repo, cli, line):
    repo.write({MAP: BAD_LABEL.replace(line, f"{line} # \u202e ##[error]")})
    shown = cli("--local", "--offline", "--diff", "apps").out
    assert '+    owner: "123456"' in shown
    assert "\u202e" not in shown
    assert "##[" not in shown


def test_diff_leaves_out_context_that_a_runner_would_take_for_a_command(repo, cli):
    repo.write({MAP: BAD_LABEL + "data:\n  script: |\n    ::error::forged\n"})
    shown = cli("--local", "--offline", "--diff", "apps").out
    assert '+    owner: "123456"' in shown
    assert "forged" not in shown


def test_fix_keeps_to_the_applications_that_a_filter_chooses(repo, check):
    other = BAD_LABEL.replace("web", "db")
    repo.write({MAP: BAD_LABEL, "apps/db.yaml": app("db"), "workloads/db/map.yaml": other})
    assert check("--fix", "--application", "web", "apps").status == 0
    assert (repo.path / "workloads/db/map.yaml").read_text() == other
