"""The state that a program ends in before its final measurements, taken over all its measurement paths.

States are compared by a few probabilities, which any engine can give at any width.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

import numpy as np

from qdebug.language.gates.kernel import Reals
from qdebug.language.gates.table import standard_gate
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program, all_nodes, assertions_in
from qdebug.repair.scope import qubit_names
from qdebug.runtime.explorer import NEGLIGIBLE, Explorer, Path
from qdebug.runtime.options import Options

# Up to this many qubits are probed together. Of more, a difference that no single qubit shows can be missed.
JOINT_QUBITS = 16
DIFFERENT = 1e-5

# A name, and the index that follows it if that is a literal.
Mention = tuple[str, str | None]


class StateSignature(NamedTuple):
    """For each value of some bits, a few probabilities in fixed random bases. Different states almost surely differ."""

    probes: dict[tuple[str, ...], Reals]

    def distance(self, other: StateSignature) -> float:
        keys = self.probes.keys() | other.probes.keys()
        return max(float(np.linalg.norm(self.probes.get(key, 0) - other.probes.get(key, 0))) for key in keys)


def signature(
    program: Program, options: Options, qubits: Sequence[str] | None = None, bits: Sequence[str] = (), bases: int = 3
) -> StateSignature | None:
    """The signature of these qubits, or else of all, for these global bits. None if a path was not followed."""
    prober = _Prober(program, options, qubits, bits, bases)
    prober.explore()
    if prober.errors or prober.covered < 1 - NEGLIGIBLE or len({len(probes) for _, probes in prober.ends}) != 1:
        return None
    totals: dict[tuple[str, ...], Reals] = {}
    for key, probes in prober.ends:
        totals[key] = totals.get(key, 0) + probes
    return StateSignature(totals)


class _Prober(Explorer):
    """`ends` has, for each path, the values of its bits and its weighted probabilities."""

    def __init__(
        self, program: Program, options: Options, qubits: Sequence[str] | None, bits: Sequence[str], bases: int
    ) -> None:
        super().__init__(program, options)
        self._qubits, self._bits, self._bases = qubits, bits, bases
        self.ends: list[tuple[tuple[str, ...], Reals]] = []

    def follow(self, path: Path) -> None:
        super().follow(path)
        run, place = path.execution, self.program.statements[0].span
        key = tuple(str(run.reader.evaluate(e.Reference(place, name))) for name in self._bits)
        numbers = {name: qubit for qubit, name in qubit_names(run).items()}
        qubits = [numbers[name] for name in self._qubits or numbers if name in numbers]
        joint, values = qubits[:JOINT_QUBITS], []
        chance = Random(0)
        for _ in range(self._bases):
            angles = [[chance.uniform(0.5, 2.5) for _ in range(3)] for _ in qubits]
            engine = run.state.whole_engine().copy()
            engine.apply([standard_gate("u", qubit, parameters=row) for qubit, row in zip(qubits, angles, strict=True)])
            values += [engine.probability({qubit: 1}) for qubit in qubits]
            values.append(engine.probability(dict.fromkeys(joint, 0)) * 2 ** len(joint))
        self.ends.append((key, path.weight * np.array(values)))


def without_final_measurements(program: Program, of: Collection[Mention] | None = None) -> Program:
    """Leaves out the measurements after the last assertion whose qubits and bits nothing uses afterwards.

    With `of`, only those of these qubits are left out.
    """
    aliased = any(isinstance(statement, s.Alias) for statement in program.statements)
    used: dict[str, set[str | None]] = {}
    dropped = set()
    for statement in reversed(program.statements):
        if isinstance(statement, (s.Idle, s.GateDefinition, s.Subroutine)):
            continue
        roots = (statement, *program.callees(statement))
        if assertions_in(roots):
            break
        mentions = mentions_in(roots)
        if isinstance(statement, s.Named):
            mentions.append((statement.name, None))
        is_used = any(name in used and (index is None or used[name] & {index, None}) for name, index in mentions)
        is_chosen = of is None or overlaps(mentions, of)
        if _only_measures(statement) and is_chosen and not is_used:
            dropped.add(statement)
        elif aliased:
            break
        else:
            for name, index in mentions:
                used.setdefault(name, set()).add(index)
    return replace(program, statements=tuple(each for each in program.statements if each not in dropped))


def _only_measures(statement: s.Statement) -> bool:
    if isinstance(statement, (s.For, s.Block)):
        return bool(statement.body) and all(map(_only_measures, statement.body))
    is_simple = isinstance(statement, (s.Assignment, s.ExpressionStatement, s.Declaration))
    return is_simple and isinstance(getattr(statement, "value", None), e.Measure)


def mentions_in(roots: Iterable[s.Statement]) -> list[Mention]:
    return [mention_of(node) for root in roots for node in all_nodes(root) if isinstance(node, e.Reference)]


def mention_of(reference: e.Reference) -> Mention:
    entries = [entry for subscript in reference.subscripts for entry in subscript]
    return reference.name, str(entries[0].value) if len(entries) == 1 and isinstance(entries[0], e.Literal) else None


def overlaps(some: Iterable[Mention], others: Collection[Mention]) -> bool:
    return any(name == other and (index == k or None in (index, k)) for name, index in some for other, k in others)
