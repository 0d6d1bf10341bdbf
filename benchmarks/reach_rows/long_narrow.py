"""200,000 gates on 12 qubits, where the work for each gate counts for more than arithmetic; and a long distribution."""

import programs as p
from peers import AER

WIDTH, GATES = 12, 200_000
# qulacs gets the least that can read these files. Its `RotX` and `RotZ` are OpenQASM's `rx` and `rz`.
QULACS = r"""
import re, sys, qulacs
from qulacs.state import partial_trace
circuit = qulacs.QuantumCircuit(12)
add = {"h": circuit.add_H_gate, "t": circuit.add_T_gate, "cx": circuit.add_CNOT_gate,
       "rx": circuit.add_RotX_gate, "rz": circuit.add_RotZ_gate}
call = re.compile(r"(?m)^(?!qreg)(\w+)(?:\((.*)\))? q\[(\d+)\](?:, q\[(\d+)\])?;")
for name, angle, first, second in call.findall(open(sys.argv[1]).read()):
    add[name](int(first), *([int(second)] if second else [float(angle)] if angle else []))
state = qulacs.QuantumState(12)
circuit.update_quantum_state(state)
assert circuit.get_gate_count() == 200_000
partial_trace(state, list(range(1, 11)))
"""
LISTING = """
import sys, qiskit.qasm2 as qasm2, qiskit_aer
circuit = qasm2.load(sys.argv[1], custom_instructions=qasm2.LEGACY_CUSTOM_INSTRUCTIONS)
circuit.save_probabilities_dict()
assert qiskit_aer.AerSimulator(method="statevector").run(circuit, shots=1).result().data()["probabilities"]
"""


def run(bench):
    for name, lines in (("h, t, rz, rx, cx", p.mixed_gates), ("u3, cx, cz, crz", p.random_gates)):
        text = p.program(WIDTH, [*lines(WIDTH, GATES), f"//% assert-ent q[0], q[{WIDTH - 1}];"])
        path, work = bench.file("long.qasm", text), f"{GATES:,} gates ({name}) on {WIDTH} qubits"
        own = bench.check(path)
        bench.compare(work, own, "Aer", bench.peer("qiskit_aer", AER, path, "statevector", 0, WIDTH - 1), 0.6)
        if lines is p.mixed_gates:
            bench.compare(work, own, "qulacs", bench.peer("qulacs", QULACS, path), 1)
    path = bench.file("spread.qasm", p.program(20, p.random_gates(20, 300)))
    bench.compare(
        "`run`, all outcomes of 20 qubits", bench.run(path), "Aer", bench.peer("qiskit_aer", LISTING, path), 1
    )
