"""Random Clifford gates with 20 `t` among them. The question is an expectation that most of the `t` gates turn."""

import random

import stim

CLIFFT = """
import sys, clifft
value = clifft.sample(clifft.compile(open(sys.argv[1]).read()), 1).exp_vals[0][0]
assert abs(value - float(sys.argv[2])) < 1e-9, value
"""
SAMPLER = "import sys, clifft; clifft.sample(clifft.compile(open(sys.argv[1]).read()), 1000)"
LAYERS = 20


def layers(width):
    rng, steps = random.Random(width), []
    for _ in range(LAYERS):
        order = rng.sample(range(width), width)
        steps += [(rng.choice(["H", "S"]), [qubit]) for qubit in range(width)]
        steps += [("CX", order[k : k + 2]) for k in range(0, width - 1, 2)]
        steps += [("H", order[:1]), ("T", order[:1])]
    return steps


def as_stim(steps):
    return "".join(f"{name} {' '.join(map(str, qubits))}\n" for name, qubits in steps)


def as_openqasm(steps, width):
    lines = (f"{name.lower()} {', '.join(f'q[{qubit}]' for qubit in qubits)};\n" for name, qubits in steps)
    return f'OPENQASM 3; include "stdgates.inc"; qubit[{width}] q;\n' + "".join(lines)


def turned_stabilizer(steps, width):
    """A stabilizer of the circuit without its `t` gates, and how many of those it does not commute with."""
    pauli, turns = stim.PauliString("Z" * width), 0
    for name, qubits in steps:
        if name == "T":
            turns += pauli[qubits[0]] in (1, 2)
        else:
            pauli = pauli.after(stim.CircuitInstruction(name, qubits))
    return pauli, turns


def run(bench):
    for width in (60, 100):
        steps, work = layers(width), f"Random Clifford, {width} qubits, {LAYERS} `t`"
        pauli, turns = turned_stabilizer(steps, width)
        factors = [("_XYZ"[pauli[qubit]], qubit) for qubit in range(width) if pauli[qubit]]
        value = pauli.sign.real * 0.5 ** (turns / 2)
        claim = f"assert-that expval({' * '.join(f'{letter}(q[{k}])' for letter, k in factors)}) ~= {value!r};\n"
        own = bench.check(bench.file("clifford.qasm", as_openqasm(steps, width) + claim))
        text = as_stim(steps) + "EXP_VAL " + "*".join(f"{letter}{k}" for letter, k in factors)
        bench.compare(work, own, "clifft", bench.peer("clifft", CLIFFT, bench.file("clifford.txt", text), value), 10)

        own = bench.run(bench.file("clifford.qasm", as_openqasm(steps, width)), "--shots", 1000)
        text = as_stim([*steps, ("M", range(width))])
        theirs = bench.peer("clifft", SAMPLER, bench.file("clifford.txt", text))
        bench.compare(f"{work}, 1,000 shots", own, "clifft", theirs, 10)
