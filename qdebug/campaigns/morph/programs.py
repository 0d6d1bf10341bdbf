"""Source programs: seeded random ones over all the gates, and the unitary part of a user's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from qdebug.language.gates import table
from qdebug.language.gates.gate import Gate, Unitary, wires_of
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import Diagnostic, InputError, LimitError
from qdebug.language.source.prose import counted
from qdebug.runtime import circuit as c
from qdebug.runtime.options import Options
from qdebug.sdks.writing.lowering import lower

MOST_QUBITS, MOST_GATES = 1000, 20_000
_MOST_OPERANDS = _FEW_KINDS = 5
_SPECS = list({(s.base, s.controls): s for s in table.STANDARD_GATES.values() if not s.variadic}.values())
_SPECIAL_ANGLES = [k * math.pi / 2 for k in range(-8, 9)] + [k * math.pi / 4 for k in (-3, -1, 1, 3)]
_POWERS = (-1, -1, -1, 2, 0.5, -0.5)


@dataclass(frozen=True, slots=True)
class SourceProgram:
    """A user's gates, on the qubits that they use. `warning` says what was left out."""

    name: str
    width: int
    gates: tuple[Gate, ...]
    warning: Diagnostic | None = None


def random_gates(rng: Random, qubits: Sequence[int], count: int) -> list[Gate]:
    """Draws gates on these qubits. Those with more angles come more often, since they have more to get wrong."""
    specs = [spec for spec in _SPECS if spec.controls + spec.targets <= len(qubits)]
    # A common refusal or crash would hide every other fault, were its gate in all programs.
    if rng.random() < 0.4:
        specs = rng.sample(specs, _FEW_KINDS)
    # SDKs refuse many modified gates, and one is enough to lose a pair. So half the programs have none.
    exotic = rng.choice((0, 0.25))
    chosen = rng.choices(specs, [1 + len(spec.parameters) for spec in specs], k=count)
    return [_gate(rng, spec, qubits, exotic) for spec in chosen]


def spread(rng: Random, qubits: Sequence[int]) -> list[Gate]:
    """Rotates qubits away from |0>, where most gates do nothing. Some stay at |0>, for optimisers to notice."""
    turned = [qubit for qubit in qubits if rng.random() < 0.85]
    return [table.standard_gate("ry", qubit, parameters=[round(rng.uniform(0.6, 2.5), 2)]) for qubit in turned]


def _gate(rng: Random, spec: table.GateSpec, qubits: Sequence[int], exotic: float) -> Gate:
    if rng.random() < exotic / 8:
        targets = tuple(rng.sample(qubits, min(len(qubits), rng.randint(1, 2))))
        return Gate(_random_unitary(rng, 1 << len(targets)), targets)
    size = spec.controls + spec.targets
    if rng.random() < exotic:
        size = min(size + rng.choice((1, 1, 2)), len(qubits), _MOST_OPERANDS)
    operands = tuple(rng.sample(qubits, size))
    controls, targets = operands[: size - spec.targets], operands[size - spec.targets :]
    angles = [1.0] if spec.base == "u0" else [_angle(rng) for _ in spec.parameters]
    powers = [rng.choice(_POWERS)] if rng.random() < exotic else []
    negated = tuple(qubit for qubit in controls if rng.random() < exotic)
    return Gate(table.unitary(spec.base, tuple(angles)).raised(powers), targets, controls, negated)


def _angle(rng: Random) -> float:
    draw = rng.random()
    if draw < 0.25:
        return rng.choice(_SPECIAL_ANGLES)
    if draw < 0.3:
        return rng.choice(_SPECIAL_ANGLES) + rng.choice((-1, 1)) * 10.0 ** -rng.randint(2, 12)
    return round(rng.uniform(-4 * math.pi, 4 * math.pi), 4)


def _random_unitary(rng: Random, size: int) -> Unitary:
    entries = [[complex(rng.gauss(0, 1), rng.gauss(0, 1)) for _ in range(size)] for _ in range(size)]
    return Unitary(np.linalg.qr(np.array(entries))[0], f"matrix_{rng.randrange(1000)}")


def source_program(program: Program, options: Options) -> SourceProgram:
    """The gates up to the first statement whose effect depends on chance. Final measurements are left out."""
    name, circuit = program.source.name, lower(program, options)
    if circuit.inputs:
        first = circuit.inputs[0]
        raise InputError("missing-input", f"`{name}` needs a value for `{first}`; give it with --input {first}=VALUE")
    gates, stop = _unitary_part(circuit.body)
    used = sorted(wires_of(gates))
    if not used:
        where = " before this statement, which depends on a measurement" if stop else ""
        raise InputError("no-gates", f"`{name}` has no gate to test{where}", stop.span if stop else None)
    if len(used) > MOST_QUBITS or len(gates) > MOST_GATES:
        size = f"{counted(len(gates), 'gate')} on {counted(len(used), 'qubit')}"
        limit = f"{MOST_GATES:,} gates on {MOST_QUBITS:,} qubits"
        raise LimitError("too-large", f"`{name}` has {size}; morph takes up to {limit}")
    message = (
        f"this depends on a measurement or a reset, so morph tests only the {counted(len(gates), 'gate')} before it"
    )
    warning = Diagnostic("partly-tested", message, stop.span, "warning") if stop else None
    places = {qubit: place for place, qubit in enumerate(used)}
    return SourceProgram(name, len(used), tuple(gate.on(places) for gate in gates), warning)


def _unitary_part(body: Sequence[c.Instruction]) -> tuple[list[Gate], c.Instruction | None]:
    gates: list[Gate] = []
    touched: set[int] = set()
    measured: set[int] = set()
    for each in body:
        if isinstance(each, c.Apply) and measured.isdisjoint(each.qubits):
            gates += each.gates
            touched.update(each.qubits)
        elif isinstance(each, (c.FlatMeasure, c.FlatReset)):
            measured |= touched & {each.qubit}
        elif not isinstance(each, (c.FlatBarrier, c.FlatAssertion, c.Store)):
            return gates, each
    return gates, None
