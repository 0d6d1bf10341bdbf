"""Smaller and plainer versions of a pair, for the reducer to try."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from qdebug.campaigns.morph.cases import MORPHINGS, Case, Relation
from qdebug.campaigns.morph.programs import raised
from qdebug.language.gates.gate import Gate, inverse_of
from qdebug.language.gates.table import BASES, standard_gate
from qdebug.runtime.circuit import Apply
from qdebug.sdks.writing.decomposition import expand, named_inverse, synthesise

# A fault that many gates show is pinned on the first of these that shows it, so that its reductions meet.
_PLAIN_BASES = ("x", "h", "s", "p", "rx", "ry", "u", "swap")
_PLAIN_ANGLES = (0.0, 1.0, -1.0, 7.0)


def with_fewer_relations(case: Case) -> Iterator[Case]:
    for relation in case.relations:
        others = tuple(other for other in case.relations if other != relation)
        yield replace(case, relations=others, block=() if relation.name == "null-effect" else case.block)
    if case.block:
        others = tuple(other for other in case.relations if other.name != "null-effect")
        inverse = inverse_of(case.block)
        for gates in (case.block, inverse):
            yield replace(case, relations=others, block=(), gates=(*case.gates, *gates))


def with_plainer_relations(case: Case) -> Iterator[Case]:
    for place, relation in enumerate(case.relations):
        ways = list(MORPHINGS[case.sdk].ways[relation.name])
        plainer = [Relation(relation.name, way) for way in ways[: ways.index(relation.way)]]
        if name := relation.on(case.sdk).plainer:
            plainer.insert(0, Relation(name))
        for other in plainer:
            if other not in case.relations:
                yield replace(case, relations=(*case.relations[:place], other, *case.relations[place + 1 :]))
    if case.seed:
        yield replace(case, seed=0)


def within_one_sdk(case: Case) -> Iterator[Case]:
    """For a pair that goes through two SDKs, a version for each SDK alone."""
    if case.way("cirq-qiskit") is not None:
        kept = tuple(relation for relation in case.relations if relation.name not in ("cirq-qiskit", "qasm2"))
        yield replace(case, relations=tuple(sorted((*kept, Relation("qasm2")), key=lambda each: each.kind.stage)))
        for sdk, name in (("cirq", "qasm2-import"), ("cirq", "qasm2"), ("qiskit", "qasm2")):
            yield replace(case, sdk=sdk, relations=(Relation(name),), block=())


def with_fewer_qubits(case: Case) -> Iterator[Case]:
    used = {qubit for gate in case.gates + case.block for qubit in gate.qubits}
    idle = [qubit for qubit in range(case.width) if qubit not in used]
    if case.is_wide and idle and used:
        # A narrow pair starts in |0…0>, so it may need a state that shows what the wide one did for any input.
        narrow = case.on({qubit: place for place, qubit in enumerate(sorted(used))})
        start = [standard_gate("ry", qubit, parameters=[1.0]) for qubit in range(narrow.width)]
        yield from (narrow, replace(narrow, gates=(*start, *narrow.gates)))
    for dropped in idle[: case.width - 1]:
        places = {qubit: qubit - (qubit > dropped) for qubit in range(case.width)}
        gates, block = (tuple(gate.on(places) for gate in group) for group in (case.gates, case.block))
        yield replace(case, width=case.width - 1, gates=gates, block=block)


def with_plainer_gates(case: Case) -> Iterator[Case]:
    for field in ("gates", "block"):
        gates: tuple[Gate, ...] = getattr(case, field)
        for place, gate in enumerate(gates):
            for other in _plainer(gate):
                if _rank(other) < _rank(gate):
                    yield with_gates(case, field, (*gates[:place], other, *gates[place + 1 :]))


def with_a_plainer_last_gate(case: Case) -> Iterator[Case]:
    """Only the last gate or a plainer one, on a superposition, since the old state may hide another gate's fault."""
    for gate in case.gates[-1:]:
        start = [standard_gate("h", qubit) for qubit in gate.qubits]
        if not all(map(prepares, case.gates[:-1])):
            yield replace(case, gates=(*start, gate))
        for other in _plainer(gate):
            if _rank(other)[:3] < _rank(gate)[:3] and not prepares(other):
                yield replace(case, gates=(*start, other))


