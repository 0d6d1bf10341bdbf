"""Distance 25 with 25 rounds, beside Qiskit's faster reader, that of OpenQASM 2, on the file without its assertions."""

from surface_codes import as_openqasm, memory_experiment

QISKIT = "import sys, qiskit.qasm2; qiskit.qasm2.load(sys.argv[1])"


def run(bench):
    circuit = memory_experiment(25)
    own = bench.check(bench.file("code.qasm", as_openqasm(circuit)))
    theirs = bench.peer("qiskit", QISKIT, bench.file("plain.qasm", as_openqasm(circuit, version=2, asserts=False)))
    bench.compare("Surface code, distance 25", own, "Qiskit reads it", theirs, 8)
