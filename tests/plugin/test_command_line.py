"""Arguments, inputs, exit statuses and behaviour as a process."""

import contextlib
import json
import os
import pty
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from gitops_check.rules.catalogue import RULES
from gitops_check_plugin.cli.arguments import parse
from gitops_check_plugin.cli.interface import COMMANDS
from tests.lab.objects import application, dump
from tests.lab.repos import Repo, write_files
from tests.plugin.support import BAD_LABEL, CHART, URL, app, workloads

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def sound(repo):
    repo.write(workloads("web") | {"apps/web.yaml": app("web")})
    return repo


def started(*argv, **options):
    return subprocess.run(argv, capture_output=True, text=True, timeout=60, **options)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["audti"], 'did you mean "audit"?'),
        (["aps"], 'did you mean "apps"?'),
        (["--ofline"], 'did you mean "--offline"?'),
        (["audit", "--fix"], "--fix is not a flag of audit, only of check"),
        (["-o", "sariff"], 'did you mean "sarif"?'),
        (["-o", "json", "-o", "sarif"], "json and sarif would both go to standard output"),
        (["-o", "json=apps"], "cannot write apps"),
        (["--fail-on", "error,warnings"], 'did you mean "warning"?'),
        (["--base"], "expected one argument"),
        (["--base", "--local"], "--base: expected one argument"),
        (["--local=yes"], "does not take a value"),
        (["--only-changed"], "--only-changed needs a revision to compare with"),
        (["--kube-version", "latest"], "as X.Y, such as 1.33"),
        (["--kube-version", "133"], "as X.Y, such as 1.33"),
        (["-l", "team in a"], '-l cannot read "team in a"'),
        (["recover", "--run-plugins"], "only of check, audit, tree"),
        (["--repo", "nonsense"], "--repo takes URL=DIR"),
        (["--repo", "https://me:hunter2@example.com/a=nowhere"], "https://example.com/a is mapped to nowhere"),
        (["--local", "--context", "prod"], "cannot be used together"),
        (["--context", "prod"], "there is no kubeconfig"),
        (["--kubeconfig", "nowhere"], "no such file"),
        (["--snapshot", "apps/web.yaml"], "it is not a snapshot"),
        (["--snapshot", "nowhere"], "nowhere: No such file"),
        (["--config", "apps/web.yaml"], "is not a setting"),
        (["apps", "--set", "a=b"], "Helm chart"),
        (["workloads"], "no Application or ApplicationSet was found in workloads"),
        (["explain", "resource-shard"], 'did you mean "resource-shared"?'),
        (["completion", "zhs"], 'did you mean "zsh"?'),
        (["doctor", "now"], "doctor takes no arguments"),
        (["audit"], "audit needs a cluster"),
        (["tree", "--owner-of", "web"], "--owner-of takes KIND/NAMESPACE/NAME"),
    ],
    ids=lambda each: " ".join(each) if isinstance(each, list) else "",
)
def test_bad_usage_is_one_line_that_says_what_to_do(sound, cli, words, message):
    outcome = cli(*words)
    assert (outcome.status, len(outcome.err.splitlines())) == (2, 1)
    assert message in outcome.err


@pytest.mark.parametrize("version", ["1.33", "v1.33", "v1.33.2-eks-1"])
def test_a_kubernetes_version_is_reduced_to_major_and_minor(version):
    assert parse(["audit", "--kube-version", version], "gitops-check").kube_version == "1.33"


def test_an_unexpected_exception_is_one_line_too(sound, cli, monkeypatch):
    monkeypatch.setattr("gitops_check_plugin.commands.check.run", lambda options: 1 / 0)
    outcome = cli()
    assert (outcome.status, len(outcome.err.splitlines())) == (2, 1)
    assert "internal error (ZeroDivisionError" in outcome.err


def test_json_has_the_documented_shape(sound, check):
    sound.write({"workloads/web/map.yaml": BAD_LABEL})
    report = check("apps").json
    assert report["version"] == 1
    assert (
        report["applications"][0].items()
        >= {
            "root": "apps",
            "namespace": "argocd",
            "name": "web",
            "verdict": "fail",
            "cluster": "https://kubernetes.default.svc",
        }.items()
    )
    assert (
        report["findings"][0].items()
        >= {
            "rule": "label-not-string",
            "severity": "error",
            "root": "apps",
            "application": "argocd/web",
            "file": "workloads/web/map.yaml",
            "line": 6,
        }.items()
    )
    assert [(each["repository"], each["title"]) for each in report["revisions"]] == [(URL, "the working tree")]


