"""Whether repairs that all pass leave the same state."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from qdebug.language.gates.kernel import Reals
from qdebug.language.gates.table import standard_gate
from qdebug.language.program.program import Program
from qdebug.runtime.explorer import Explorer, Path
from qdebug.runtime.options import Options
from qdebug.runtime.relevance import Relevance

_DIFFERENT = 1e-5
_JOINT_QUBITS = 16


class _Signature(Explorer):
    """A few probabilities in fixed random bases, after the last assertion, averaged over the paths."""

    def __init__(self, program: Program, options: Options) -> None:
        super().__init__(program, options)
        self._last = Relevance(program).last_assertion
        self.parts: list[Reals] = []

    def follow(self, path: Path) -> None:
        run = path.execution
        while run.top_index <= self._last and run.statement is not None:
            run.step()
        engine = run.state.whole_engine().copy()
        qubits = [
            qubit for each in run.qubits.registers if each.name in run.global_variables for qubit in each.qubits.indices
        ]
        angles = np.random.default_rng(0).uniform(0.5, 2.5, (len(qubits), 3)).tolist()
        engine.apply([standard_gate("u", qubit, parameters=row) for qubit, row in zip(qubits, angles, strict=True)])
        joint = qubits[:_JOINT_QUBITS]
        values = [engine.probability({qubit: 1}) for qubit in qubits]
        values.append(engine.probability(dict.fromkeys(joint, 0)) * 2 ** len(joint))
        self.parts.append(path.weight * np.array(values))


def differing_repairs(programs: Sequence[Program], options: Options) -> list[int]:
    """The indices of the programs that certainly leave another state than the first."""
    first, *others = (_signature(program, options) for program in programs)
    known = ((index, each) for index, each in enumerate(others, 1) if each is not None)
    return [index for index, each in known if first is not None and np.abs(each - first).max() > _DIFFERENT]


def _signature(program: Program, options: Options) -> Reals | None:
    explorer = _Signature(program, options)
    explorer.explore()
    if explorer.covered < 1 - _DIFFERENT / 10 or len({len(part) for part in explorer.parts}) != 1:
        return None
    return np.asarray(np.sum(explorer.parts, axis=0))
