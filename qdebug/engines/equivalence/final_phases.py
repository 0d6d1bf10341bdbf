"""Whether the final measurements erase a difference, which they do if it only gives each outcome a phase."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from qdebug.engines.equivalence.factors import MOST_LEGS, joined
from qdebug.engines.equivalence.problem import TOLERANCE, Problem, light_cone, past_cone
from qdebug.engines.equivalence.residue import Residue, TooWide
from qdebug.engines.pauli_images import moved_past, pauli_sum
from qdebug.language.gates.equality import normalised
from qdebug.language.gates.gate import Gate, wires_of
from qdebug.language.gates.kernel import Wires
from qdebug.language.gates.masks import mask_of, union_of
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.table import standard_gate

_FOLLOWED_LEGS = 12
_FOLLOWED_GATES = 5000
_WIDEST_AS_PAULIS, _MOST_MOVED_PAULIS = 5, 200_000
_NO_GATE = standard_gate("gphase", parameters=[0.0])


def is_erased(problem: Problem, residue: Residue, ahead: Sequence[int]) -> bool | None:
    """Whether measuring erases a residue that stands before the first circuit's gates `ahead`.

    None if it spreads too far.
    """
    if residue.leaks:
        return False
    gates, moving, last = problem.first, residue.copy(), -1
    with suppress(TooWide):
        for index in moving.moved(gates, ahead, True, _FOLLOWED_LEGS):
            last = index
        return _is_phase(problem, moving)
    rest = [gates[index] for index in ahead if index > last]
    cone = list(light_cone(rest, moving.wires))
    if _stays_diagonal(moving, cone) and problem.measured >= wires_of(cone).union(moving.wires):
        return True
    if not wires_of(gates) <= problem.final.keys():
        return None
    if _shows_on_one_wire(problem, moving, cone):
        return False
    return _is_phase_as_paulis(problem, residue, [gates[index] for index in ahead])


def _is_phase_as_paulis(problem: Problem, residue: Residue, gates: Sequence[Gate]) -> bool | None:
    """A sum of Paulis stays short through Clifford gates, however many wires it comes to cover."""
    if len(residue.wires) > _WIDEST_AS_PAULIS:
        return None
    terms, work = pauli_sum(residue.matrix(), residue.wires), 0
    for gate in light_cone(gates, residue.wires):
        is_too_wide = len(gate.qubits) > _WIDEST_AS_PAULIS
        if is_too_wide and mask_of(gate.qubits) & union_of(x | z for x, z in terms):
            return None
        terms = moved_past(terms, gate)
        work += len(terms)
        if work > _MOST_MOVED_PAULIS:
            return None
    erased = mask_of(problem.measured)
    seen = [abs(coefficient) for (x, z), coefficient in terms.items() if x or z & ~erased]
    if sum(seen) <= TOLERANCE + residue.noise:
        return True
    return False if math.hypot(*seen) > residue.doubt + TOLERANCE / 2 else None


def _is_phase(problem: Problem, residue: Residue) -> bool | None:
    """Whether at the end it does no more than give each outcome a phase."""
    effect = 0.0
    for group in residue.groups():
        wires = sorted({leg >> 1 for factor in group for leg in factor.legs})
        if 2 * len(wires) > MOST_LEGS:
            raise TooWide
        matrix = joined(group).matrix()
        matrix = matrix / np.linalg.norm(matrix, 2)
        effect = max(effect, *(_effect_on(problem, matrix, wires, wire) / 2 for wire in wires))
    if effect <= TOLERANCE + residue.noise:
        return True
    return False if effect > TOLERANCE + residue.doubt else None


def _effect_on(problem: Problem, matrix: Matrix, wires: list[int], wire: int) -> float:
    """How far a matrix is from commuting with all that can be seen of a wire, when its ancillas go in as |0>."""
    ancillas = sum(1 << place for place, each in enumerate(wires) if each not in problem.final)
    columns = np.flatnonzero(np.arange(len(matrix)) & ancillas == 0)
    effects = []
    for name in "z" if wire in problem.measured or wire not in problem.final else "zx":
        space = Wires(wires)
        before, after = space.batch(matrix), space.batch(matrix.T)
        for product in (before, after):
            space.apply(product, standard_gate(name, wire))
        commutator = before.reshape(matrix.shape) - after.reshape(matrix.shape).T
        effects.append(float(np.linalg.norm(commutator[:, columns], 2)))
    return max(effects)


def _stays_diagonal(residue: Residue, gates: Sequence[Gate]) -> bool:
    """Whether it is a phase and the gates only permute basis states. Then it stays a phase, however far it spreads."""
    for factor in residue.product.factors:
        matrix = factor.matrix()
        if factor.wires(0) != factor.wires(1) or np.abs(matrix - np.diag(np.diag(matrix))).max() > residue.noise:
            return False
    return all(gate.unitary.images is not None for gate in gates)


def _shows_on_one_wire(problem: Problem, residue: Residue, cone: Sequence[Gate]) -> bool:
    """Whether some wire sees the residue.

    That depends only on the gates between the two, which are few for some wires.
    """
    between = {wire: past_cone(cone, [wire]) for wire in wires_of(cone).union(residue.wires)}
    budget = _FOLLOWED_GATES
    for wire in sorted(between, key=lambda wire: len(between[wire])):
        budget -= len(between[wire])
        if budget < 0:
            return False
        with suppress(TooWide):
            if _shows_on(problem, residue.copy(), between[wire], wire):
                return True
    return False


def _shows_on(problem: Problem, residue: Residue, gates: Sequence[Gate], wire: int) -> bool:
    """Whether the residue disturbs this wire. It does if any one of its matrix elements on the other wires does."""
    random = np.random.default_rng(0)
    last_use = {each: index for index, gate in enumerate(gates) for each in gate.qubits}

    def forget_finished(index: int) -> None:
        for each in residue.wires:
            if each != wire and last_use.get(each, -1) <= index:
                residue.forget(each, [normalised(random.normal(size=4).view(np.complex128)) for _ in range(2)])

    forget_finished(-1)
    for index in residue.moved(gates, range(len(gates)), True, MOST_LEGS):
        forget_finished(index)
    if not residue.wires:
        return False
    return _effect_on(problem, residue.matrix(), [wire], wire) > 10 * residue.doubt


def without_last_phases(problem: Problem) -> Iterator[Problem]:
    """The same question without some diagonal gates before the measurements, in the ways that compilers drop them.

    The backward end of a sweep needs the two circuits to end in the same phases. Gates keep their indices.
    """
    measured = problem.measured, {problem.final[wire] for wire in problem.measured}
    none: frozenset[int] = frozenset()
    last, every = (
        [
            _last_phases(gates, wires, repeats)
            for gates, wires in zip((problem.first, problem.second), measured, strict=True)
        ]
        for repeats in (False, True)
    )
    choices = [(last[0], none), (every[0], none), (none, last[1]), (none, every[1]), (every[0], every[1])]
    for dropped in dict.fromkeys(choice for choice in choices if any(choice)):
        first, second = (
            [_NO_GATE if index in own else gate for index, gate in enumerate(gates)]
            for gates, own in zip((problem.first, problem.second), dropped, strict=True)
        )
        yield replace(problem, first=first, second=second)


def _last_phases(gates: Sequence[Gate], measured: Iterable[int], repeats: bool) -> frozenset[int]:
    open_wires, found = set(measured), []
    for index in reversed(range(len(gates))):
        gate = gates[index]
        is_dropped = bool(gate.qubits) and gate.unitary.is_diagonal and open_wires.issuperset(gate.qubits)
        if is_dropped:
            found.append(index)
        if not (is_dropped and repeats):
            open_wires.difference_update(gate.qubits)
    return frozenset(found)
