"""The stabilizer engine: stim runs the gates, and algebra over GF(2) on its tableau answers the questions."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import islice
from typing import Any

import numpy as np

from qdebug.engines.interface import BeyondEngine, EngineContext, SharingEngine
from qdebug.engines.optional import missing_engine
from qdebug.engines.patterns import too_many_outcomes
from qdebug.engines.stabilizer.clifford import Images, pauli_images
from qdebug.engines.stabilizer.group import Pauli, Subgroup, fixing_operators
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.paulis import PauliString

_GATES_AT_ONCE = 2048
_WIDEST_FINGERPRINT = 512
_KEPT_SUBGROUPS = 4


def _stim() -> Any:
    try:
        import stim
    except ImportError:
        raise missing_engine("stabilizer", "stim") from None
    return stim


@cache
def _named_gates() -> dict[str, str]:
    gates = _stim().gate_data().values()
    usable = (gate for gate in gates if gate.is_unitary and (gate.is_single_qubit_gate or gate.is_two_qubit_gate))
    return {str(gate.tableau): gate.name for gate in usable}


@lru_cache(maxsize=1 << 12)
def _template(images: Images) -> str:
    """Stim's text for a gate, with `{k}` for its k-th qubit."""
    if not images:
        return ""
    stim, width = _stim(), len(images) // 2
    paulis = [stim.PauliString(image) for image in images]
    tableau = stim.Tableau.from_conjugated_generators(xs=paulis[:width], zs=paulis[width:])
    if name := _named_gates().get(str(tableau)):
        steps = [(name, list(range(width)))]
    else:
        steps = [(step.name, [target.value for target in step.targets_copy()]) for step in tableau.to_circuit()]
    return "\n".join(name + "".join(f" {{{place}}}" for place in places) for name, places in steps)


def _tableau_bytes(width: int) -> int:
    return (width + 256) ** 2 // 2 if width else 0


