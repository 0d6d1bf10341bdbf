"""The frame engine and the stabilizer engine, which answer questions about a state under a Clifford frame.

An answer holds for all outcomes that are still open. A question reads only the parities that its answer depends on,
and raises `ParityNeeded` at the first of them that is open. A state without symbols never does.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from qdebug.engines import splitting
from qdebug.engines.frame.dense_answers import FramedOutcomes, FramedOverlaps, are_linked
from qdebug.engines.frame.stabilizer_group import Subgroup
from qdebug.engines.frame.state import FramedState
from qdebug.engines.interface import IMPOSSIBLE, BeyondEngine, Engine, EngineContext
from qdebug.engines.patterns import too_many_outcomes
from qdebug.engines.pauli_images import Pauli, Row, hermitian, is_clifford, times
from qdebug.language.gates.gate import Gate, wires_of
from qdebug.language.gates.masks import Echelon, set_bits, union_of
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.paulis import x_and_z, z_diagonal
from qdebug.language.source.prose import counted

# A density matrix may touch this many amplitudes. Handling dense parts at all costs as much as the second number do.
_MOST_WORK, _OVERHEAD = 1 << 29, 1 << 14
_FEW_QUBITS = 3
_KEPT_QUESTIONS = 8
_GATES_BETWEEN_REPORTS, _ROWS_BETWEEN_REPORTS = 1024, 64
_ROUNDING = 1e-15

_WIDEST_FINGERPRINT = 512


class _Generator(NamedTuple):
    """A product of X, Y and Z on the asked qubits, by their places, whose image flips no wire that is |0>."""

    x: int
    z: int
    image: Row


class FrameEngine(Engine):
    """An exact engine whose cost grows with the gates that are not Clifford gates, not with width.

    It has no global phase.
    """

    def __init__(self, context: EngineContext, state: FramedState | None = None) -> None:
        self._context, self._state = context, state or FramedState(context)
        self._forget()

    def _forget(self) -> None:
        self._asked: dict[tuple[tuple[int, ...], bool], list[_Generator]] = {}
        self._pure: dict[tuple[int, ...], tuple[FramedOverlaps, int]] = {}

    def apply(self, gates: Sequence[Gate]) -> None:
        self._forget()
        for start in range(0, len(gates), _GATES_BETWEEN_REPORTS):
            batch = gates[start : start + _GATES_BETWEEN_REPORTS]
            self._touch(wires_of(batch))
            for gate in batch:
                self._state.apply(gate, reads_signs=True)
            self._context.advance(len(batch))

    def _touch(self, qubits: Collection[int]) -> None:
        rows = self._state.tableau.rows
        if new := sorted(qubit for qubit in qubits if 2 * qubit not in rows):
            width = len(rows) // 2 + len(new)
            # A question about all qubits needs two more tableaus for a while.
            self._context.require_memory(3 * width**2 // 2, f"a stabilizer state of {width:,} qubits")
            self._state.touch(new)

    def project(self, qubit: int, outcome: int) -> None:
        self._forget()
        self._state.touch([qubit])
        if not _project(self._state, self._state.tableau.rows[2 * qubit + 1], outcome):
            raise ValueError(f"qubit {qubit} cannot read {outcome}")

    def copy(self) -> Self:
        return type(self)(self._context, self._state.copy())

    @property
    def memory(self) -> int:
        return self._state.memory

    def _generators(self, qubits: Sequence[int], outcomes_only: bool = False) -> list[_Generator]:
        """Generators of the products on these qubits that may have an expectation other than 0.

        Each has a highest bit (of x, or else of z) that no other has, so equal states get equal lists.
        """
        key, state = (tuple(qubits), outcomes_only), self._state
        if key not in self._asked:
            self._touch(qubits)
            if len(self._asked) >= _KEPT_QUESTIONS:
                del self._asked[next(iter(self._asked))]
            rows, idle = state.tableau.rows, ~state.active
            names = [2 * qubit + is_z for is_z in ((1,) if outcomes_only else (1, 0)) for qubit in qubits]
            flips, found = Echelon(), []
            for place, name in enumerate(names):
                if (factors := flips.add(rows[name][0] & idle, 1 << place)) is not None:
                    x, z = factors >> len(qubits), factors & (1 << len(qubits)) - 1
                    found.append(_Generator(x, z, state.tableau.image(qubits, x, z)))
                if place % _ROWS_BETWEEN_REPORTS == 0:
                    self._context.advance(0)
            self._asked[key] = found
        return self._asked[key]

    def _is_dense(self, generator: _Generator) -> bool:
        return bool((generator.image[0] | generator.image[1]) & self._state.active)

    def _dense_wires(self, generators: Iterable[_Generator]) -> int:
        """All wires of the dense parts that they act on."""
        touched = union_of(each.image[0] | each.image[1] for each in generators)
        return sum(part.mask for part in self._state.parts_on(touched & self._state.active))

    def has_stabilizer_state(self, qubits: Sequence[int], outcomes_only: bool = False) -> bool:
        """Whether no dense part has a bearing on these qubits, or on their outcomes."""
        return not any(map(self._is_dense, self._generators(qubits, outcomes_only)))

    def subgroup(self, qubits: Sequence[int], outcomes_only: bool = False, reads_signs: bool = True) -> Subgroup:
        """The stabilizer group of qubits that have one. Without `reads_signs`, the signs that are open are guessed."""
        if not self.has_stabilizer_state(qubits, outcomes_only):
            message = f"a Clifford frame cannot answer this about {len(qubits):,} qubits that other gates have turned"
            raise BeyondEngine("beyond-engine", message, help="ask about fewer qubits, or for `prob` or `expval`")
        state, signed = self._state, []
        for x, z, image in self._generators(qubits, outcomes_only):
            sign = state.read(state.sign_of(image)) if reads_signs else state.reduced(state.sign_of(image)) & 1
            signed.append(Pauli(x, z, ((x & z).bit_count() + 2 * sign) & 3))
        return Subgroup(len(qubits), signed)

    def _expectation(self, image: Row) -> float:
        state, (x, z, _) = self._state, image
        if x & ~state.active:
            return 0.0
        state.settle(x | z)
        parts = state.parts_on((x | z) & state.active)
        value = math.prod(part.expectation(hermitian(x & part.mask, z & part.mask)).real for part in parts)
        if abs(value) <= _ROUNDING:
            return 0.0
        return -float(value) if state.read(state.sign_of(image)) else float(value)

    def expectation(self, pauli: Sequence[tuple[int, str]]) -> float:
        qubits = [qubit for qubit, _ in pauli]
        self._state.touch(qubits)
        return self._expectation(self._state.tableau.image(qubits, *x_and_z(pauli)))

    def probability(self, pattern: Mapping[int, int]) -> float:
        qubits, state = list(pattern), self._state
        bits = sum(int(pattern[qubit]) << place for place, qubit in enumerate(qubits))
        generators = self._generators(qubits, outcomes_only=True)
        if not self._allowed(generators, [bits]):
            return 0.0
        probability = 0.5 ** (len(qubits) - len(generators))
        dense = [each for each in generators if self._is_dense(each)]
        if dense:
            # Each projection changes the basis of the wires, so the images are worked out anew.
            state = state.copy()
        for _, z, _ in dense:
            if probability:
                probability *= _project(state, state.tableau.image(qubits, 0, z), (z & bits).bit_count() & 1)
        return probability

    def _allowed(self, generators: list[_Generator], outcomes: list[int]) -> list[int]:
        """The outcomes that no stabilizer rules out. Known signs go first, and none is read once no outcome is left."""
        state = self._state
        signs = [(each.z, state.sign_of(each.image)) for each in generators if not each.x and not self._is_dense(each)]
        for z, sign in sorted(signs, key=lambda each: state.known(each[1]) is None):
            if outcomes:
                value = state.read(sign)
                outcomes = [outcome for outcome in outcomes if (outcome & z).bit_count() & 1 == value]
        return outcomes

    def reduced_state(self, qubits: Sequence[int]) -> Matrix:
        self._context.require_density_matrix(len(qubits), copies=3)
        generators = self._generators(qubits)
        parts = self._state.parts_on(self._dense_wires(generators))
        summing = (sum(part.size for part in parts) + _OVERHEAD) << len(generators)
        overlapping = (math.prod(part.size for part in parts) + _OVERHEAD) * (len(qubits) + 1) << len(qubits)
        if parts and len(qubits) > _FEW_QUBITS and overlapping < min(summing, _MOST_WORK):
            return self._overlaps(qubits).density_matrix()
        if not parts or summing > _MOST_WORK:
            return self.subgroup(qubits).density_matrix()
        products: list[tuple[Row, Row]] = [((0, 0, 0), (0, 0, 0))]
        for x, z, image in generators:
            products += [(times(own, hermitian(x, z)), times(seen, image)) for own, seen in products]
        indices = np.arange(1 << len(qubits))
        density = np.zeros((len(indices), len(indices)), dtype=np.complex128)
        for (x, z, turns), image in products:
            self._context.advance(0)
            own = hermitian(x, z)
            value = self._expectation(times(image, (0, 0, (own[2] - turns) & 3))) * 1j ** own[2]
            density[indices ^ x, indices] += value * z_diagonal(len(indices), z)
        return density / len(indices)

    def fidelity(self, qubits: Sequence[int], state: Mapping[int, complex]) -> float:
        if len(state) == 1:
            return self.probability({qubit: next(iter(state)) >> place & 1 for place, qubit in enumerate(qubits)})
        generators = self._generators(qubits)
        kets = {index: state[index] for index in self._allowed(generators, [int(index) for index in state])}
        if not kets:
            return 0.0
        if self.has_stabilizer_state(qubits):
            self._read_relative_signs(generators, list(kets))
            return self.subgroup(qubits, reads_signs=False).fidelity(kets.items())
        if len(qubits) > _FEW_QUBITS:
            return self._overlaps(qubits).fidelity(kets)
        indices, vector = list(kets), np.array(list(kets.values()))
        return float(np.vdot(vector, self.reduced_state(qubits)[np.ix_(indices, indices)] @ vector).real)

    def _overlaps(self, qubits: Sequence[int]) -> FramedOverlaps:
        generators = self._generators(qubits)
        return FramedOverlaps(
            self._state, qubits, [z for x, z, _ in generators if not x], self._dense_wires(generators)
        )

    def _outcomes(self, qubits: Sequence[int]) -> FramedOutcomes:
        for _, _, image in self._generators(qubits, outcomes_only=True):
            self._state.settle(image[0] | image[1])
            self._state.read(self._state.sign_of(image))
        return FramedOutcomes(self._state, qubits)

    def _read_relative_signs(self, generators: list[_Generator], outcomes: list[int]) -> None:
        """Reads the signs that bear on an overlap: those of stabilizers that take one of these outcomes to another."""
        state = self._state
        flips = [(each.x, state.sign_of(each.image)) for each in generators if each.x]
        first_signs: dict[int, int] = {}
        for outcome in outcomes if any(state.reduced(sign) > 1 for _, sign in flips) else ():
            total = 0
            for x, sign in flips:
                if outcome >> (x.bit_length() - 1) & 1:
                    outcome, total = outcome ^ x, total ^ sign
            state.read(total ^ first_signs.setdefault(outcome, total))

    def product_groups(self, qubits: Sequence[int]) -> list[list[int]]:
        blocks = self._blocks(qubits)
        if not self.has_stabilizer_state(qubits):
            blocks = [group for block in blocks for group in self._split(block)]
        return splitting.in_order(blocks, qubits)

    def _blocks(self, qubits: Sequence[int]) -> list[list[int]]:
        """Groups that share no generator and no dense part, and so are independent."""
        width = len(qubits)
        masks = [each.x | each.z | self._dense_wires([each]) << width for each in self._generators(qubits)]
        blocks = [block & (1 << width) - 1 for block in _overlapping_unions(masks)]
        blocks += [1 << place for place in set_bits((1 << width) - 1 - sum(blocks))]
        return [[qubits[place] for place in set_bits(block)] for block in blocks]

    def _split(self, block: list[int]) -> list[list[int]]:
        if (
            len(block) == 1
            or self.has_stabilizer_state(block)
            or are_linked(self._state, block, self._generators(block), lambda image: abs(self._expectation(image)))
        ):
            return [block]
        return splitting.product_groups(self, block)

    def entangled_with(self, qubit: int) -> list[int]:
        if self.has_stabilizer_state([qubit]) and self._generators([qubit]):
            return []
        block = next(block for block in self._blocks(self._state.tableau.qubits) if qubit in block)
        return splitting.others_in_group(self._split(block), qubit)

    def distribution(self, qubits: Sequence[int], limit: int) -> dict[int, float]:
        if 1 << len(qubits) - len(self._generators(qubits, outcomes_only=True)) > limit:
            raise too_many_outcomes(limit)
        if not self.has_stabilizer_state(qubits, outcomes_only=True):
            return self._outcomes(qubits).distribution(limit)
        group = self.subgroup(qubits, outcomes_only=True)
        size = (100 + len(qubits) // 7) << group.free_bits
        self._context.require_memory(size, f"a list of 2^{group.free_bits} outcomes")
        return dict.fromkeys(group.outcomes(), 0.5**group.free_bits)

    def sample(self, qubits: Sequence[int], shots: int, random: np.random.Generator) -> dict[int, int]:
        if not self.has_stabilizer_state(qubits, outcomes_only=True):
            return self._outcomes(qubits).sample(shots, random)
        return self.subgroup(qubits, outcomes_only=True).sample(shots, random, lambda: self._context.advance(0))

    def amplitude(self, qubits: Sequence[int], index: int) -> complex:
        if self.has_stabilizer_state(qubits):
            return self.subgroup(qubits).amplitude(int(index))
        if tuple(qubits) not in self._pure:
            self._pure = {tuple(qubits): (self._overlaps(qubits), self._outcomes(qubits).likeliest(1)[0])}
        overlaps, anchor = self._pure[tuple(qubits)]
        return overlaps.amplitude(int(index), anchor)

    def largest_amplitudes(self, qubits: Sequence[int], count: int) -> list[tuple[int, complex]]:
        if not self.has_stabilizer_state(qubits):
            found = [(index, self.amplitude(qubits, index)) for index in self._outcomes(qubits).likeliest(count)]
            return [(index, value) for index, value in found if abs(value) > IMPOSSIBLE * abs(found[0][1])]
        group = self.subgroup(qubits)
        return [(index, group.amplitude(index)) for index in sorted(islice(group.outcomes(), count))]


def _overlapping_unions(masks: Iterable[int]) -> list[int]:
    """The unions of the masks that overlap."""
    blocks: list[int] = []
    covered = 0
    for mask in masks:
        if mask & covered:
            joined = sum(block for block in blocks if block & mask)
            blocks = [block for block in blocks if not block & mask]
            mask |= joined
        blocks.append(mask)
        covered |= mask
    return blocks


def _project(state: FramedState, image: Row, outcome: int) -> float:
    """Gives the outcome's probability. The parities that this depends on are read first, so it says nothing of them."""
    if image[0] & ~state.active:
        state.collapse_fair(image, outcome)
        return 0.5
    state.settle(image[0] | image[1])
    state.read(state.sign_of(image))
    parity = state.measure_image(image)
    probability = state.odds(parity)[outcome]
    if probability:
        state.fix(parity, outcome)
    return probability


class StabilizerEngine(FrameEngine):
    """A Clifford frame with nothing dense under it. It is exact for Clifford gates, and refuses any other gate."""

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