@pytest.mark.parametrize(
    "words",
    [
        ["apps"],
        ["check", "-f", "apps/"],
        ["-fapps/web.yaml", "apps"],
        ["--", "apps"],
        ["-f", "-"],
        ["-"],
        ["./audit"],
        ["-f=apps"],
    ],
)
def test_every_way_of_naming_the_input_reads_it_once(sound, check, words):
    sound.write({"audit/web.yaml": app("web")})
    outcome = check(*words, stdin=app("web").encode("utf-16"))
    assert [(each["name"], each["verdict"]) for each in outcome.json["applications"]] == [("web", "pass")]


def test_a_folder_that_git_ignores_is_read_when_it_is_named(sound, check):
    sound.write({".gitignore": "out/\n", "out/gone.yaml": app("gone", "nowhere"), "apps/out/gone.yaml": app("x", "y")})
    assert (check("apps").errors, check("out").errors) == ([], ["path-missing"])


def test_a_folder_outside_git_works_with_repo(tmp_path, monkeypatch, check):
    overlay = {"base/web.yaml": app("web"), "base/kustomization.yaml": "resources: [web.yaml]\n"}
    write_files(tmp_path / "plain", workloads("web") | overlay | {"prod/kustomization.yaml": "resources: [../base]\n"})
    (tmp_path / "elsewhere").mkdir()
    for folder, top in (("plain", "."), ("elsewhere", "../plain")):
        monkeypatch.chdir(tmp_path / folder)
        outcome = check(f"{top}/prod", "--repo", f"{URL}={top}")
        assert [each["verdict"] for each in outcome.json["applications"]] == ["pass"]


def test_another_repository_is_read_from_its_checkout(sound, tmp_path, check):
    Repo(tmp_path / "other").commit({"web/map.yaml": BAD_LABEL})
    sound.write({"apps/web.yaml": dump(application("web", "https://git.example.com/other.git", "web"))})
    outcome = check("apps", "--repo", "git@git.example.com:other=../other")
    assert [each["file"] for each in outcome.findings("error")] == ["../other/web/map.yaml"]


def test_fail_on_decides_the_exit_status(sound, check):
    sound.write({"apps/web.yaml": dump(application("web", "https://git.example.com/other.git", "web"))})
    assert [check("--fail-on", each).status for each in ("error", "error,warning", "unverified")] == [0, 0, 1]


def test_several_reports_are_written_in_one_run_with_paths_from_the_repository_root(sound, cli, monkeypatch):
    sound.write({"workloads/web/map.yaml": BAD_LABEL})
    monkeypatch.chdir("apps")
    outcome = cli("--local", "-o", "text", "-o", "github", "-o", "gitlab=out/quality.json")
    assert "  at ../workloads/web/map.yaml:6" in outcome.out
    assert "\n::error file=workloads/web/map.yaml,line=6," in outcome.out
    assert json.loads(Path("out/quality.json").read_text())[0]["location"]["path"] == "workloads/web/map.yaml"


def test_a_missing_helm_is_said_once(sound, check, tmp_path, monkeypatch):
    sound.write({f"apps/{name}.yaml": app(name, "chart") for name in ("web", "db")} | {"chart/Chart.yaml": CHART})
    (tmp_path / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path))
    (finding,) = check().json["findings"]
    assert (finding["severity"], len(finding["applications"])) == ("unverified", 2)
    assert "helm is not installed" in finding["message"]
    assert "install" in finding["hint"]


@pytest.mark.parametrize("program", ["gitops-check", "kubectl gitops-check", "argocd gitops-check"])
def test_help_has_examples_under_the_name_it_was_called_by(program):
    done = started(*program.split(), "tree", "--help")
    assert f"usage: {program} tree" in done.stdout
    assert f"  {program} tree --owner-of Deployment/shop/web" in done.stdout


def test_a_small_check_imports_nothing_slow(sound):
    imports = started(sys.executable, "-X", "importtime", "-m", "gitops_check_plugin", "apps").stderr
    modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "yaml" in modules
    assert not modules & {"kubernetes", "requests", "cryptography", "flask"}


