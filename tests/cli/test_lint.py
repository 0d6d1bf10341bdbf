import pytest

from tests.support.commands import qdebug

SUSPECT = "qubit[2] q; qubit spare;{}\n{}\ncx q[0], q[1];{}\n"


@pytest.fixture
def lint(tmp_path):
    def run(text, *flags):
        (tmp_path / "a.qasm").write_text(text)
        ran = qdebug("lint", tmp_path / "a.qasm", "--format", "json", *flags)
        (file,) = ran.json["files"]
        return ran.code, [each["code"] for each in file["errors"] + file["warnings"]]

    return run


def test_warnings_fail_only_a_strict_run(lint):
    text, both = SUSPECT.format("", "", ""), ["unused-qubit", "control-never-fires"]
    assert (lint(text), lint(text, "--strict")) == ((0, both), (1, both))
    assert lint(text, "--strict", "--disable", "unused-qubit") == (1, both[1:])
    assert lint(text, "--strict", "--disable", ",".join(both)) == (0, [])


@pytest.mark.parametrize(
    ("comments", "left"),
    [
        ((" // qdebug: ignore[unused-qubit]", "", ""), ["control-never-fires"]),
        ((" // qdebug: ignore[control-never-fires]", "", ""), ["unused-qubit", "control-never-fires"]),
        (("", "// qdebug: ignore[control-never-fires] on purpose", ""), ["unused-qubit"]),
        (("", "", " /* qdebug: ignore */"), ["unused-qubit"]),
        (("", "", " // qdebug: ignore-file[unused-qubit, control-never-fires]"), []),
        ((" // qdebug: ignore[unused-qbit]", "", " // qdebug: ignore"), ["unused-qubit", "unknown-rule"]),
    ],
)
def test_comments_silence_warnings(lint, comments, left):
    assert lint(SUSPECT.format(*comments)) == (0, left)


def test_warnings_from_reading_can_be_silenced_too(lint):
    text = "qubit q; rx(1/2) q;"
    assert (lint(text), lint(text + " // qdebug: ignore[integer-division]")) == ((0, ["integer-division"]), (0, []))


def test_a_pragma_error_is_an_error_that_no_comment_silences(lint, tmp_path):
    text = "// qdebug: ignore-file\ndef test_a() {\n  //% expect depth\n}"
    assert lint(text) == (2, ["invalid-pragma"])
    assert "//% expect depth <= 10" in qdebug("lint", tmp_path / "a.qasm").out


def test_an_unknown_rule_is_a_usage_error():
    ran = qdebug("lint", "a.qasm", "--disable", "unused-qubits")
    assert (ran.code, "did you mean `unused-qubit`" in ran.err) == (2, True)


@pytest.mark.parametrize(
    "text",
    [
        "creg c[0]; qreg q[1]; h q;",
        "qubit q; while (true) { h q; measure q; }",
        "qubit[900000] q; h q;",
        "qubit q; for int i in [0:1000000000] { h q; }",
        "qubit q; bit b; while (true) { h q; b = measure q; if (b) x q; }",
        "opaque o a; qubit q; o q; int zero; rx(1 / zero) q;",
    ],
)
def test_huge_endless_and_unrunnable_programs_are_left_alone(lint, text):
    assert lint(text) == (0, [])


def test_lint_reports_every_error_without_running(write):
    endless = "OPENQASM 3; qubit q; while (true) { x q; } assert-sup q;"
    ran = qdebug("lint", write("a.qasm", "qreg q[1];\nH q;\nx r;"), write("b.qasm", endless), "--format", "json")
    assert (ran.code, [[error["line"] for error in file["errors"]] for file in ran.json["files"]]) == (2, [[2, 3], []])
