"""Public programs with reference values: MQT Debugger's tests, QASMBench and the OpenQASM examples."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

import qdebug
from qdebug.language.program.expressions import Measure
from qdebug.runtime.options import Options
from qdebug.runtime.outputs import sampled_counts
from tests.support.corpus import corpus_files
from tests.support.programs import executed, final_state, first_error, probabilities


@pytest.mark.parametrize("path", corpus_files("corpus/mqt-debugger/*.qasm"))
def test_mqt_debugger(path):
    result = qdebug.check(path)
    assert not result.errors or result.checked_nothing
    if not path.with_suffix(".out").exists():
        marked = [k for k, line in enumerate(path.read_text().splitlines(), 1) if "(fails)" in line]
        assert not marked or [hit.line for hit in result.failures] == marked
        return
    state, bits, failures = path.with_suffix(".out").read_text().split("---")
    # There, rounded amplitudes fail against the state that they mean.
    assert len(result.failures) == (3 if path.stem == "fail_eq" else int(failures))
    assert abs(np.vdot(final_state(path), [complex(part) for part in state.split(",")])) == pytest.approx(1, abs=1e-3)
    if expected := "".join(reversed(re.findall(r"= ?([01])", bits))):
        assert probabilities(path) == pytest.approx({expected: 1})


@pytest.mark.parametrize("path", corpus_files("corpus/qasmbench/*/*.qasm"))
def test_qasmbench(path):
    expected = json.loads((path.parents[1] / "expected.json").read_text())[f"{path.parent.name}/{path.name}"]
    if "invalid" in expected:
        assert first_error(path).line == int(expected["invalid"].split(",")[0])
    elif "dynamic" in expected:
        assert sum(sampled_counts(qdebug.load(path), Options(), 2).counts.values()) == 2
    elif "reduced" in expected:
        program = qdebug.load(path)
        gates = tuple(each for each in program.statements if not isinstance(getattr(each, "value", None), Measure))
        run = executed(replace(program, statements=gates))
        numbers = {run.qubits.name(qubit): qubit for qubit in range(len(run.qubits))}
        for entry in expected["reduced"]:
            reference = np.array(entry["real"]) + 1j * np.array(entry["imag"])
            qubits = [numbers[name] for name in entry["qubits"]]
            found = run.state.engine_for(qubits).reduced_state(qubits)
            assert np.abs(found - reference).max() < (1e-6 if path.parent.name == "large" else 1e-7)
    else:
        (hit,) = qdebug.check(path.read_text() + "\nassert-ent q[0], q[1];").assertions
        assert (hit.verdict, "--max-memory" in hit.message) == ("undecided", True)


# Where each example that cannot run stops, and a word of the reason.
STOPS = {
    "arrays": (76, "already declared"),
    "cphase": (9, "`q` is not declared"),
    "dd": (25, "3 parameters"),
    "gateteleport": (12, "`vote` is an `extern`"),
    "msd": (48, "out of range"),
    "scqec": (53, "a subroutine, not a gate"),
    "t1": (45, "`tabulate` is an `extern`"),
    "varteleport": (31, "a subroutine, not a gate"),
    "vqe": (25, "one qubit"),
}


@pytest.mark.parametrize("path", corpus_files("corpus/openqasm-examples/*.qasm"))
def test_openqasm_example_runs_or_says_why_not(path):
    if path.stem in STOPS:
        error, (line, word) = first_error(path), STOPS[path.stem]
        assert (error.line, word in error.message) == (line, True), error
    else:
        assert [error.code for error in qdebug.check(path).errors] == ["nothing-checked"]