@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour_unless_no_color_is_set(sound, variables, coloured):
    screen, terminal = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | {"TERM": "xterm"}
    subprocess.run(["gitops-check"], stdout=terminal, env=environment | variables, check=True, timeout=60)
    shown = os.read(screen, 10_000)
    for each in (screen, terminal):
        os.close(each)
    assert (b"\x1b[" in shown) == coloured


def test_a_closed_pipe_ends_the_program_in_silence(sound):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(["gitops-check"], stdout=writer, stderr=subprocess.PIPE, timeout=60)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@contextlib.contextmanager
def waiting_for_git(repo, number, handler):
    """The program and its git, which waits for a silent server. A background job would inherit an ignored SIGINT."""
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        repo.write({"web.yaml": dump(application("web", f"git://127.0.0.1:{silent.getsockname()[1]}/a.git", "web"))})
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with (
            subprocess.Popen(["gitops-check"], preexec_fn=lambda: signal.signal(number, handler), **pipes) as process,
            silent.accept()[0],
        ):
            yield process, psutil.Process(process.pid).children(recursive=True)


def test_a_long_run_shows_progress_and_ctrl_c_ends_it_cleanly(repo):
    with waiting_for_git(repo, signal.SIGINT, signal.SIG_DFL) as (process, _):
        assert any("checking web.yaml" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=20)
    assert (process.returncode, out, err.splitlines()[-1]) == (130, "", "gitops-check: interrupted")
    assert "Traceback" not in err


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_time_out_or_a_closed_terminal_stops_the_tools_too(repo, number):
    with waiting_for_git(repo, number, signal.SIG_DFL) as (process, tools):
        process.send_signal(number)
        assert process.wait(20) == 128 + number
        _, alive = psutil.wait_procs(tools, timeout=5)
        assert tools
        assert [tool for tool in alive if tool.status() != psutil.STATUS_ZOMBIE] == []


def test_a_run_under_nohup_outlives_its_terminal(repo):
    with waiting_for_git(repo, signal.SIGHUP, signal.SIG_IGN) as (process, _):
        process.send_signal(signal.SIGHUP)
        process.send_signal(signal.SIGTERM)
        assert process.wait(20) == 128 + signal.SIGTERM


def test_an_abandoned_thread_skips_the_libraries_teardown_but_not_the_clean_up():
    script = """
import atexit, sys, threading
from gitops_check_plugin.commands import explain
from gitops_check_plugin.main import main

def run(options):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    atexit.register(print, "cleaned up")
    return 1

explain.run = run
atexit.register(print, "torn down")
sys.exit(main())
"""
    done = started(sys.executable, "-c", script, "explain")
    assert (done.returncode, done.stdout) == (1, "cleaned up\n")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["au"], ["audit", ":0"]),
        (["apps", "au"], [":0"]),
        (["tree", "--own"], ["--owner-of", ":4"]),
        (["tree", "-o", "m"], ["mermaid", ":4"]),
        (["--fail-on=error,u"], ["error,unverified", ":4"]),
        (["explain", "umb"], ["umbrella-self-prune", ":4"]),
    ],
)
def test_kubectl_completes_commands_flags_and_values(words, expected):
    answer = started("kubectl", "__complete", "gitops-check", *words).stdout
    assert [line.partition("\t")[0] for line in answer.splitlines()] == expected


def test_bash_completes_with_the_printed_script():
    script = 'eval "$(gitops-check completion bash)"; COMP_LINE="gitops-check -o j"; COMP_POINT=17; _gitops_check'
    assert started("bash", "-c", script + '; echo "${COMPREPLY[@]}"').stdout == "json junit\n"


def test_explain_gives_a_rules_own_words(cli):
    assert [line.split()[0] for line in cli("explain").out.splitlines()] == list(RULES)
    assert RULES["path-missing"].remedy in " ".join(cli("explain", "path-missing").out.split())


def test_the_rule_catalogue_is_not_stale(cli):
    current = (DOCS / "rules.md").read_text(encoding="utf-8")
    assert cli("explain", "-o", "markdown").out == current, "run: gitops-check explain -o markdown=docs/rules.md"


def test_the_manual_names_every_command_and_flag():
    manual = (DOCS / "cli.md").read_text(encoding="utf-8")
    names = {*COMMANDS, *(name for command in COMMANDS.values() for flag in command.flags for name in flag.opts)}
    assert [name for name in sorted(names) if f"`{name}" not in manual] == []
