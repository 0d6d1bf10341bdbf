"""Distance 7 with 7 rounds, right and with a planted error, beside Stim's analysis."""

from surface_codes import as_openqasm, memory_experiment, with_a_gate_dropped

STIM = """
import sys, numpy, stim
try:
    stim.Circuit.from_file(sys.argv[1]).detector_error_model()
except ValueError:
    assert sys.argv[2] == "1"
else:
    assert sys.argv[2] == "0"
"""


def run(bench):
    right = memory_experiment(7)
    for name, circuit, code in (("right", right, 0), ("a gate dropped", with_a_gate_dropped(right), 1)):
        own = bench.check(bench.file("code.qasm", as_openqasm(circuit)), code)
        theirs = bench.peer("stim", STIM, bench.file("code.stim", str(circuit)), code)
        bench.compare(f"Surface code, distance 7, {name}", own, "Stim", theirs, 6)
