"""The reduced state of some qubits of a stabilizer state, as the Pauli operators on them alone that fix it.

Sets of qubits and bit patterns are integers, with the first qubit in the lowest bit.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import numpy as np

from qdebug.engines.pauli_images import Pauli
from qdebug.language.gates.masks import set_bits
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.paulis import z_diagonal

_POWERS_OF_I = (1 + 0j, 1j, -1 + 0j, -1j)
_SAMPLED_BYTES = 1 << 22


class Subgroup:
    """A state ρ of `width` qubits: the uniform mixture of all states that `generators` fix.

    Questions about measurement outcomes need only the generators without X.
    """

    def __init__(self, width: int, generators: list[Pauli]) -> None:
        self.width, self.generators = width, generators
        self._flips = [generator for generator in generators if generator.x]
        self._parities = {each.z.bit_length() - 1: each for each in generators if not each.x}
        self.free_bits = width - len(self._parities)

    def allows(self, outcome: int) -> bool:
        return all((outcome & parity.z).bit_count() & 1 == parity.turns >> 1 for parity in self._parities.values())

    def _affine_space(self) -> tuple[int, list[int]]:
        """One possible outcome, and the changes whose combinations lead to all the others."""
        changes = {place: 1 << place for place in range(self.width) if place not in self._parities}
        for place, parity in self._parities.items():
            for free in set_bits(parity.z ^ 1 << place):
                changes[free] |= 1 << place
        return sum((parity.turns >> 1) << place for place, parity in self._parities.items()), list(changes.values())

    def outcomes(self) -> Iterator[int]:
        first, changes = self._affine_space()
        found = [first]
        yield first
        for change in changes:
            for earlier in islice(found, len(found)):
                found.append(earlier ^ change)
                yield earlier ^ change

    def sample(self, shots: int, random: np.random.Generator, pause: Callable[[], None]) -> dict[int, int]:
        if self.free_bits < min(shots.bit_length(), 20):
            drawn = random.multinomial(shots, np.full(1 << self.free_bits, 0.5**self.free_bits)).tolist()
            return {outcome: count for outcome, count in zip(self.outcomes(), drawn, strict=True) if count}
        first, changes = self._affine_space()
        size = self.width // 8 + 1
        rows = [np.frombuffer(mask.to_bytes(size, "little"), np.uint8) for mask in (first, *changes)]
        counts: Counter[int] = Counter()
        at_once = max(_SAMPLED_BYTES // size, 1)
        for done in range(0, shots, at_once):
            patterns = np.tile(rows[0], (min(at_once, shots - done), 1))
            for row in rows[1:]:
                patterns ^= random.integers(2, size=(len(patterns), 1), dtype=np.uint8) * row
                pause()
            counts.update(int.from_bytes(pattern.tobytes(), "little") for pattern in patterns)
        return dict(counts)

    def _representative(self, outcome: int) -> tuple[int, complex]:
        """The one basis state r of its class, and the phase c, with ρ|outcome> = c·ρ|r>."""
        turns = 0
        for x, z, own_turns in self._flips:
            if outcome >> (x.bit_length() - 1) & 1:
                turns += own_turns + 2 * (z & outcome).bit_count()
                outcome ^= x
        return outcome, _POWERS_OF_I[turns & 3]

    def amplitude(self, outcome: int) -> complex:
        """One amplitude of a state that is pure."""
        if not self.allows(outcome):
            return 0j
        return complex(self._representative(outcome)[1].conjugate() * 0.5 ** (self.free_bits / 2))

    def fidelity(self, kets: Iterable[tuple[int, complex]]) -> float:
        sums: defaultdict[int, complex] = defaultdict(complex)
        for outcome, amplitude in kets:
            if self.allows(outcome):
                representative, phase = self._representative(outcome)
                sums[representative] += amplitude * phase
        return sum(abs(total) ** 2 for total in sums.values()) * 0.5**self.free_bits

    def density_matrix(self) -> Matrix:
        indices = np.arange(1 << self.width)
        state = np.eye(len(indices), dtype=np.complex128) / len(indices)
        for x, z, turns in self.generators:
            phases = z_diagonal(len(indices), z) * _POWERS_OF_I[turns]
            state += (phases[:, None] * state)[indices ^ x]
        return state
