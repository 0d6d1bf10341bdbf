"""`qdebug compare` on transpiled circuits at the scale of a device, beside mqt.qcec.

Each circuit is transpiled for a heavy-hex device at levels 0 to 3. The result is compared with its source as it is, and
with one gate dropped, added or given another angle. Times are CPU seconds of whole processes, from the same QPY files.

    python benchmarks/equivalence.py [--qcec PYTHON] [--only NAME...] [--edits EDIT...]

PYTHON is the interpreter of an environment with mqt.qcec and Qiskit; it cannot be installed beside qdebug.
"""

from __future__ import annotations

import argparse
import json
import math
import random
import resource
import subprocess
import tempfile
from pathlib import Path

from measuring import QDEBUG, heading, row
from qiskit import QuantumCircuit, qpy, transpile
from qiskit.circuit.library import RZGate, SXGate
from qiskit.circuit.random import random_circuit
from qiskit.transpiler import CouplingMap

import qdebug

MOST_SECONDS = 20
EDITS = ("none", "dropped", "added", "angle")
QCEC = """\
import sys
from mqt import qcec
from qiskit import qpy
print(qcec.verify(*(qpy.load(open(path, "rb"))[0] for path in sys.argv[1:])).equivalence.name)
"""


def eagle() -> CouplingMap:
    """The 127-qubit heavy-hex lattice: seven rows, joined by four qubits between each two."""
    rows, edges, number = [], [], 0
    bridges = []
    for index in range(7):
        columns = range(14) if index == 0 else range(1, 15) if index == 6 else range(15)
        rows.append({column: number + place for place, column in enumerate(columns)})
        number += len(columns)
        if index < 6:
            bridges.append({column: number + place for place, column in enumerate(range(2 * (index % 2), 15, 4))})
            number += 4
    for qubits in rows:
        edges += [(qubit, qubits[column + 1]) for column, qubit in qubits.items() if column + 1 in qubits]
    for index, qubits in enumerate(bridges):
        edges += [(rows[index + below][column], qubit) for column, qubit in qubits.items() for below in (0, 1)]
    return CouplingMap(edges)


def circuits() -> dict[str, QuantumCircuit]:
    ghz = QuantumCircuit(100)
    ghz.h(0)
    for qubit in range(99):
        ghz.cx(qubit, qubit + 1)
    ising = QuantumCircuit(127)
    for _ in range(5):
        ising.rx(0.6, range(127))
        for edge in eagle().get_edges():
            ising.rzz(-math.pi / 2, *edge)
    randoms = {f"random-{width}": random_circuit(width, 12, max_operands=2, seed=width) for width in (50, 70)}
    return {"ghz-100": ghz, "ising-127": ising, **randoms}


def edited(circuit: QuantumCircuit, edit: str, chance: random.Random) -> tuple[QuantumCircuit, int]:
    """A copy with one edit, and its place. The gate is on a qubit that holds data, since others may not matter."""
    result, data = circuit.copy(), set(circuit.layout.initial_index_layout(filter_ancillas=True))
    data &= set(circuit.layout.final_index_layout())
    places = [k for k, each in enumerate(circuit.data) if edit != "angle" or each.name == "rz"]
    place = chance.choice([k for k in places if circuit.find_bit(circuit.data[k].qubits[0]).index in data] or places)
    old = result.data[place]
    if edit == "dropped":
        del result.data[place]
    elif edit == "added":
        result.data.insert(place, old.replace(operation=SXGate(), qubits=old.qubits[:1]))
    elif edit == "angle":
        result.data[place] = old.replace(operation=RZGate(old.params[0] + 0.3))
    return result, place


def timed(command: list[object]) -> tuple[float, str]:
    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))

    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, preexec_fn=limit)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout


def gates_away(circuit: QuantumCircuit, place: int, lines: list[int]) -> int:
    """From the edit to the nearest gate that is named; 0 if they lie on both sides of it."""
    first_line = qdebug.load(circuit).listing.text.count("\n") - len(circuit.data) + 1
    named = [line - first_line for line in lines]
    return 0 if min(named) <= place <= max(named) else min(abs(each - place) for each in named)


def ours(source: Path, other: Path, circuit: QuantumCircuit, place: int) -> tuple[float, str]:
    seconds, out = timed([QDEBUG, "compare", source, other, "--format", "json"])
    lane = json.loads(out)["lanes"][1] if out else {"status": "no answer"}
    if lane["status"] != "diverged":
        return seconds, lane["status"]
    return seconds, f"diverged, {gates_away(circuit, place, [gate['line'] for gate in lane['gates']])} away"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--qcec", metavar="PYTHON")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--edits", nargs="+", choices=EDITS, default=EDITS)
    arguments = parser.parse_args()
    device = eagle()
    device.make_symmetric()
    heading("Circuit", "Level", "Gates", "Edit", "qdebug", "s", "mqt.qcec", "s")
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "source.qpy"), Path(folder, "other.qpy")
        for name, circuit in circuits().items():
            for level in range(4) if name in (arguments.only or [name]) else ():
                basis = ["rz", "sx", "x", "cz"]
                routed = transpile(
                    circuit, basis_gates=basis, coupling_map=device, optimization_level=level, seed_transpiler=1
                )
                for edit in arguments.edits:
                    other, place = edited(routed, edit, random.Random(f"{name}/{level}/{edit}"))
                    for path, each in zip(paths, (circuit, other), strict=True):
                        with path.open("wb") as stream:
                            qpy.dump(each, stream)
                    seconds, verdict = ours(*paths, other, place)
                    cells = [name, level, len(other.data), edit, verdict, f"{seconds:.1f}"]
                    if arguments.qcec:
                        seconds, out = timed([arguments.qcec, "-c", QCEC, *paths])
                        cells += [out.strip().replace("_", " ") or "no answer", f"{seconds:.1f}"]
                    row(*cells)


if __name__ == "__main__":
    main()
