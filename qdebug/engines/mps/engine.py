"""The matrix-product-state engine."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Self

import numpy as np

from qdebug.engines import splitting
from qdebug.engines.interface import Engine, EngineContext
from qdebug.engines.mps import outcomes
from qdebug.engines.mps.chain import Chain, Tensor
from qdebug.engines.mps.forest import Forest
from qdebug.engines.mps.ledger import NOISE, WorkLedger
from qdebug.engines.mps.separation import separates
from qdebug.engines.mps.window import Window, density_matrix, weight, window_of
from qdebug.engines.patterns import canonical, to_bits
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.matrices import Matrix

_LONGEST_FINGERPRINTED = 10
_MOST_SPLITTING_WORK = 1e10


class MpsEngine(Engine):
    """Refuses a bond above `max_bond`, and work above `max_work` (see `WorkLedger`) for all gates or for one question.

    Schmidt values up to `cutoff` are dropped and counted in `error`. By default those are only rounding noise.
    """

    def __init__(
        self, context: EngineContext, max_bond: int = 1024, max_work: float = 2e11, cutoff: float = NOISE
    ) -> None:
        self._forest = Forest(WorkLedger(context, max_bond, max_work, cutoff))

    def load(self, qubits: Sequence[int], tensors: Sequence[Tensor], error: float) -> None:
        """Gives untouched qubits the state of a row of tensors, indexed (left bond, bit, right bond), of norm 1."""
        chain, last = Chain(list(qubits), list(tensors)), len(qubits) - 1
        self._forest.ledger.rounding += error
        chain.compress(0, last, self._forest.ledger)
        self._forest.adopt(chain)
        self._forest.settle(chain, 0, last)

    def apply(self, gates: Sequence[Gate]) -> None:
        self._forest.apply(gates)

    def project(self, qubit: int, outcome: int) -> None:
        self._forest.project(qubit, int(outcome))

    def copy(self) -> Self:
        twin = object.__new__(type(self))
        twin._forest = self._forest.copy()
        return twin

    @property
    def memory(self) -> int:
        return self._forest.memory

    @property
    def error(self) -> float:
        return self._forest.ledger.rounding + self._forest.ledger.truncation

    def _scratch(self) -> WorkLedger:
        """A ledger for one question, which leaves the state's own as it is."""
        own = self._forest.ledger
        return WorkLedger(own.context, own.max_bond, own.max_work, NOISE, held=own.held)

    def _by_chain(self, qubits: Sequence[int]) -> dict[Chain, dict[int, int]]:
        """For each chain, the places in `qubits` of those that it holds."""
        found: dict[Chain, dict[int, int]] = defaultdict(dict)
        for place, qubit in enumerate(qubits):
            found[self._forest.chain(qubit)][qubit] = place
        return found

    def _window(self, qubits: Sequence[int], ledger: WorkLedger) -> Window:
        return [site for chain, places in self._by_chain(qubits).items() for site in window_of(chain, places, ledger)]

    def _pure_window(self, qubits: Sequence[int], ledger: WorkLedger) -> Window:
        parts = ((chain.restricted(list(places), ledger), places) for chain, places in self._by_chain(qubits).items())
        return [site for chain, places in parts for site in window_of(chain, places, ledger)]

    def fingerprint(self, ignored: frozenset[int] = frozenset()) -> Hashable | None:
        parts = []
        for chain in self._forest.chains():
            if len(chain.qubits) > _LONGEST_FINGERPRINTED:
                return None
            bit = self._forest.known_bit(chain.qubits[0])
            if bit is None or (bit == 1 and chain.qubits[0] not in ignored):
                parts.append((tuple(sorted(chain.qubits)), _rounded_vector(chain)))
        return "mps", frozenset(parts)

    def probability(self, pattern: Mapping[int, int]) -> float:
        if len(pattern) == 1:
            ((qubit, bit),) = pattern.items()
            return float(self.reduced_state([qubit])[int(bit), int(bit)].real)
        return self.fidelity(list(pattern), {sum(int(bit) << k for k, bit in enumerate(pattern.values())): 1})

    def reduced_state(self, qubits: Sequence[int]) -> Matrix:
        ledger = self._scratch()
        if len(qubits) != 1:
            return density_matrix(self._window(qubits, ledger), ledger)
        chain = self._forest.chain(qubits[0])
        site = chain.site(qubits[0])
        chain.focus(site, site, ledger)
        root = chain.tensors[site].transpose(1, 0, 2).reshape(2, -1)
        return root @ root.conj().T

    def fidelity(self, qubits: Sequence[int], state: Mapping[int, complex]) -> float:
        ledger = self._scratch()
        amplitudes = np.array(list(state.values()), dtype=np.complex128)
        return weight(self._window(qubits, ledger), to_bits(state, len(qubits)).T, amplitudes, ledger)

    def product_groups(self, qubits: Sequence[int]) -> list[list[int]]:
        ledger = self._scratch()
        ledger.max_work = min(ledger.max_work, _MOST_SPLITTING_WORK)
        groups = []
        for chain, places in self._by_chain(qubits).items():
            along = [qubit for qubit in chain.qubits if qubit in places]
            groups += splitting.product_groups(self, along, partial(separates, chain, error=self.error, ledger=ledger))
        return splitting.in_order(groups, qubits)

    def entangled_with(self, qubit: int) -> list[int]:
        groups = self.product_groups(sorted(self._forest.chain(qubit).qubits))
        return [other for group in groups if qubit in group for other in group if other != qubit]

    def distribution(self, qubits: Sequence[int], limit: int) -> dict[int, float]:
        ledger = self._scratch()
        return outcomes.distribution(self._window(qubits, ledger), len(qubits), limit, ledger)

    def sample(self, qubits: Sequence[int], shots: int, random: np.random.Generator) -> dict[int, int]:
        ledger = self._scratch()
        window: Window = []
        for chain, places in self._by_chain(qubits).items():
            # From end to end no basis is arbitrary, so a seed gives the same shots whatever was asked before.
            chain.focus(0, 0, ledger)
            window += zip(map(places.get, chain.qubits), chain.tensors, strict=True)
        return outcomes.sample(window, len(qubits), shots, random, ledger)

    def amplitude(self, qubits: Sequence[int], index: int) -> complex:
        row = np.ones(1, dtype=np.complex128)
        for place, tensor in self._pure_window(qubits, self._scratch()):
            row = row @ tensor[:, int(index) >> (place or 0) & 1]
        return complex(row[0])

    def largest_amplitudes(self, qubits: Sequence[int], count: int) -> list[tuple[int, complex]]:
        ledger = self._scratch()
        return outcomes.largest_amplitudes(self._pure_window(qubits, ledger), count, ledger)


def _rounded_vector(chain: Chain) -> bytes:
    vector = np.ones((1, 1), dtype=np.complex128)
    for tensor in chain.tensors:
        vector = vector.reshape(-1, len(tensor)) @ tensor.reshape(len(tensor), -1)
    return canonical(vector.reshape((2,) * len(chain.qubits)).transpose(np.argsort(chain.qubits)).ravel())
