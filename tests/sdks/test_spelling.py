"""Each SDK's spelling, against the SDK itself."""

import importlib

import pytest

import qdebug
from qdebug.language.gates.table import STANDARD_GATES
from qdebug.sdks.registry import SDKS

GATES = ["h", "s", "sdg", "tdg", "rx", "cx", "cz", "cp", "swap", "iswap", "ccx", "cswap"]
STARTS = {
    "qiskit": "circuit = qiskit.QuantumCircuit(3); q = range(3)",
    "cirq": "q = cirq.LineQubit.range(3); circuit = cirq.Circuit(cirq.I.on_each(q))",
    "pyquil": "q = range(3); circuit = pyquil.Program([pyquil.gates.I(k) for k in q])",
}


def qualified(name, module):
    return f"{module}.{name}"


@pytest.mark.parametrize("sdk", SDKS)
def test_gate_calls_mean_the_gates_that_they_spell(sdk):
    names, spelling = {sdk: pytest.importorskip(sdk)}, SDKS[sdk].spelling()
    importlib.import_module(spelling.gate_module or sdk)
    python, qasm = [STARTS[sdk]], ["qubit[3] q;"]
    for gate in GATES:
        spec = STANDARD_GATES[gate]
        angles, qubits = ["0.3"] * len(spec.parameters), [f"q[{k}]" for k in range(spec.controls + spec.targets)]
        call = spelling.gate_call(gate, angles, qubits, qualified)
        python.append(
            spelling.adding_form.format(circuit="circuit", part=call) if spelling.gate_module else f"circuit.{call}"
        )
        qasm.append(f"{gate}({', '.join(angles)}) {', '.join(qubits)};".replace("()", ""))
    exec("\n".join(python), names)
    assert qdebug.compare(names["circuit"], "\n".join(qasm)).ok


@pytest.mark.parametrize(
    ("sdk", "name", "added", "expected"),
    [("qiskit", "cx", 1, "ccx"), ("cirq", "CCX", -1, "CNOT"), ("pyquil", "PHASE", 1, "CPHASE"), ("cirq", "H", 1, None)],
)
def test_names_with_more_or_fewer_controls(sdk, name, added, expected):
    assert SDKS[sdk].spelling().with_controls(name, added) == expected
