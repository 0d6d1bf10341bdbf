"""A group of qubits that may be entangled with each other, and are with no others."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from qdebug.engines.amplitudes import AmplitudeEngine
from qdebug.engines.auto import history
from qdebug.engines.auto.history import Event, History, Projection
from qdebug.engines.dense.engine import DenseEngine
from qdebug.engines.interface import Engine, Pair
from qdebug.engines.sparse import SparseEngine
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.table import unitary

ZERO: Pair = (1, 0)
ONE: Pair = (0, 1)

_LARGEST_ALWAYS_DENSE = 10
_SPARSENESS = 8
_FIRST_REVIEW = 3


def is_sparse_enough(terms: int, width: int) -> bool:
    """Whether a table of terms beats the full vector."""
    return width > _LARGEST_ALWAYS_DENSE and (_SPARSENESS * terms).bit_length() <= width


@lru_cache(maxsize=256)
def preparation(state: Pair) -> Unitary:
    """Takes |0> to a state whose first amplitude is real. It is a Clifford gate if the state is a stabilizer state."""
    if state == ONE:
        return unitary("x")
    zero, one = state
    return Unitary(np.array([[zero, -one.conjugate()], [one, zero]]))


class Factor:
    """The product of `pieces`, followed by the `pending` events. Between batches that is one piece and no event.

    Only `owner` may change it. Only an `AmplitudeEngine` can give up a qubit. Any other engine has `wires`: the
    factor's qubits, and those that have left and are |0> there. `failed` has the reason for each method that could not
    hold the factor.
    """

    def __init__(self, owner: object) -> None:
        self.owner = owner
        self.qubits: set[int] = set()
        self.pieces: list[Engine] = []
        self.pending: list[Event] = []
        self.history: History = None
        self.wires: frozenset[int] = frozenset()
        self.method: str | None = None
        self.failed: dict[str, str] = {}
        self.earlier_error = 0.0
        self.has_grown = False
        self.review_size = _FIRST_REVIEW
        self.was_reduced = False

    def copy(self, owner: object) -> Factor:
        twin = object.__new__(Factor)
        twin.__dict__.update(self.__dict__)
        twin.owner, twin.qubits, twin.failed = owner, self.qubits.copy(), self.failed.copy()
        twin.pieces, twin.pending = [piece.copy() for piece in self.pieces], self.pending.copy()
        return twin

    @property
    def engine(self) -> Engine:
        return self.pieces[0]

    @property
    def error(self) -> float:
        return self.earlier_error + sum(piece.error for piece in self.pieces)

    @property
    def holds_amplitudes(self) -> bool:
        return not self.wires

    @property
    def table(self) -> SparseEngine | None:
        """The engine, if it is sparse and up to date. Gates then run at once, so that known bits are seen at once."""
        if not self.pending and len(self.pieces) == 1 and type(self.pieces[0]) is SparseEngine:
            return self.pieces[0]
        return None

    @property
    def size(self) -> int:
        """The logarithm of the number of amplitudes held."""
        table = self.table
        return table.term_count.bit_length() - 1 if table else len(self.qubits)

    def with_idle_wires(self, qubits: list[int]) -> list[int]:
        """An engine gives the true phase only when asked about every qubit that it has seen."""
        return qubits + sorted(self.wires - self.qubits) if len(qubits) == len(self.qubits) else qubits

    def record(self, event: Event) -> None:
        self.history = history.extended(self.history, event)

    def run(self, gate: Gate) -> SparseEngine | None:
        """Runs a gate, or leaves it pending. Returns the table if that is what ran it."""
        self.record(gate)
        if not self.pending and not self.has_grown:
            vector = self.pieces[0]
            if type(vector) is DenseEngine and vector.width == len(self.qubits) and vector.apply_if_small(gate):
                return None
        if table := self.table:
            terms, width = table.terms_after(gate), len(self.qubits)
            if table.fits(terms, width) and (gate.unitary.images or is_sparse_enough(terms // 2, width)):
                table.apply_unchecked(gate)
                return table
        self.pending.append(gate)
        return None

    def defer(self, gates: Sequence[Gate]) -> None:
        """Leaves gates on its own qubits pending."""
        self.history = history.extended(self.history, *gates)
        self.pending += gates

    def admit(self, qubit: int, state: Pair) -> None:
        self.qubits.add(qubit)
        self.has_grown = True
        if state != ZERO:
            self.run(Gate(preparation(state), (qubit,)))

    def merge(self, other: Factor) -> None:
        """Takes in another factor, which is used up. If this one `holds_amplitudes`, so must the other."""
        if self.holds_amplitudes:
            self._multiply(other)
        else:
            self.pending += history.clear_of(history.events_of(other.history), self.qubits)
        self.qubits |= other.qubits
        self.history = (self.history, other.history)
        self.failed |= other.failed
        self.earlier_error += other.earlier_error
        self.has_grown = True

    def _multiply(self, other: Factor) -> None:
        table, width = self.table, len(self.qubits) + len(other.qubits)
        if table and not other.pending and len(other.pieces) == 1 and isinstance(other.engine, AmplitudeEngine):
            terms = table.term_count * other.engine.term_count
            if table.fits(terms, width) and is_sparse_enough(terms, width):
                table.absorb(other.engine)
                return
        self.pieces += other.pieces
        self.pending += other.pending

    def release(self, qubit: int, state: Pair, is_measured: bool = False) -> None:
        """Lets go of a qubit that is in this state, or is found in it. The state's first amplitude is real."""
        events: list[Event] = [Projection(qubit, int(state == ONE))] if is_measured else []
        if state != ZERO:
            events.append(Gate(preparation(state).inverse, (qubit,)))
        for event in (*events, Projection(qubit, 0, is_certain=True)):
            self.record(event)
        self.qubits.remove(qubit)
        if isinstance(self.engine, AmplitudeEngine):
            self.engine.remove(qubit, state)
        else:
            self.pending += events
