"""Whether two programs end in the same state, taken over all their measurement paths."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qdebug.language.gates.kernel import Reals
from qdebug.language.gates.table import standard_gate
from qdebug.language.program.expressions import Reference
from qdebug.language.program.program import Program
from qdebug.repair.refine.facts import visible_qubits
from qdebug.runtime.explorer import NEGLIGIBLE, Explorer, Path
from qdebug.runtime.options import Options

# Up to this many qubits are probed together. Of more, a difference that no single qubit shows can be missed.
JOINT_QUBITS = 16
DIFFERENT = 1e-5


@dataclass(frozen=True, slots=True)
class StateSignature:
    """For each value of some bits, a few probabilities in fixed random bases. Different states almost surely differ."""

    probes: dict[tuple[str, ...], Reals]

    def distance(self, other: StateSignature) -> float:
        keys = self.probes.keys() | other.probes.keys()
        return max(float(np.linalg.norm(self.probes.get(key, 0) - other.probes.get(key, 0))) for key in keys)


def signature(
    program: Program, options: Options, qubits: Sequence[str] | None = None, bits: Sequence[str] = (), bases: int = 3
) -> StateSignature | None:
    """Of these qubits, or else all, together with these global bits. None if not every path could be followed."""
    prober = _Prober(program, options, qubits, bits, bases)
    prober.explore()
    if prober.errors or prober.covered < 1 - NEGLIGIBLE or len({len(probes) for _, probes in prober.ends}) != 1:
        return None
    totals: dict[tuple[str, ...], Reals] = {}
    for key, probes in prober.ends:
        totals[key] = totals.get(key, 0) + probes
    return StateSignature(totals)


class _Prober(Explorer):
    def __init__(
        self, program: Program, options: Options, qubits: Sequence[str] | None, bits: Sequence[str], bases: int
    ) -> None:
        super().__init__(program, options)
        self._qubits, self._bits, self._bases = qubits, bits, bases
        self.ends: list[tuple[tuple[str, ...], Reals]] = []

    def follow(self, path: Path) -> None:
        super().follow(path)
        run, place = path.execution, self.program.statements[0].span
        key = tuple(str(run.reader.evaluate(Reference(place, name))) for name in self._bits)
        numbers = {name: qubit for qubit, name in visible_qubits(run)[0].items()}
        qubits = [numbers[name] for name in self._qubits or numbers if name in numbers]
        joint, values = qubits[:JOINT_QUBITS], []
        for angles in np.random.default_rng(0).uniform(0.5, 2.5, (self._bases, len(qubits), 3)).tolist():
            engine = run.state.whole_engine().copy()
            engine.apply([standard_gate("u", qubit, parameters=row) for qubit, row in zip(qubits, angles, strict=True)])
            values += [engine.probability({qubit: 1}) for qubit in qubits]
            values.append(engine.probability(dict.fromkeys(joint, 0)) * 2 ** len(joint))
        self.ends.append((key, path.weight * np.array(values)))
