"""What all commands have in common."""

import io
import os
import shlex
import subprocess
import sys

import click
import pytest

from qdebug.cli.dispatch import qdebug as group
from tests.support.commands import qdebug

COMMANDS = group.list_commands(click.Context(group))


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_examples_and_bad_usage_exits_2(name):
    helped, misused = qdebug(name, "--help"), qdebug(name, "--no-such-flag")
    assert (helped.code, f"  qdebug {name}" in helped.out) == (0, True)
    assert (misused.code, f"see `qdebug {name} --help`" in misused.err) == (2, True)


def test_the_list_of_commands_is_not_cut_short():
    assert "..." not in qdebug("--help").out.partition("Commands:")[2]


def test_version():
    assert qdebug("--version").out.startswith("qdebug 0.")


def test_shell_completion():
    words = {"_QDEBUG_COMPLETE": "bash_complete", "COMP_WORDS": "qdebug check --eng", "COMP_CWORD": "2"}
    ran = subprocess.run([sys.executable, "-m", "qdebug"], env=os.environ | words, capture_output=True, text=True)
    assert ran.stdout.split() == ["plain,--engine"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "lib").mkdir()
    (tmp_path / "src").mkdir()
    (tmp_path / "lib" / "turn.inc").write_text("gate turn(t) a { rx(t) a; }")
    (tmp_path / "src" / "a.qasm").write_text('include "turn.inc"; input float t; qubit q; turn(t) q; assert-sup q;')
    monkeypatch.chdir(tmp_path / "src")
    return lambda settings: (tmp_path / "pyproject.toml").write_text(f"[tool.qdebug]\n{settings}")


def test_project_settings_are_defaults(project):
    project('include-dir = "lib"\ninput = { t = 0.5, elsewhere = 1 }\nfail-under = 90\nmax-paths = 1e3')
    assert [qdebug("check", "a.qasm", *flags).code for flags in ([], ["--input", "t=pi"])] == [0, 1]


def next_step(ran):
    return shlex.split(ran.out.partition("next: qdebug ")[2].splitlines()[0])


@pytest.mark.parametrize("typed", [False, True])
def test_each_next_step_runs_as_it_is_printed(project, tmp_path, monkeypatch, typed):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    project("" if typed else 'include-dir = "lib"\ninput = { t = 0, elsewhere = 1 }')
    flags = ["-I", "../lib", "--input", "t=0", "--input", "elsewhere=1", "--max-paths", "2k"] * typed
    with (tmp_path / "src" / "a.qasm").open("a") as file:
        file.write("def test_it() { qubit r; turn(t) r; assert-sup r; }")
    fix, debug = next_step(qdebug("check", ".", *flags)), next_step(qdebug("test", *flags))
    assert fix == ["fix", "a.qasm", *["-I", "../lib", "--input", "t=0", "--max-paths", "2000"] * typed]
    assert "assert-sup fails" in qdebug(*debug, "-ex", "continue").out
    assert (qdebug(*next_step(qdebug(*fix))).code, qdebug("check", ".", *flags).code) == (0, 0)


def test_reports_name_a_projects_included_files_by_relative_paths(project):
    project('include-dir = "lib"\ninput = { t = 1 }')
    files = qdebug("coverage", "--format", "json").json["files"]
    assert [file["path"] for file in files] == ["a.qasm", "../lib/turn.inc"]


@pytest.mark.parametrize("words", ["translate a.qasm --to qasm3 -o", "coverage -o", "test --junit", "test --lcov"])
def test_an_output_file_gets_its_folder_and_a_dash_is_stdout(tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.qasm").write_text("qubit r; def test_it() { qubit q; h q; assert-sup q; }")
    assert qdebug(*words.split(), "new/folder/file").code == 0
    first_line = (tmp_path / "new/folder/file").read_text().splitlines()[0]
    assert first_line in qdebug(*words.split(), "-").out.splitlines()
    assert "cannot write" in qdebug(*words.split(), "a.qasm/file").err


@pytest.mark.parametrize("name", ["test", "triage", "morph"])
def test_jobs_are_a_number_or_auto(name):
    assert "neither `auto` nor a number" in qdebug(name, "-j", "-1", "nothing").err


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("engin = 1", "did you mean `engine`"),
        ('engine = "x"', "`engine` is wrong"),
        ("seed = [1]", "one value"),
        ("=", "TOML"),
    ],
)
def test_a_bad_setting_names_its_file(project, settings, words):
    project(settings)
    ran = qdebug("check", "a.qasm")
    assert (ran.code, words in ran.err, "pyproject.toml" in ran.err) == (2, True, True)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize(("words", "code"), [("check - >&-", 1), ("--help >/dev/full", 2), ("run - >/dev/full", 2)])
def test_an_output_that_cannot_be_written(words, code):
    command = ["sh", "-c", f'"$0" -m qdebug {words}', sys.executable]
    ran = subprocess.run(command, input="qubit q; assert-sup q;", capture_output=True, text=True)
    assert (ran.returncode, "Traceback" in ran.stderr) == (code, False)


@pytest.mark.parametrize("name", ["check", "fix", "refine"])
def test_an_undecided_assertion_names_the_flag(tmp_path, name):
    (tmp_path / "a.qasm").write_text("qubit[12] q; rx(1) q; cx q[0], q[1:11]; assert-ent q;")
    ran = qdebug(name, tmp_path / "a.qasm", "--engine", "dense", "--max-memory", "20KB")
    assert (ran.code, "--max-memory" in ran.out + ran.err) == (3, True)
