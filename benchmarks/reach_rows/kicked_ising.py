"""One qubit's Z after five steps of the kicked Ising model on a heavy-hex lattice of 127 qubits. Both are exact."""

import json
from itertools import pairwise

ANGLE, STEPS, QUBIT, EXPECTED = 0.6, 5, 62, 0.76086
MONOPROP = """
import json, math, sys
from monoprop import Circuit, ExpGate, Pauli, PauliOperator, PauliPropagator
edges, angle, steps, qubit, expected = json.loads(sys.argv[1])
def operator(letters, qubits):
    return PauliOperator({Pauli(letters, qubits): 1.0}, num_qubits=127)
gates = [ExpGate(operator("X", k)) for k in range(127)] + [ExpGate(operator("ZZ", edge)) for edge in edges]
angles = [-angle / 2] * 127 + [math.pi / 4] * len(edges)
circuit = Circuit(gates=gates * steps, system_size=127, parameters=angles * steps)
propagator = PauliPropagator.from_circuit(circuit, operator("Z", qubit), cutoff=127, lower_atol=1e-14)
assert abs(propagator.expectation_value() - expected) < 1e-5
"""


def heavy_hex():
    """Seven rows, joined by bridges of one qubit at every fourth column. The corners at the two ends are missing."""
    rows = [range(14), *(range(start, start + 15) for start in range(18, 95, 19)), range(113, 127)]
    edges = [(qubit, qubit + 1) for row in rows for qubit in row[:-1]]
    for number, (upper, lower) in enumerate(pairwise(rows)):
        for bridge in range(4):
            column = 4 * bridge + 2 * (number % 2)
            below = column - 1 if lower is rows[-1] else column
            edges += [(upper[column], upper.stop + bridge), (upper.stop + bridge, lower[below])]
    return edges


def run(bench):
    edges = heavy_hex()
    step = f"rx({ANGLE}) q;\n" + "".join(f"rzz(-pi / 2) q[{a}], q[{b}];\n" for a, b in edges)
    head = 'OPENQASM 3; include "stdgates.inc";\ngate rzz(a) p, r { cx p, r; rz(a) r; cx p, r; }\nqubit[127] q;\n'
    claim = f"assert-that abs(expval(Z(q[{QUBIT}])) - {EXPECTED}) < 1e-5;\n"
    own = bench.check(bench.file("ising.qasm", head + step * STEPS + claim))
    theirs = bench.peer("monoprop", MONOPROP, json.dumps([edges, ANGLE, STEPS, QUBIT, EXPECTED]))
    bench.compare("Kicked Ising, 127 qubits, 5 steps", own, "monoprop", theirs, 1)
