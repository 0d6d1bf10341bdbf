"""The programs that `peers.py` times beside other tools, and `against.py` beside another commit."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path

import programs as p

BELL = p.program(2, [*p.ghz(2), "assert-ent q;"])
DENSE_WIDTHS = (20, 22, 24)
TEST_HEADER = 'OPENQASM 3.0; include "stdgates.inc";\n'
# Prints the CPU seconds that reading a file takes, without imports.
READ = """
import sys, time, {module}
load = {module}.load
started = time.process_time()
load(sys.argv[1])
print(time.process_time() - started)
"""


def small() -> dict[str, str]:
    """Each program ends in an assertion that passes."""
    return {
        "GHZ-12, `assert-ent`": p.program(12, [*p.ghz(12), "assert-ent q[0], q[11];"]),
        "Deutsch-Jozsa 12, `assert-eq`": p.program(
            12, [*p.deutsch_jozsa(12), "assert-eq 0.9, q[0], q[1] { 0, 0, 0, 1 }"]
        ),
        "Random, 13 qubits, 430 gates": p.program(13, [*p.random_gates(13, 430), "assert-sup q[0], q[1];"]),
        "QFT-16": p.program(16, [*p.qft(16), "assert-sup q[15];"]),
    }


def dense(width: int) -> tuple[str, str]:
    """A circuit, and an assertion whose cone holds all of it."""
    return p.program(width, [*p.random_gates(width, 1000), *p.ghz(width)]), f"assert-ent q[0], q[{width - 1}];"


def wide() -> dict[str, str]:
    return {
        "A pair in a 10,000-qubit, depth-4 brickwork": p.program(
            10_000, [*p.brickwork(10_000, 4), "assert-ent q[4999], q[5000];"]
        ),
        "`assert-ent` over a 200-qubit cluster state": p.program(200, [*p.cluster(200), "assert-ent q;"]),
        "The data of a 1,000-qubit repetition code after 5 rounds": p.repetition_code(1000, 5),
    }


def many_gates(count: int) -> str:
    return p.program(12, [*p.random_gates(12, count), "assert-sup q;"])


def many_assertions(count: int) -> str:
    gates = p.random_gates(12, 4 * count)
    return p.program(
        12, ["h q;", *(line for k in range(count) for line in (*gates[4 * k : 4 * k + 4], "assert-sup q;"))]
    )


def many_lines() -> str:
    return p.program(50, p.random_gates(50, 100_000))


def large_qasmbench(folder: Path) -> Iterator[tuple[str, str, list[str]]]:
    """The name and the gates of each large file that has a reference, with its first pair of qubits."""
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        if name.startswith("large/") and "reduced" in expected:
            gates = re.sub(r"(?m)^\s*measure .*$", "", (folder / name).read_text())
            yield Path(name).stem, gates, expected["reduced"][0]["qubits"]


def asking_for(pair: list[str], gates: str) -> str:
    """The assertion always passes, but needs the reduced state of the pair."""
    return f"{gates}\nassert-eq 0, {', '.join(pair)} {{ |00> }}"


def small_test_bodies() -> list[str]:
    body = "qubit[3] q; bit[3] m; ry({:.3f}) q[0]; cx q[0], q[1]; cx q[1], q[2]; m = measure q;"
    return [body.format(0.5 + k / 50) for k in range(100)]


def small_tests() -> str:
    pragmas = '\n//% seed 1\n//% expect observable "Z0 Z2" == 1\n'
    return TEST_HEADER + "".join(
        f"def test_{k}() {{ {body} {pragmas}}}\n" for k, body in enumerate(small_test_bodies())
    )
