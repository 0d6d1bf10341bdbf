"""qdebug beside mqt.debugger and Qiskit Aer, as whole processes. Prints the tables of docs/performance.md.

python benchmarks/peers.py [SECTION…] [--mqt-python PATH] [--qasmbench DIR]
"""

from __future__ import annotations

import argparse
import compileall
import json
import os
import re
import sys
import tempfile
from pathlib import Path

import programs as p
from measuring import QDEBUG, Measured, duration, heading, measure, row, succeeded

import qdebug

MQT = """
import sys, mqt.debugger as d
state = d.create_ddsim_simulation_state()
state.load_code(open(sys.argv[1]).read())
sys.exit(state.run_all())
"""
# Both print the seconds that simulating took, without imports and reading.
AER = """
import sys, time, qiskit.qasm2 as qasm2, qiskit_aer
from qiskit import transpile
circuit = qasm2.load(sys.argv[1], custom_instructions=qasm2.LEGACY_CUSTOM_INSTRUCTIONS)
simulator = qiskit_aer.AerSimulator(method=sys.argv[2], precision="double")
if not set(circuit.count_ops()) <= {"barrier", *simulator.configuration().basis_gates}:
    circuit = transpile(circuit, basis_gates=["u", "cx"], optimization_level=0)
circuit.save_density_matrix([int(qubit) for qubit in sys.argv[3:]])
started = time.perf_counter()
assert simulator.run(circuit, shots=1).result().success
print(time.perf_counter() - started)
"""
READ = """
import sys, time, {module}
load = {module}.load
started = time.process_time()
load(sys.argv[1])
print(time.process_time() - started)
"""
AER_PATIENCE = 60


