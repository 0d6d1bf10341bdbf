"""The similarity of a noisy 12-qubit state to the ideal one. Both are exact; qdebug also finds the lines' losses."""

import json
import random

WIDTH, LAYERS = 12, 4
RATES = {"error_rate_1q": 0.001, "error_rate_2q": 0.01}
AER = """
import sys
from qiskit import qasm2
from qiskit.quantum_info import Statevector
from qiskit_aer import AerSimulator, noise
circuit = qasm2.load(sys.argv[1])
ideal = Statevector(circuit).data
model = noise.NoiseModel()
model.add_all_qubit_quantum_error(noise.depolarizing_error(0.001, 1), ["ry", "rz"])
model.add_all_qubit_quantum_error(noise.depolarizing_error(0.01, 2), ["cx"])
circuit.save_density_matrix()
state = AerSimulator(method="density_matrix", noise_model=model).run(circuit).result().data()["density_matrix"].data
assert (ideal.conj() @ state @ ideal).real > 0.25
"""


def run(bench):
    chance, lines = random.Random(1), []
    for layer in range(LAYERS):
        lines += [f"{gate}({chance.uniform(0, 6):.4f}) q[{k}];" for k in range(WIDTH) for gate in ("ry", "rz")]
        lines += [f"cx q[{k}], q[{(k + 1 + layer) % WIDTH}];" for k in range(WIDTH)]
    gates = "\n".join(lines)
    head = f'OPENQASM 2.0;\ninclude "qelib1.inc";\nqreg q[{WIDTH}];\n'
    checked = bench.file("noisy.qasm", f"{head}{gates}\nassert-eq 0.5, q {{\n{gates}\n}}\n")
    own = bench.check(checked, 0, "--noise", bench.file("rates.json", json.dumps(RATES)))
    theirs = bench.peer("qiskit_aer", AER, bench.file("plain.qasm", head + gates))
    bench.compare(f"Noisy similarity, {WIDTH} qubits, {len(lines)} gates", own, "Aer's density matrix", theirs, 1)
