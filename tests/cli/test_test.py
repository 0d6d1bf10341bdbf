from xml.etree import ElementTree

import pytest

from tests.support.commands import qdebug
from tests.support.programs import SAMPLES
from tests.support.suites import suite_text

# The shape of the QUTest paper's running example: a Bell pair against a reference, by chi-squared.
BELL = suite_text(
    "qubit[2] q; bit[2] m; bell(q); m = measure q;",
    *("shots 10000", "seed 42", "backend ideal"),
    *('expect distribution ref {"00": 0.5, "11": 0.5}', "expect distribution chi2 >= 0.05"),
    before="def bell(qubit[2] q) { h q[0]; cx q[0], q[1]; }",
)
MIXED = """OPENQASM 3; include "stdgates.inc";
qubit global_one; x global_one; assert-sup global_one;
def flip(qubit q) { bit m = 1; if (m) x q; }
def test_names_do_not_clash() { qubit[2] q; bit m; flip(q[1]); m = measure q[0];
  //% expect output m == 0
}
def test_asserts() { qubit[2] q; cx q[0], q[1];
  assert-ent q; // <b>&amp;</b>
}
def test_skipped() { qubit q;
  //% backend hardware
}
def test_crashes() { qubit[2] q; int k = 5; x q[k];
  //% expect depth < 3
}
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in (("bell.qasm", BELL), ("mixed.qasm", MIXED), ("other.qasm", "not even OpenQASM")):
        (tmp_path / name).write_text(text)
    return tmp_path


def statuses(*arguments):
    return {test["name"]: test["status"] for test in qdebug("test", *arguments, "--format", "json").json["tests"]}


def test_the_bell_example_passes_and_is_told_its_odds(folder):
    ran = qdebug("test", "bell.qasm")
    assert (ran.code, "by chance in about 5% of runs" in ran.out) == (0, True)
    assert "by chance" not in qdebug("test", "bell.qasm", "--exact").out


def test_the_sample_suite():
    report = qdebug("test", SAMPLES / "tests", "--cov", "--format", "json").json
    assert ([test["status"] for test in report["tests"]], report["coverage"]["gbc"]) == (["pass", "pass"], 80)
    assert qdebug("test", SAMPLES / "tests", "--fail-under", 90).code == 1


@pytest.mark.parametrize("jobs", [0, 2, "auto"])
def test_discovery_and_statuses(folder, jobs):
    assert list(statuses("-j", jobs).items()) == [
        ("test_it", "pass"),
        ("test_names_do_not_clash", "pass"),
        ("test_asserts", "fail"),
        ("test_skipped", "skip"),
        ("test_crashes", "error"),
    ]


def test_choosing_tests(folder):
    assert list(statuses("-k", "BELL or (s and not (crash or skip or clash))")) == ["test_it", "test_asserts"]
    assert [qdebug("test", "-k", words).code for words in ("clash", "asserts", "crash", "nothing", "a b")] == [
        0,
        1,
        2,
        2,
        2,
    ]


def test_a_failure_has_its_diagnosis_and_the_command_to_debug_it(folder):
    out = qdebug("test", "--test", "test_asserts").out
    assert "never acts: its control q[0] is always |0>" in out
    assert "next: qdebug debug mixed.qasm --test test_asserts" in out


def test_a_random_seed_is_printed_and_replays(folder):
    (folder / "bell.qasm").write_text(BELL.replace("//% seed 42", ""))
    (first,) = qdebug("test", "bell.qasm", "--format", "json").json["tests"]
    (again,) = qdebug("test", "bell.qasm", "--seed", first["seed"], "--format", "json").json["tests"]
    assert (again["counts"], "(seed " in qdebug("test", "bell.qasm").out) == (first["counts"], True)


def test_junit_keeps_markup_as_text(folder):
    qdebug("test", "--junit", "report.xml")
    root = ElementTree.parse(folder / "report.xml").getroot()
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["5", "1", "1"]
    assert "<b>&amp;</b>" in root.find(".//failure").text


def test_a_file_that_does_not_load_is_an_error_beside_the_other_results(folder):
    (folder / "mixed.qasm").write_text("def test_a() { qubit q; H q; }")
    assert (statuses(), qdebug("test").code) == ({"(file)": "error", "test_it": "pass"}, 2)


def test_a_projects_threshold_holds_where_coverage_is_asked_for(folder):
    (folder / "pyproject.toml").write_text("[tool.qdebug]\nfail-under = 90")
    flags = ([], ["--cov"], ["--lcov", "lcov.info"], ["--fail-under", 90], ["--fail-under", 0])
    assert [qdebug("test", "-k", "clash", *each).code for each in flags] == [0, 1, 1, 1, 0]
    assert "SF:mixed.qasm" in (folder / "lcov.info").read_text().splitlines()


def test_a_flag_turns_off_a_projects_exact(folder):
    (folder / "pyproject.toml").write_text("[tool.qdebug]\nexact = true")
    runs = [qdebug("test", "bell.qasm", "--format", "json", *flags) for flags in ([], ["--no-exact"])]
    assert [ran.json["tests"][0]["shots"] for ran in runs] == [None, 10000]


def test_the_cone_of_an_expectation_reaches_into_included_files(folder):
    (folder / "flip.inc").write_text("gate flip a {\n  x a;\n}\n")
    body = "qubit q; flip q; bit m = measure q;"
    (folder / "bell.qasm").write_text(suite_text(body, "expect output m == 0", before='include "flip.inc";'))
    assert "lines 1 and 2 of flip.inc can affect" in qdebug("test", "bell.qasm").out


def test_a_line_of_an_included_file_is_cited_with_that_file(write):
    write("lib.inc", "def look(qubit a) {\n  h a;\n  bit b = measure a;\n  assert-eq a { |0> }\n}\n")
    body = "def test_a() {\nqubit q;\nlook(q);\n//% expect gateset subset_of [x]\n}\n"
    write("a.qasm", f'OPENQASM 3; include "stdgates.inc"; include "lib.inc";\n{body}')
    out = qdebug("test", "a.qasm", "-v").out
    assert all(words in out for words in ("✗ lib.inc:4:", "`h` (lib.inc:2)", "of the main file"))
