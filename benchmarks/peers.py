"""qdebug beside mqt.debugger and Qiskit Aer, as whole processes. Prints the tables of docs/performance.md.

python benchmarks/peers.py [SECTION…] [--mqt-python PATH] [--qasmbench DIR]
"""

from __future__ import annotations

import argparse
import compileall
import os
import re
import sys
import tempfile
from pathlib import Path

import programs as p
import workloads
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
        if measure([self.arguments.mqt_python, "-c", "import mqt.debugger"]).code:
            print("\nmqt.debugger is not installed: pip install mqt.debugger==1.3.0, or pass --mqt-python")
            return
        heading("Program", "qdebug", "mqt.debugger", "Times as fast")
        for name, text in workloads.small().items():
            ours = self.check(text, repeats=5)
            theirs = succeeded(measure([self.arguments.mqt_python, "-c", MQT, self.file(text.removeprefix(p.HEADER))]))
            row(name, duration(ours.seconds), duration(theirs.seconds), f"{theirs.seconds / ours.seconds:.0f}")

    def dense(self) -> None:
        heading("Random, 1,000 gates", "qdebug", "Aer statevector", "Ratio", "Aer's simulation alone", "State vectors")
        idle = self.check(workloads.BELL).megabytes
        for width in workloads.DENSE_WIDTHS:
            (circuit, assertion), repeats = workloads.dense(width), 3 if width < 24 else 1
            ours = self.check(circuit + assertion, repeats)
            command = [sys.executable, "-c", AER, self.file(circuit), "statevector", 0, width - 1]
            aer = succeeded(measure(command, repeats))
            vectors, ratio = (ours.megabytes - idle) / 2 ** (width - 16), ours.seconds / aer.seconds
            times = duration(ours.seconds), duration(aer.seconds), f"{ratio:.2f}", duration(float(aer.out.split()[-1]))
            row(f"{width} qubits", *times, f"{vectors:.1f}")

    def wide(self) -> None:
        heading("Decided with no flags", "CPU time")
        for name, text in workloads.wide().items():
            row(name, duration(self.check(text, repeats=1).cpu_seconds))

    def scaling(self) -> None:
        heading("Work", "CPU time", "Against", "Ratio")

        def compared(name: str, seconds: float, other: str, baseline: float) -> None:
            row(name, duration(seconds), f"{other}: {duration(baseline)}", f"{seconds / baseline:.1f}")

        bell = self.check(workloads.BELL, repeats=15).cpu_seconds
        compared(
            "Checking a Bell pair",
            bell,
            "`import numpy`",
            measure([sys.executable, "-c", "import numpy"], 15).cpu_seconds,
        )
        few, many = (self.check(workloads.many_gates(n), 1).cpu_seconds for n in (20_000, 200_000))
        compared("200,000 gates on 12 qubits", many, "20,000", few)
        few, many = (self.check(workloads.many_assertions(n), 1).cpu_seconds for n in (1000, 10_000))
        compared("10,000 assertions, each after 4 gates", many, "1,000", few)
        flat = self.file(workloads.many_lines())
        ours, qiskit = (
            min(
                float(succeeded(measure([sys.executable, "-c", workloads.READ.format(module=module), flat])).out)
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
        for _, gates, pair in workloads.large_qasmbench(folder):
            ours.append(self.check(workloads.asking_for(pair, gates), repeats=1).seconds)
            command = [sys.executable, "-c", AER, self.file(gates), "matrix_product_state", *_numbers(gates, pair)]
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
        suite = workloads.small_tests()
        row("`qdebug test`", duration(succeeded(measure([QDEBUG, "test", self.file(suite)], 3)).seconds))
        programs = [workloads.TEST_HEADER + body for body in workloads.small_test_bodies()]
        harness = self.file(HARNESS.format(programs=programs), "test_harness.py")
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
