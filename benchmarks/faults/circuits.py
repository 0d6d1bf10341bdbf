"""Working programs, each with an `assert-eq` on its final state. Amplitudes are Qiskit's."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from qiskit import QuantumCircuit, qasm2, transpile
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Statevector

QUBITS, GATES = 13, 430
_MOST_QUBITS, _FEWEST_GATES, _MOST_GATES = 15, 10, 1000
_BASIS = [
    "h",
    "x",
    "y",
    "z",
    "s",
    "sdg",
    "t",
    "tdg",
    "rx",
    "ry",
    "rz",
    "p",
    "u",
    "cx",
    "cz",
    "cp",
    "cry",
    "swap",
    "ccx",
]
_MQT_BENCH = {
    "ae": 7, "bv": 10, "cdkm_ripple_carry_adder": 8, "dj": 10, "draper_qft_adder": 8, "ghz": 12, "graphstate": 10,
    "grover": 4, "qaoa": 8, "qft": 8, "qftentangled": 8, "qnn": 8, "qpeexact": 8, "qpeinexact": 8,
    "vqe_real_amp": 8, "vqe_su2": 8, "vqe_two_local": 6, "wstate": 10,
}  # fmt: skip


@dataclass(frozen=True)
class Subject:
    """`text` has no measurements, and no assertion yet."""

    name: str
    text: str
    assertion: str


def random_circuits(count: int, as_amplitudes: bool) -> Iterator[Subject]:
    """As MQT Bench makes its own: by Qiskit's `random_circuit`, from gates on one to four qubits.

    Reading 8,192 amplitudes takes most of a check's time and so flatters the ratio; by default the circuit is expected.
    """
    for seed in range(count):
        circuit = random_circuit(QUBITS, GATES, max_operands=4, seed=seed)
        del circuit.data[GATES:]
        text = _written(circuit)
        gates = " ".join(text.splitlines()[3:])
        name = f"random-{seed}"
        yield _subject(name, text, circuit) if as_amplitudes else Subject(name, text, f"assert-eq q {{ {gates} }}\n")


def mqt_bench() -> Iterator[Subject]:
    import numpy as np
    from mqt.bench import BenchmarkLevel, get_benchmark

    for name, width in _MQT_BENCH.items():
        circuit = get_benchmark(name, BenchmarkLevel.ALG, width, random_parameters=False)
        angles = np.random.default_rng(0).uniform(0, np.pi, circuit.num_parameters).round(4)
        circuit = circuit.assign_parameters(angles).remove_final_measurements(inplace=False)
        circuit = transpile(circuit, basis_gates=_BASIS, optimization_level=0)
        if _fits(circuit):
            yield _subject(f"mqt-{name}", _written(circuit), circuit)


def qasmbench(folder: Path) -> Iterator[Subject]:
    """The small and medium programs that measure only at their end, as they are written."""
    for path in sorted([*folder.glob("small/*.qasm"), *folder.glob("medium/*.qasm")]):
        text = path.read_text()
        width = int(match[1]) if (match := re.search(r"_n(\d+)$", path.stem)) else _MOST_QUBITS + 1
        if width > _MOST_QUBITS or re.search(r"^\s*(if|reset)\b", text, re.MULTILINE):
            continue
        try:
            circuit = qasm2.loads(text, custom_instructions=qasm2.LEGACY_CUSTOM_INSTRUCTIONS)
        except qasm2.QASM2ParseError:
            continue
        circuit.remove_final_measurements()
        if "measure" not in circuit.count_ops() and _fits(circuit):
            yield _subject(path.stem, re.sub(r"^\s*measure .*\n?", "", text, flags=re.MULTILINE) + "\n", circuit)


def _fits(circuit: QuantumCircuit) -> bool:
    return _FEWEST_GATES <= circuit.size() <= _MOST_GATES


def _written(circuit: QuantumCircuit) -> str:
    lines = ["OPENQASM 2.0;", 'include "qelib1.inc";', f"qreg q[{circuit.num_qubits}];"]
    for step in (step for step in circuit.data if step.name != "barrier"):
        angles = f"({', '.join(repr(float(angle)) for angle in step.params)})" if step.params else ""
        lines.append(f"{step.name}{angles} {', '.join(f'q[{circuit.find_bit(each).index}]' for each in step.qubits)};")
    return "\n".join(lines) + "\n"


def _subject(name: str, text: str, circuit: QuantumCircuit) -> Subject:
    registers = ", ".join(re.findall(r"^\s*qreg\s+(\w+)", text, re.MULTILINE))
    state, width = Statevector(circuit).data, circuit.num_qubits
    kept = [(index, value) for index, value in enumerate(state) if abs(value) > 1e-12]
    if 4 * len(kept) > len(state):
        written = ", ".join(f"{value.real:.12f}{value.imag:+.12f}i" for value in state)
    else:
        written = " + ".join(f"({value.real:.12f}{value.imag:+.12f}i)|{index:0{width}b}>" for index, value in kept)
    return Subject(name, text, f"assert-eq {registers} {{ {written} }}\n")
