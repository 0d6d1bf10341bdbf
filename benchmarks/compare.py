"""Times `qdebug compare` on 12 qubits and 400 gates against the three SDKs' own import and stepping.

Run `python benchmarks/compare.py`. Each measurement is a fresh process. CPU time includes qdebug's workers.
"""

from __future__ import annotations

import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from qdebug import load
from qdebug.sdks.translation import translate

QUBITS, GATES, ROUNDS, MOST = 12, 400, 3, 2.0

# Each is appended to the program's translation, and takes a copy of the state after every gate.
STEPPING = {
    "qiskit": f"""
from qiskit.quantum_info import Statevector
state = Statevector.from_int(0, 2**{QUBITS})
for each in circuit.data:
    state = state.evolve(each.operation, [circuit.find_bit(qubit).index for qubit in each.qubits])
""",
    "cirq": """
import numpy
state = cirq.StateVectorSimulationState(qubits=q, initial_state=0, dtype=numpy.complex128)
for each in circuit.all_operations():
    cirq.act_on(each, state)
    state.target_tensor.copy()
""",
    "pyquil": f"""
from pyquil.simulation import NumpyWavefunctionSimulator
simulator = NumpyWavefunctionSimulator({QUBITS})
for each in program.instructions:
    simulator.do_gate(each).wf.copy()
""",
}


def random_program() -> str:
    rng, lines = random.Random(0), ["OPENQASM 2.0;", 'include "qelib1.inc";', f"qreg q[{QUBITS}];"]
    gates = [("h", 1), ("t", 1), ("rx({})", 1), ("ry({})", 1), ("rz({})", 1), ("cx", 2), ("cu1({})", 2), ("ccx", 3)]
    for name, width in rng.choices(gates, k=GATES):
        operands = ", ".join(f"q[{qubit}]" for qubit in rng.sample(range(QUBITS), width))
        lines.append(f"{name.format(rng.uniform(0, 6))} {operands};")
    return "\n".join(lines) + "\n"


def timed(*arguments: str) -> tuple[float, float]:
    """Wall and CPU seconds."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> int:
    text = random_program()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "random.qasm")
        path.write_text(text)
        commands = {sdk: ["-c", translate(load(text), sdk) + code] for sdk, code in STEPPING.items()}
        commands["compare, native lanes"] = ["-m", "qdebug", "compare", str(path), "--on", "qiskit,cirq,pyquil"]
        commands["compare, default lanes"] = ["-m", "qdebug", "compare", str(path)]
        rounds = [{name: timed(*command) for name, command in commands.items()} for _ in range(ROUNDS)]
    best = {name: [min(each[name][k] for each in rounds) for k in (0, 1)] for name in commands}
    sums = [sum(best[sdk][k] for sdk in STEPPING) for k in (0, 1)]
    print(f"{'':24}{'wall':>8}{'CPU':>8}   as a multiple of the SDKs' sum")
    for name, (wall, cpu) in best.items():
        print(f"{name:24}{wall:7.2f}s{cpu:7.2f}s   {wall / sums[0]:.2f}, {cpu / sums[1]:.2f}")
    return int(best["compare, default lanes"][1] > MOST * sums[1])


if __name__ == "__main__":
    sys.exit(main())
