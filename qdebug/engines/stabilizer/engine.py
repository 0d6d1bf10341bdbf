"""The stabilizer engine: a Clifford frame with nothing dense under it."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from qdebug.engines.frame.engine import FrameEngine
from qdebug.engines.interface import BeyondEngine
from qdebug.engines.pauli_images import Pauli, is_clifford
from qdebug.language.gates.gate import Gate
from qdebug.language.source.prose import counted

_WIDEST_FINGERPRINT = 512


class StabilizerEngine(FrameEngine):
    """Exact for Clifford gates, and refuses any other gate."""

    def apply(self, gates: Sequence[Gate]) -> None:
        for gate in gates:
            if not is_clifford(gate):
                raise _not_clifford(gate)
        super().apply(gates)

    def stabilizers(self, qubits: Sequence[int]) -> list[Pauli]:
        """Generators of the operators on these qubits that fix the state. Equal reduced states give equal lists."""
        return self.subgroup(qubits).generators

    def fingerprint(self, ignored: frozenset[int] = frozenset()) -> Hashable | None:
        qubits = self._state.tableau.qubits
        if len(qubits) > _WIDEST_FINGERPRINT:
            return None
        expectations = ((qubit, self.expectation(((qubit, "Z"),))) for qubit in qubits)
        kept = tuple(qubit for qubit, value in expectations if value == 0 or (value < 0 and qubit not in ignored))
        return "stabilizer", kept, tuple(self.stabilizers(kept))


def _not_clifford(gate: Gate) -> BeyondEngine:
    controls = len(gate.controls)
    under = f" under {counted(controls, 'control')}" if controls else ""
    message = f"`{gate.unitary!r}`{under} is not a Clifford gate, and the stabilizer engine runs no others"
    return BeyondEngine("not-clifford", message, help="use --engine auto")
