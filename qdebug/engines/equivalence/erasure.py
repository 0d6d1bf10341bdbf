"""Whether the final measurements erase a difference, which they do if it only gives each outcome a phase."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from qdebug.engines.equivalence.factors import MOST_LEGS, joined
from qdebug.engines.equivalence.problem import TOLERANCE, Problem, light_cone, wires_of
from qdebug.engines.equivalence.residue import Residue, TooWide
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Wires
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.table import standard_gate

_FOLLOWED_LEGS = 12
_TRIED_WIRES = 6
_NO_GATE = standard_gate("gphase", parameters=[0.0])


def is_erased(problem: Problem, residue: Residue, ahead: Sequence[int]) -> bool | None:
    """For a residue on the first circuit, before its gates `ahead`. None if it spreads too far to tell."""
    if residue.leaks:
        return False
    gates, moving, left = problem.first, residue.copy(), iter(ahead)
    last = -1
    try:
        for last in moving.moved(gates, left, True, _FOLLOWED_LEGS):  # noqa: B007 - the last one is wanted
            pass
        return _is_phase(problem, moving, moving.wires)
    except TooWide:
        rest = [gates[index] for index in ahead if index > last]
    cone = list(light_cone(rest, moving.wires))
    if _stays_diagonal(moving, cone) and problem.measured >= wires_of(cone).union(moving.wires):
        return True
    if wires_of(gates) <= problem.final.keys() and _shows_on_one_wire(problem, moving, cone):
        return False
    return None


def _is_phase(problem: Problem, residue: Residue, wires: Iterable[int]) -> bool:
    """Whether at the end it leaves these wires alone, but for a phase on those that are measured."""
    asked = set(wires)
    for group in residue.groups():
        own = sorted({leg >> 1 for factor in group for leg in factor.legs})
        if asked.isdisjoint(own):
            continue
        if 2 * len(own) > MOST_LEGS:
            raise TooWide
        matrix = joined(group).matrix()
        matrix = matrix / np.linalg.norm(matrix, 2)
        for wire in asked.intersection(own):
            if _effect_on(problem, matrix, own, wire) > 2 * (TOLERANCE + residue.noise):
                return False
    return True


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
    """A phase stays one through gates that only permute basis states, however far it spreads."""
    for factor in residue.product.factors:
        matrix = factor.matrix()
        if factor.wires(0) != factor.wires(1) or np.abs(matrix - np.diag(np.diag(matrix))).max() > residue.noise:
            return False
    return all(gate.unitary.images is not None for gate in gates)


def _shows_on_one_wire(problem: Problem, residue: Residue, cone: Sequence[Gate]) -> bool:
    """What a wire sees of the residue depends only on the gates between the two, and for some wires those are few."""
    between = {}
    for wire in wires_of(cone).union(residue.wires):
        between[wire] = list(light_cone(reversed(cone), [wire]))[::-1]
    for wire in sorted(between, key=lambda wire: len(between[wire]))[:_TRIED_WIRES]:
        moving = residue.copy()
        try:
            for gate in between[wire]:
                if moving.touches(gate):
                    moving.move_past(gate, True)
            if not _is_phase(problem, moving, [wire]):
                return True
        except TooWide:
            continue
    return False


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