class Bench:
    def __init__(self, folder: Path, arguments: argparse.Namespace) -> None:
        self.folder, self.arguments = folder, arguments

    def file(self, text: str, name: str = "program.qasm") -> Path:
        (self.folder / name).write_text(text)
        return self.folder / name

    def check(self, text: str, repeats: int = 3, code: int = 0) -> Measured:
        return succeeded(measure([QDEBUG, "check", self.file(text)], repeats), code)

    def mqt(self) -> None:
        """Each program ends in an assertion that passes."""
        if measure([self.arguments.mqt_python, "-c", "import mqt.debugger"]).code:
            print("\nmqt.debugger is not installed: pip install mqt.debugger==1.3.0, or pass --mqt-python")
            return
        heading("Program", "qdebug", "mqt.debugger", "Times as fast")
        for name, width, lines in (
            ("GHZ-12, `assert-ent`", 12, [*p.ghz(12), "assert-ent q[0], q[11];"]),
            ("Deutsch-Jozsa 12, `assert-eq`", 12, [*p.deutsch_jozsa(12), "assert-eq 0.9, q[0], q[1] { 0, 0, 0, 1 }"]),
            ("Random, 13 qubits, 430 gates", 13, [*p.random_gates(13, 430), "assert-sup q[0], q[1];"]),
            ("QFT-16", 16, [*p.qft(16), "assert-sup q[15];"]),
        ):
            ours = self.check(text := p.program(width, lines), repeats=5)
            theirs = succeeded(measure([self.arguments.mqt_python, "-c", MQT, self.file(text.removeprefix(p.HEADER))]))
            row(name, duration(ours.seconds), duration(theirs.seconds), f"{theirs.seconds / ours.seconds:.0f}")

    def dense(self) -> None:
        heading("Random, 1,000 gates", "qdebug", "Aer statevector", "Ratio", "Aer's simulation alone", "State vectors")
        idle = self.check(p.program(2, [*p.ghz(2), "assert-ent q;"])).megabytes
        for width in (20, 22, 24):
            lines, repeats = [*p.random_gates(width, 1000), *p.ghz(width)], 3 if width < 24 else 1
            ours = self.check(p.program(width, [*lines, f"assert-ent q[0], q[{width - 1}];"]), repeats)
            command = [sys.executable, "-c", AER, self.file(p.program(width, lines)), "statevector", 0, width - 1]
            aer = succeeded(measure(command, repeats))
            vectors, ratio = (ours.megabytes - idle) / 2 ** (width - 16), ours.seconds / aer.seconds
            times = duration(ours.seconds), duration(aer.seconds), f"{ratio:.2f}", duration(float(aer.out.split()[-1]))
            row(f"{width} qubits", *times, f"{vectors:.1f}")

    def wide(self) -> None:
        heading("Decided with no flags", "CPU time")
        pair = "assert-ent q[4999], q[5000];"
        for name, text in (
            ("A pair in a 10,000-qubit, depth-4 brickwork", p.program(10_000, [*p.brickwork(10_000, 4), pair])),
            ("`assert-ent` over a 200-qubit cluster state", p.program(200, [*p.cluster(200), "assert-ent q;"])),
            ("The data of a 1,000-qubit repetition code after 5 rounds", p.repetition_code(1000, 5)),
        ):
            row(name, duration(self.check(text, repeats=1).cpu_seconds))

    def scaling(self) -> None:
        heading("Work", "CPU time", "Against", "Ratio")

        def compared(name: str, seconds: float, other: str, baseline: float) -> None:
            row(name, duration(seconds), f"{other}: {duration(baseline)}", f"{seconds / baseline:.1f}")

        bell = self.check(p.program(2, [*p.ghz(2), "assert-ent q;"]), repeats=15).cpu_seconds
        compared(
            "Checking a Bell pair",
            bell,
            "`import numpy`",
            measure([sys.executable, "-c", "import numpy"], 15).cpu_seconds,
        )
        texts = (p.program(12, [*p.random_gates(12, n), "assert-sup q;"]) for n in (20_000, 200_000))
        few, many = (self.check(text, 1).cpu_seconds for text in texts)
        compared("200,000 gates on 12 qubits", many, "20,000", few)
        few, many = (self.check(p.program(12, _with_assertions(n)), 1).cpu_seconds for n in (1000, 10_000))
        compared("10,000 assertions, each after 4 gates", many, "1,000", few)
        flat = self.file(p.program(50, p.random_gates(50, 100_000)))
        ours, qiskit = (
            min(
                float(succeeded(measure([sys.executable, "-c", READ.format(module=module), flat])).out)
                for _ in range(2)
            )
            for module in ("qdebug", "qiskit.qasm2")
        )
        compared("Reading 100,000 lines, in process", ours, "`qiskit.qasm2.load`", qiskit)

    def qasmbench(self) -> None:
        """The reduced state of each large file's first reference pair. The tests check the values."""
        folder = self.arguments.qasmbench
        if not folder or not (folder / "expected.json").is_file():
            print("\nQASMBench is left out: pass --qasmbench, or set QDEBUG_CORPUS")
            return
        ours, theirs, alone, late = [], 0.0, 0.0, 0
        for name, expected in json.loads((folder / "expected.json").read_text()).items():
            if name.startswith("large/") and "reduced" in expected:
                text = re.sub(r"(?m)^\s*measure .*$", "", (folder / name).read_text())
                pair = expected["reduced"][0]["qubits"]
                ours.append(self.check(f"{text}\nassert-eq 0, {', '.join(pair)} {{ |00> }}", repeats=1).seconds)
                command = [sys.executable, "-c", AER, self.file(text), "matrix_product_state", *_numbers(text, pair)]
                aer = measure(["timeout", AER_PATIENCE, *command])
                theirs, late = theirs + aer.seconds, late + bool(aer.code)
                alone += aer.seconds if aer.code else float(aer.out.split()[-1])
        heading("QASMBench", "qdebug", "Its slowest file", "Aer MPS", "Aer's simulation alone")
        stopped = f" ({late} stopped at {AER_PATIENCE} s)" if late else ""
        row(
            f"{len(ours)} large files",
            duration(sum(ours)),
            duration(max(ours)),
            duration(theirs) + stopped,
            duration(alone),
        )

    def tests(self) -> None:
        heading("100 small tests", "Time")
        body = "qubit[3] q; bit[3] m; ry({:.3f}) q[0]; cx q[0], q[1]; cx q[1], q[2]; m = measure q;"
        bodies, start = [body.format(0.5 + k / 50) for k in range(100)], 'OPENQASM 3.0; include "stdgates.inc";\n'
        pragmas = '\n//% seed 1\n//% expect observable "Z0 Z2" == 1\n'
        suite = start + "".join(f"def test_{k}() {{ {each} {pragmas}}}\n" for k, each in enumerate(bodies))
        row("`qdebug test`", duration(succeeded(measure([QDEBUG, "test", self.file(suite)], 3)).seconds))
        harness = self.file(HARNESS.format(programs=[start + each for each in bodies]), "test_harness.py")
        command = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload", "-p", "no:cacheprovider", harness]
        row("pytest and Aer, without transpiling", duration(succeeded(measure(command, 3)).seconds))


HARNESS = """
import pytest
from qiskit import qasm3
from qiskit_aer import AerSimulator

SIMULATOR = AerSimulator(seed_simulator=1)

@pytest.mark.parametrize("text", {programs!r})
def test_parity(text):
    assert all(key[0] == key[2] for key in SIMULATOR.run(qasm3.loads(text), shots=1024).result().get_counts())
"""


def _with_assertions(count: int) -> list[str]:
    gates = p.random_gates(12, 4 * count)
    return ["h q;", *(line for k in range(count) for line in (*gates[4 * k : 4 * k + 4], "assert-sup q;"))]


def _numbers(text: str, operands: list[str]) -> list[int]:
    names = [f"{name}[{k}]" for name, size in re.findall(r"qreg (\w+)\[(\d+)\]", text) for k in range(int(size))]
    return [names.index(operand) for operand in operands]


def main() -> None:
    sections = ("mqt", "dense", "wide", "scaling", "qasmbench", "tests")
    corpus = os.environ.get("QDEBUG_CORPUS")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(sections)}; by default all")
    parser.add_argument("--mqt-python", default=sys.executable, help="a Python that has mqt.debugger")
    parser.add_argument("--qasmbench", type=Path, default=corpus and Path(corpus, "corpus", "qasmbench"))
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(sections):
        parser.error(f"there is no section {unknown.pop()}")
    compileall.compile_dir(Path(qdebug.__file__).parent, quiet=1)  # As installing a wheel does.
    with tempfile.TemporaryDirectory() as folder:
        for section in arguments.sections or sections:
            getattr(Bench(Path(folder), arguments), section)()


if __name__ == "__main__":
    main()
