"""The matrix-product-state engine."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Self

import numpy as np

from qdebug.engines import splitting
from qdebug.engines.interface import Engine, EngineContext
from qdebug.engines.mps import questions
from qdebug.engines.mps.chain import NOISE, Chain, MeteredLinalg, Tensor
from qdebug.engines.mps.product import ChainProduct
from qdebug.engines.mps.questions import Window, separates, window_of
from qdebug.engines.patterns import canonical, to_bits
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.matrices import Matrix

_LONGEST_FINGERPRINTED = 10
_MOST_SPLITTING_WORK = 1e10


class MpsEngine(Engine):
    """Refuses a bond above `max_bond`, and work above `max_work` for all gates or for one question.

    `MeteredLinalg` says how work is counted.
    Schmidt values up to `cutoff` are dropped and counted in `error`. By default those are only rounding noise.
    """

    def __init__(
        self, context: EngineContext, max_bond: int = 1024, max_work: float = 2e11, cutoff: float = NOISE
    ) -> None:
        self._product = ChainProduct(MeteredLinalg(context, max_bond, max_work, cutoff))

    def load(self, qubits: Sequence[int], tensors: Sequence[Tensor], error: float) -> None:
        """Gives untouched qubits the state of a row of tensors, indexed (left bond, bit, right bond), of norm 1."""
        chain, last = Chain(list(qubits), list(tensors)), len(qubits) - 1
        self._product.linalg.rounding += error
        chain.compress(0, last, self._product.linalg)
        self._product.adopt(chain)
        self._product.settle(chain, 0, last)

    def apply(self, gates: Sequence[Gate]) -> None:
        self._product.apply(gates)

    def project(self, qubit: int, outcome: int) -> None:
        self._product.project(qubit, int(outcome))

    def copy(self) -> Self:
        twin = object.__new__(type(self))
        twin._product = self._product.copy()
        return twin

    @property
    def memory(self) -> int:
        return self._product.memory

    @property
    def error(self) -> float:
        return self._product.linalg.rounding + self._product.linalg.truncation

    def _scratch(self) -> MeteredLinalg:
        """A count of work and error for one question, which leaves the state's own as it is."""
        own = self._product.linalg
        return MeteredLinalg(own.context, own.max_bond, own.max_work, NOISE, held=own.held)

    def _by_chain(self, qubits: Sequence[int]) -> dict[Chain, dict[int, int]]:
        """For each chain, the places in `qubits` of those that it holds."""
        found: dict[Chain, dict[int, int]] = defaultdict(dict)
        for place, qubit in enumerate(qubits):
            found[self._product.chain(qubit)][qubit] = place
        return found

    def _window(self, qubits: Sequence[int], linalg: MeteredLinalg) -> Window:
        return [site for chain, places in self._by_chain(qubits).items() for site in window_of(chain, places, linalg)]

    def _pure_window(self, qubits: Sequence[int], linalg: MeteredLinalg) -> Window:
        parts = ((chain.restricted(list(places), linalg), places) for chain, places in self._by_chain(qubits).items())
        return [site for chain, places in parts for site in window_of(chain, places, linalg)]

    def fingerprint(self, ignored: frozenset[int] = frozenset()) -> Hashable | None:
        parts = []
        for chain in self._product.chains():
            if len(chain.qubits) > _LONGEST_FINGERPRINTED:
                return None
            bit = self._product.known_bit(chain.qubits[0])
            if bit is None or (bit == 1 and chain.qubits[0] not in ignored):
                parts.append((tuple(sorted(chain.qubits)), _rounded_vector(chain)))
        return "mps", frozenset(parts)

    def probability(self, pattern: Mapping[int, int]) -> float:
        if len(pattern) == 1:
            ((qubit, bit),) = pattern.items()
            return float(self.reduced_state([qubit])[int(bit), int(bit)].real)
        return self.fidelity(list(pattern), {sum(int(bit) << k for k, bit in enumerate(pattern.values())): 1})

    def reduced_state(self, qubits: Sequence[int]) -> Matrix:
        linalg = self._scratch()
        if len(qubits) != 1:
            return questions.density_matrix(self._window(qubits, linalg), linalg)
        chain = self._product.chain(qubits[0])
        site = chain.site(qubits[0])
        chain.focus(site, site, linalg)
        root = chain.tensors[site].transpose(1, 0, 2).reshape(2, -1)
        return root @ root.conj().T

    def fidelity(self, qubits: Sequence[int], state: Mapping[int, complex]) -> float:
        linalg = self._scratch()
        amplitudes = np.array(list(state.values()), dtype=np.complex128)
        return questions.fidelity(self._window(qubits, linalg), to_bits(state, len(qubits)).T, amplitudes, linalg)

    def product_groups(self, qubits: Sequence[int]) -> list[list[int]]:
        linalg = self._scratch()
        linalg.max_work = min(linalg.max_work, _MOST_SPLITTING_WORK)
        groups = []
        for chain, places in self._by_chain(qubits).items():
            along = [qubit for qubit in chain.qubits if qubit in places]
            groups += splitting.product_groups(self, along, partial(separates, chain, error=self.error, linalg=linalg))
        return splitting.in_order(groups, qubits)

    def entangled_with(self, qubit: int) -> list[int]:
        groups = self.product_groups(sorted(self._product.chain(qubit).qubits))
        return splitting.others_in_group(groups, qubit)

    def distribution(self, qubits: Sequence[int], limit: int) -> dict[int, float]:
        linalg = self._scratch()
        return questions.distribution(self._window(qubits, linalg), len(qubits), limit, linalg)

    def sample(self, qubits: Sequence[int], shots: int, random: np.random.Generator) -> dict[int, int]:
        linalg = self._scratch()
        window: Window = []
        for chain, places in self._by_chain(qubits).items():
            # From end to end no basis is arbitrary, so a seed gives the same shots whatever was asked before.
            chain.focus(0, 0, linalg)
            window += zip(map(places.get, chain.qubits), chain.tensors, strict=True)
        return questions.sample(window, len(qubits), shots, random, linalg)

    def amplitude(self, qubits: Sequence[int], index: int) -> complex:
        row = np.ones(1, dtype=np.complex128)
        for place, tensor in self._pure_window(qubits, self._scratch()):
            row = row @ tensor[:, int(index) >> (place or 0) & 1]
        return complex(row[0])

    def largest_amplitudes(self, qubits: Sequence[int], count: int) -> list[tuple[int, complex]]:
        linalg = self._scratch()
        return questions.largest_amplitudes(self._pure_window(qubits, linalg), count, linalg)


def _rounded_vector(chain: Chain) -> bytes:
    vector = np.ones((1, 1), dtype=np.complex128)
    for tensor in chain.tensors:
        vector = vector.reshape(-1, len(tensor)) @ tensor.reshape(len(tensor), -1)
    return canonical(vector.reshape((2,) * len(chain.qubits)).transpose(np.argsort(chain.qubits)).ravel())
