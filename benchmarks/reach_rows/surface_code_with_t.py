"""`t` gates on data qubits. qdebug gives each detector's exact odds and a diagnosis; clifft samples 1,000 shots."""

import re

from surface_codes import as_openqasm, memory_experiment, with_marked_gates

CLIFFT = "import sys, clifft; clifft.sample(clifft.compile(open(sys.argv[1]).read()), 1000)"


def run(bench):
    for distance in (5, 11):
        for count, is_one_patch in ((1, False), (20, False), (20, True)):
            circuit = with_marked_gates(memory_experiment(distance), count, is_one_patch)
            own = bench.check(bench.file("code.qasm", as_openqasm(circuit)), code=1)
            text = re.sub(r"^S ", "T ", str(circuit), flags=re.MULTILINE)
            theirs = bench.peer("clifft", CLIFFT, bench.file("code.txt", text))
            work = f"Surface code, distance {distance}, {count} `t`{' side by side' if is_one_patch else ''}"
            bench.compare(work, own, "clifft", theirs, 10)
