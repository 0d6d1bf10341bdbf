"""An input that is huge or endless gets a verdict or a message, and never a hang or a traceback."""

import json

import pytest

from qdebug.sdks.scripts.notebooks import MAGIC, without_magics
from tests.support.commands import qdebug
from tests.support.manual import ROOT


def test_a_noise_file_with_an_endless_number(tmp_path):
    rates = tmp_path / "rates.json"
    rates.write_text('{"error_rate_1q": ' + "1" * 5000 + "}")
    assert "has a number that is too long" in qdebug("check", ROOT / "samples/noise/ghz.qasm", "--noise", rates).out


def test_a_stim_tag_that_never_closes(tmp_path):
    circuit = tmp_path / "open.stim"
    circuit.write_text("H[first 0\nM 0\n")
    assert "error[syntax-error]" in qdebug("check", circuit).out


def test_a_table_of_a_thousand_counts(tmp_path):
    table = ", ".join(f'"{outcome:010b}": {2**-10}' for outcome in range(2**10))
    program = tmp_path / "even.qasm"
    program.write_text(f"qreg q[10]; creg c[10]; h q; measure q -> c; assert-counts c {{ {table} }}")
    assert qdebug("check", program).code == 0


def test_more_shots_than_a_float_can_count(tmp_path):
    program, counts = tmp_path / "zero.qasm", tmp_path / "slices/counts.json"
    program.write_text("qreg q[1]; assert-that expval(Z(q[0])) >= 0.9;")
    qdebug("slices", program, "-o", counts.parent)
    counts.write_text(json.dumps({"0": 10**400}))
    assert "there are more than 9,007," in qdebug("check", program, "--counts", counts).out


def test_a_cell_with_too_many_magics():
    assert without_magics("%pwd\n" * 20).count(MAGIC) == 20
    with pytest.raises(SyntaxError, match="more than 500 magics"):
        without_magics("%pwd\n" * 501)
