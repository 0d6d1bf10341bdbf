"""Stim's rotated surface code as OpenQASM, one operation a line, with an assertion for each detector."""

from __future__ import annotations

import random

import stim

HEADERS = {
    2: 'OPENQASM 2.0;\ninclude "qelib1.inc";\nqreg q[{}];\ncreg m[{}];',
    3: 'OPENQASM 3.0;\ninclude "stdgates.inc";\nqubit[{}] q;\nbit[{}] m;',
}


def memory_experiment(distance: int) -> stim.Circuit:
    return stim.Circuit.generated("surface_code:rotated_memory_z", distance=distance, rounds=distance).flattened()


def with_a_gate_dropped(circuit: stim.Circuit) -> stim.Circuit:
    """One `CX` from the middle of the middle round."""
    layers = [k for k, step in enumerate(circuit) if step.name == "CX"]
    layer = layers[len(layers) // 2]
    targets = circuit[layer].targets_copy()
    middle = len(targets) // 4 * 2
    changed = circuit[:layer]
    changed.append("CX", targets[:middle] + targets[middle + 2 :])
    return changed + circuit[layer + 1 :]


def with_marked_gates(circuit: stim.Circuit, count: int, is_one_patch: bool) -> stim.Circuit:
    """With `S` on data qubits between rounds: at random, or on neighbours at once. It can stand for `T`."""
    chance = random.Random(count)
    data = [target.value for step in circuit if step.name == "M" for target in step.targets_copy()]
    rounds = [k for k, step in enumerate(circuit) if step.name == "MR"][:-1]
    places = [rounds[1] if is_one_patch else chance.choice(rounds) for _ in range(count)]
    qubits = data[:count] if is_one_patch else chance.sample(data, count)
    marked = stim.Circuit()
    for k, step in enumerate(circuit):
        marked.append(step)
        if chosen := [qubit for qubit, place in zip(qubits, places, strict=True) if place == k]:
            marked.append("S", chosen)
    return marked


def as_openqasm(circuit: stim.Circuit, version: int = 3, asserts: bool = True) -> str:
    lines, measured, observable = [], 0, []
    for step in circuit:
        values = [target.value for target in step.targets_copy()]
        if step.name == "CX":
            lines += [f"cx q[{a}], q[{b}];" for a, b in zip(values[::2], values[1::2], strict=True)]
        elif step.name in ("H", "S", "R"):
            lines += [f"{ {'H': 'h', 'S': 't', 'R': 'reset'}[step.name] } q[{qubit}];" for qubit in values]
        elif step.name in ("M", "MR"):
            for qubit in values:
                lines.append(f"measure q[{qubit}] -> m[{measured}];")
                measured += 1
                if step.name == "MR":
                    lines.append(f"reset q[{qubit}];")
        elif step.name == "DETECTOR" and asserts:
            lines.append(_assertion([measured + back for back in values]))
        elif step.name == "OBSERVABLE_INCLUDE":
            observable += [measured + back for back in values]
    if asserts:
        lines.append(_assertion(observable))
    return "\n".join([HEADERS[version].format(circuit.num_qubits, measured), *lines, ""])


def _assertion(bits: list[int]) -> str:
    return f"assert-that ({' ^ '.join(f'm[{bit}]' for bit in bits)}) == 0;"
