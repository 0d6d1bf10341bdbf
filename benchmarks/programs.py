"""The benchmark programs, as OpenQASM 2 that every peer reads."""

from __future__ import annotations

import random

HEADER = 'OPENQASM 2.0;\ninclude "qelib1.inc";\n'


def program(width: int, lines: list[str]) -> str:
    return f"{HEADER}qreg q[{width}];\n" + "\n".join(lines) + "\n"


def ghz(width: int) -> list[str]:
    return ["h q[0];", *(f"cx q[{k}], q[{k + 1}];" for k in range(width - 1))]


def deutsch_jozsa(width: int) -> list[str]:
    last = width - 1
    layer = [f"h q[{k}];" for k in range(last)]
    return [f"x q[{last}];", f"h q[{last}];", *layer, *(f"cx q[{k}], q[{last}];" for k in range(last)), *layer]


def qft(width: int) -> list[str]:
    """On an entangled input, so that no qubit stays a separate factor."""
    lines = [*ghz(width), *(f"ry(0.{k + 1}) q[{k}];" for k in range(width))]
    for target in range(width):
        lines += [
            f"h q[{target}];",
            *(f"cu1(pi/{2 ** (k - target)}) q[{k}], q[{target}];" for k in range(target + 1, width)),
        ]
    return lines


def rotation(rng: random.Random, qubit: int) -> str:
    return "u3({:.6f}, {:.6f}, {:.6f}) q[{}];".format(*(rng.uniform(0, 6.28) for _ in range(3)), qubit)


def random_gates(width: int, count: int, seed: int = 0) -> list[str]:
    """Half rotations, half two-qubit gates on any pair."""
    rng, lines = random.Random(seed), []
    for _ in range(count):
        first, second = rng.sample(range(width), 2)
        pair = f"{rng.choice(['cx', 'cz', f'crz({rng.uniform(0, 6.28):.6f})'])} q[{first}], q[{second}];"
        lines.append(pair if rng.random() < 0.5 else rotation(rng, first))
    return lines


def mixed_gates(width: int, count: int) -> list[str]:
    """Equal parts of h, t, rz, rx and cx."""
    rng, lines = random.Random(0), []
    for _ in range(count):
        first, second = rng.sample(range(width), 2)
        name = rng.choice(["h", "t", "rz", "rx", "cx"])
        angle = f"({rng.uniform(0, 6.28):.6f})" if name in ("rz", "rx") else ""
        lines.append(f"cx q[{first}], q[{second}];" if name == "cx" else f"{name}{angle} q[{first}];")
    return lines


def brickwork(width: int, depth: int) -> list[str]:
    rng, lines = random.Random(0), []
    for layer in range(depth):
        lines += [rotation(rng, k) for k in range(width)]
        lines += [f"cx q[{k}], q[{k + 1}];" for k in range(layer % 2, width - 1, 2)]
    return lines


def cluster(width: int) -> list[str]:
    return ["h q;", *(f"cz q[{k}], q[{k + 1}];" for k in range(width - 1))]


def repetition_code(width: int, rounds: int) -> str:
    """A superposition that is no stabilizer state, with a flip in each round that the syndrome then corrects."""
    return f"""OPENQASM 3.0;
include "stdgates.inc";
qubit[{width}] data; qubit[{width - 1}] probe; bit[{width - 1}] syndrome;
ry(2 * arccos(0.6)) data[0];
for int k in [1:{width - 1}] {{ cx data[k - 1], data[k]; }}
for int round in [1:{rounds}] {{
  x data[7 * round];
  reset probe;
  cx data[0:{width - 2}], probe;
  cx data[1:{width - 1}], probe;
  syndrome = measure probe;
  for int k in [1:{width - 2}] {{ if (syndrome[k - 1] && syndrome[k]) x data[k]; }}
}}
assert-eq data {{ 0.6|{"0" * width}> + 0.8|{"1" * width}> }}
"""
