"""The time to refuse 40 qubits, beside the time to decide the same kind of circuit on 24."""

import programs as p

KINDS = {
    "1,000 random gates": lambda width: p.random_gates(width, 1000),
    "a brickwork of depth 40": lambda width: p.brickwork(width, 40),
}


def run(bench):
    for name, lines in KINDS.items():
        wide, dense = (
            bench.file(f"deep{width}.qasm", p.program(width, [*lines(width), "assert-ent q[1], q[12];"]))
            for width in (40, 24)
        )
        bench.compare(f"Hopeless: 40 qubits, {name}", bench.check(wide, code=3), "24 qubits", bench.check(dense), 1)
