"""No command loses a file."""

import json
import os
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from qdebug.cli.dispatch import run
from tests.support.commands import qdebug

PROGRAM = 'include "steps.txt"; def test_it() { qubit r; h r; assert-sup r; }'
FILES = {
    "a.qasm": f"qubit q; {PROGRAM}",
    "steps.txt": "h q;",
    "other.qasm": "qubit q;",
    "unnamed": "// A program without a suffix.\nOPENQASM 3;",
    "gates.inc": "",
    "cirq.json": '{\n  "cirq_type": "Circuit", "moments": []}',
    "counts.json": '{"0": 1}',
    "script.py": "raise SystemExit('it must not run')",
    "broken.qasm": 'include "broken.txt";',
    "main.quil": 'INCLUDE "part.txt"',
    "part.txt": "H 0",
    "broken.txt": "h (",
    "pyproject.toml": "[tool.qdebug]\nseed = 1",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "sub").mkdir()
    (tmp_path / "link.out").symlink_to("a.qasm")
    (tmp_path / "here").symlink_to(".")
    os.link(tmp_path / "a.qasm", tmp_path / "hard.out")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def assert_refused(words):
    ran = qdebug(*words.split())
    assert (ran.code, "would replace" in ran.out + ran.err, "passed" in ran.out) == (2, True, False)
    assert {name: Path(name).read_text() for name in FILES} == FILES


@pytest.mark.parametrize(
    "words", ["test --junit", "test --lcov", "coverage -o", "coverage --instrument -o", "translate --to qasm3 -o"]
)
@pytest.mark.parametrize(
    "output",
    ["a.qasm", "sub/../a.qasm", "new/../a.qasm", "here/a.qasm", "link.out", "hard.out", "steps.txt", "pyproject.toml"],
)
def test_no_output_replaces_what_is_read(folder, words, output):
    assert_refused(f"{words} {output} a.qasm")


@pytest.mark.parametrize(
    "words", ["test a.qasm --junit", "coverage a.qasm -o", "triage sub --html", "triage sub --store"]
)
@pytest.mark.parametrize("output", ["other.qasm", "unnamed", "gates.inc", "cirq.json", "script.py"])
def test_no_report_replaces_a_program(folder, words, output):
    assert_refused(f"{words} {output}")


@pytest.mark.parametrize(
    "words",
    [
        "translate script.py:circuit --to qiskit -o script.py",
        "coverage a.qasm --from-counts counts.json -o counts.json",
        "translate main.quil --to qasm3 -o part.txt",
        "coverage broken.qasm --format json -o broken.txt",
    ],
)
def test_nor_any_other_input(folder, words):
    assert_refused(words)


def test_two_reports_need_two_files_but_may_both_be_dropped(folder):
    assert "both name" in qdebug("test", "a.qasm", "--junit", "r", "--lcov", "./sub/../r").err
    assert qdebug("test", "a.qasm", "--junit", os.devnull, "--lcov", os.devnull).code == 0


@pytest.mark.parametrize(
    ("words", "start"),
    [
        ("coverage a.qasm -o x.HTML", "<!doctype html"),
        ("coverage a.qasm -o x.json", "{"),
        ("coverage a.qasm -o x.info", "tn:"),
        ("coverage a.qasm -o x.xml", "<?xml"),
        ("coverage a.qasm -o x.txt", "gate branches"),
        ("coverage a.qasm --format lcov -o x.html", "tn:"),
        ("translate a.qasm --to qasm3 -o other.qasm", "openqasm 3"),
    ],
)
def test_the_suffix_picks_the_format_and_an_earlier_output_is_replaced(folder, words, start):
    assert [qdebug(*words.split()).code for _ in range(2)] == [0, 0]
    assert Path(words.split()[-1]).read_text().lstrip().lower().startswith(start)


@pytest.mark.parametrize(
    "words", ["fix locked --apply 1", "refine locked --pin 2 --apply", "translate a.qasm --to qasm3 -o locked"]
)
def test_a_read_only_file_stays_as_it_is(folder, words):
    text = "qubit q; h q;\nassert-sup q;\n" if "refine" in words else "qubit q;\nz q;\nassert-sup q;\n"
    Path("locked").write_text(text)
    Path("locked").chmod(0o444)
    ran = qdebug(*words.split())
    assert (ran.code, "read-only" in ran.err, Path("locked").read_text()) == (2, True, text)


def test_sarif_has_no_parent_folders_and_no_lone_braces(folder, monkeypatch):
    (folder / "sub" / "open.qasm").write_text("qubit q; gate g a { h a;")
    monkeypatch.chdir(folder / "sub")
    run = json.loads(qdebug("check", "../sub/open.qasm", "../a.qasm", "--format", "sarif").out)["runs"][0]
    assert [each["location"]["uri"] for each in run["artifacts"]] == ["open.qasm", (folder / "a.qasm").as_uri()]
    assert "`{{`" in run["results"][0]["message"]["text"] or "`}}`" in run["results"][0]["message"]["text"]


@pytest.mark.parametrize(("name", "before"), [("lcov", "SF:"), ("cobertura", 'filename="')])
def test_nor_do_coverage_reports_have_parent_folders(folder, monkeypatch, name, before):
    (folder / "sub" / "b.qasm").write_text('qubit q; include "../steps.txt";')
    assert f"{before}steps.txt" in qdebug("coverage", "sub/b.qasm", "--format", name).out
    monkeypatch.chdir(folder / "sub")
    assert f"{before}{folder / 'steps.txt'}" in qdebug("coverage", "b.qasm", "--format", name).out


def test_a_report_to_the_log_that_stdout_appends_to_keeps_the_log(folder):
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log, redirect_stdout(log):
        assert run(["test", "a.qasm", "--junit", "log"]) == 0
    assert all(words in Path("log").read_text() for words in ("earlier", "1 passed", "<testsuites"))