class StabilizerEngine(SharingEngine):
    """Exact for Clifford gates on up to `max_qubits` touched qubits; refuses any other gate."""

    def __init__(self, context: EngineContext, max_qubits: int = 50_000) -> None:
        self._context, self._max_qubits = context, max_qubits
        self._simulator = _stim().TableauSimulator()
        self._slots: dict[int, int] = {}
        self._is_shared = False
        self._tableau: Any = None
        self._subgroups: dict[tuple[tuple[int, ...], bool], Subgroup] = {}

    @property
    def memory(self) -> int:
        return _tableau_bytes(len(self._slots)) * (1 if self._tableau is None else 2)

    def _prepare_change(self) -> None:
        if self._is_shared:
            self._simulator, self._slots, self._is_shared = self._simulator.copy(), dict(self._slots), False
        self._tableau, self._subgroups = None, {}

    def apply(self, gates: Sequence[Gate]) -> None:
        self._prepare_change()
        slots = self._slots
        for start in range(0, len(gates), _GATES_AT_ONCE):
            lines, width = [], len(slots)
            for gate in gates[start : start + _GATES_AT_ONCE]:
                images = pauli_images(gate)
                if images is None:
                    raise _not_clifford(gate)
                lines.append(_template(images).format(*[slots.setdefault(qubit, len(slots)) for qubit in gate.qubits]))
            if len(slots) > width:
                self._grow()
            self._simulator.do_circuit(_stim().Circuit("\n".join(lines)))
            self._context.advance(len(lines))

    def _grow(self) -> None:
        width = len(self._slots)
        if width > self._max_qubits:
            message = f"{width:,} qubits are more than the {self._max_qubits:,} that the stabilizer engine takes"
            raise BeyondEngine("beyond-engine", message, help="assert on fewer qubits, or earlier in the program")
        # Growing and asking each need a second tableau for a while.
        self._context.require_memory(3 * _tableau_bytes(width), f"a stabilizer state of {width:,} qubits")
        self._simulator.set_num_qubits(width)

    def _z_expectation(self, qubit: int) -> int:
        return int(self._simulator.peek_z(self._slots[qubit])) if qubit in self._slots else 1

    def project(self, qubit: int, outcome: int) -> None:
        expectation = self._z_expectation(qubit)
        if expectation == 0:
            self._prepare_change()
            self._simulator.postselect_z(self._slots[qubit], desired_value=bool(outcome))
        elif expectation != 1 - 2 * outcome:
            raise ValueError(f"qubit {qubit} cannot read {outcome}")

    def _pause(self) -> None:
        self._context.advance(0)

    def _image(self, qubit: int, is_x: bool, spare_slot: int) -> Pauli:
        """U†PU for X or Z on a qubit. An untouched qubit borrows a slot past the tableau's end."""
        slot = self._slots.get(qubit)
        if slot is None:
            return Pauli(1 << spare_slot, 0) if is_x else Pauli(0, 1 << spare_slot)
        if self._tableau is None:
            self._tableau = self._simulator.current_inverse_tableau()
        image = self._tableau.x_output(slot) if is_x else self._tableau.z_output(slot)
        x, z = (int.from_bytes(bits.tobytes(), "little") for bits in image.to_numpy(bit_packed=True))
        return Pauli(x, z, (x & z).bit_count() + (0 if image.sign == 1 else 2))

    def _subgroup(self, qubits: Sequence[int], outcomes_only: bool = False) -> Subgroup:
        key = tuple(qubits), outcomes_only
        if key not in self._subgroups:
            self._context.require_memory(
                len(qubits) * (len(self._slots) + len(qubits)), f"a question on {len(qubits):,} qubits"
            )
            images = [
                self._image(qubit, is_x, spare_slot)
                for is_x in ((False,) if outcomes_only else (False, True))
                for spare_slot, qubit in enumerate(qubits, len(self._slots))
            ]
            if len(self._subgroups) >= _KEPT_SUBGROUPS:
                del self._subgroups[next(iter(self._subgroups))]
            self._subgroups[key] = Subgroup(len(qubits), fixing_operators(images, len(qubits), self._pause))
        return self._subgroups[key]

    def stabilizers(self, qubits: Sequence[int]) -> list[Pauli]:
        """Generators of the operators on these qubits that fix the state. Equal reduced states give equal lists."""
        return self._subgroup(qubits).generators

    def fingerprint(self, ignored: frozenset[int] = frozenset()) -> Hashable | None:
        if len(self._slots) > _WIDEST_FINGERPRINT:
            return None
        expectations = ((qubit, self._z_expectation(qubit)) for qubit in sorted(self._slots))
        kept = tuple(qubit for qubit, value in expectations if value == 0 or (value < 0 and qubit not in ignored))
        return "stabilizer", kept, tuple(self._subgroup(kept).generators)

    def probability(self, pattern: Mapping[int, int]) -> float:
        uncertain = []
        for qubit, bit in pattern.items():
            expectation = self._z_expectation(qubit)
            if expectation == 0:
                uncertain.append(qubit)
            elif expectation != 1 - 2 * bit:
                return 0.0
        if len(uncertain) <= 1:
            return 0.5 ** len(uncertain)
        group = self._subgroup(uncertain, outcomes_only=True)
        outcome = sum(int(pattern[qubit]) << place for place, qubit in enumerate(uncertain))
        return 0.5**group.free_bits if group.allows(outcome) else 0.0

    def expectation(self, pauli: PauliString) -> float:
        observable = _stim().PauliString(len(self._slots))
        for qubit, letter in pauli:
            if qubit in self._slots:
                observable[self._slots[qubit]] = letter
            elif letter != "Z":
                return 0.0
        return float(self._simulator.peek_observable_expectation(observable))

    def reduced_state(self, qubits: Sequence[int]) -> Matrix:
        if len(qubits) == 1 and qubits[0] in self._slots:
            slot, simulator = self._slots[qubits[0]], self._simulator
            x, y, z = simulator.peek_x(slot), simulator.peek_y(slot), simulator.peek_z(slot)
            return np.array([[1 + z, x - 1j * y], [x + 1j * y, 1 - z]], dtype=np.complex128) / 2
        self._context.require_memory(48 << 2 * len(qubits), f"the density matrix of {len(qubits)} qubits")
        return self._subgroup(qubits).density_matrix()

    def fidelity(self, qubits: Sequence[int], state: Mapping[int, complex]) -> float:
        def kets() -> Iterator[tuple[int, complex]]:
            for count, (index, amplitude) in enumerate(state.items()):
                if count % 1024 == 0:
                    self._pause()
                yield int(index), amplitude

        return self._subgroup(qubits).fidelity(kets())

    def product_groups(self, qubits: Sequence[int]) -> list[list[int]]:
        return [[qubits[place] for place in places] for places in self._subgroup(qubits).factors()]

    def entangled_with(self, qubit: int) -> list[int]:
        if qubit not in self._slots or self._simulator.peek_bloch(self._slots[qubit]).weight:
            return []
        group = next(group for group in self.product_groups(sorted(self._slots)) if qubit in group)
        return [other for other in group if other != qubit]

    def distribution(self, qubits: Sequence[int], limit: int) -> dict[int, float]:
        group = self._subgroup(qubits, outcomes_only=True)
        if 1 << group.free_bits > limit:
            raise too_many_outcomes(limit)
        self._context.require_memory(
            (100 + len(qubits) // 7) << group.free_bits, f"a list of 2^{group.free_bits} outcomes"
        )
        return dict.fromkeys(group.outcomes(), 0.5**group.free_bits)

    def sample(self, qubits: Sequence[int], shots: int, random: np.random.Generator) -> dict[int, int]:
        return self._subgroup(qubits, outcomes_only=True).sample(shots, random, self._pause)

    def amplitude(self, qubits: Sequence[int], index: int) -> complex:
        return self._subgroup(qubits).amplitude(int(index))

    def largest_amplitudes(self, qubits: Sequence[int], count: int) -> list[tuple[int, complex]]:
        group = self._subgroup(qubits)
        return [(index, group.amplitude(index)) for index in sorted(islice(group.outcomes(), count))]


def _not_clifford(gate: Gate) -> BeyondEngine:
    controls = len(gate.controls)
    under = f" under {controls} control{'s' * (controls > 1)}" if controls else ""
    message = f"`{gate.unitary!r}`{under} is not a Clifford gate, and the stabilizer engine runs no others"
    return BeyondEngine("not-clifford", message, help="use --engine auto")