def spelt_out(case: Case) -> Iterator[Case]:
    """With one gate replaced by its parts, of which the fault may need only one."""
    for place, gate in enumerate(case.gates):
        if parts := _parts(gate):
            yield replace(
                case,
                gates=(*case.gates[:place], *(each for part in parts for each in part.gates), *case.gates[place + 1 :]),
            )


def _parts(gate: Gate) -> list[Apply]:
    unitary = gate.unitary
    if unitary.standard and not unitary.powers:
        return [] if unitary.name in (*_PLAIN_BASES, "gphase") else expand(Apply.of(gate))
    if unitary.standard and unitary.powers == (-1,) and (inverse := named_inverse(Apply.of(gate.inverse()))):
        return [inverse]
    steps = synthesise(unitary.matrix) if 0 < len(gate.targets) <= 2 else []
    return [step.on(gate.targets).under(gate.controls, gate.negated) for step in steps]


def with_gates(case: Case, field: str, gates: tuple[Gate, ...]) -> Case:
    return replace(case, gates=gates) if field == "gates" else replace(case, block=gates)


def size(case: Case) -> tuple[int, list[tuple[int, ...]]]:
    """Orders pairs by their gates, the plainest first."""
    gates = case.gates + case.block
    return len(gates), sorted(map(_rank, gates), reverse=True)


def prepares(gate: Gate) -> bool:
    """Whether the gate is of a kind that the reducer keeps only to prepare the state on which a fault shows."""
    return gate.unitary.name in ("x", "h", "ry") and not (gate.controls or gate.unitary.powers)


def _plainer(gate: Gate) -> Iterator[Gate]:
    unitary, angles = gate.unitary, gate.unitary.parameters
    yield from (standard_gate(name, qubit) for name in ("x", "h") for qubit in gate.qubits)
    yield from (standard_gate("ry", qubit, parameters=[1.0]) for qubit in gate.qubits)
    for control in gate.controls:
        controls, negated = (tuple(q for q in group if q != control) for group in (gate.controls, gate.negated))
        yield replace(gate, controls=controls, negated=negated)
    yield replace(gate, negated=())
    powers = unitary.powers if unitary.standard else ()
    for base in _PLAIN_BASES:
        spec = BASES[base]
        # The last operands stay targets, and the others may become controls.
        if (split := len(gate.qubits) - spec.targets) >= 0:
            for values in dict.fromkeys(
                (*given, 1.0, 1.0, 1.0)[: len(spec.parameters)] for given in ((), (-1.0,), angles)
            ):
                for exponents in dict.fromkeys(((), powers, (-1,))):
                    yield Gate(raised(base, values, exponents), gate.qubits[split:], gate.qubits[:split], gate.negated)
        if spec.targets == 1 and not spec.parameters:
            yield from (Gate(raised(base, (), (-1,)), (qubit,)) for qubit in gate.targets)
    if unitary.standard:
        yield replace(gate, unitary=raised(unitary.name, angles, ()))
        for place, angle in enumerate(angles):
            for value in (*_PLAIN_ANGLES, float(round(angle)), round(angle, 1)):
                yield replace(
                    gate, unitary=raised(unitary.name, (*angles[:place], value, *angles[place + 1 :]), powers)
                )


def _rank(gate: Gate) -> tuple[int, ...]:
    unitary = gate.unitary
    base = _PLAIN_BASES.index(unitary.name) if unitary.standard and unitary.name in _PLAIN_BASES else len(_PLAIN_BASES)
    angles = sum(map(_angle_rank, unitary.parameters))
    return not prepares(gate), len(gate.qubits), base, len(gate.negated), len(unitary.powers), angles


def _angle_rank(angle: float) -> int:
    if angle in _PLAIN_ANGLES:
        return _PLAIN_ANGLES.index(angle)
    is_short = angle == round(angle, 1) or math.isclose(angle / math.pi * 4, round(angle / math.pi * 4), abs_tol=1e-14)
    return len(_PLAIN_ANGLES) + (angle != round(angle)) + (not is_short)
