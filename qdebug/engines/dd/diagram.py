"""One immutable vector in mqt.core's package, and the few operations that the engine needs of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from qdebug.engines.dd.layers import HEADER_SIZE, Layers, root_weight
from qdebug.engines.optional import missing_engine
from qdebug.language.gates.matrices import Matrix

# |0><0| and |0><1|: each keeps one half of a vector, and moves it to where the qubit reads 0.
_HALVES = np.array([[[1, 0], [0, 0]], [[0, 1], [0, 0]]], dtype=np.complex128)


def _library() -> Any:
    try:
        from mqt.core import dd
    except ImportError:
        raise missing_engine("dd", "mqt.core>=4.2,<5", least_python=(3, 11, 5)) from None
    return dd


class Diagram:
    """Holds a reference to its vector while it lives; without one, garbage collection silently destroys the vector."""

    def __init__(self, package: Any, vector: Any, height: int, pause: Callable[[], None]) -> None:
        self._package, self._vector, self.height, self._pause = package, vector, height, pause
        package.inc_ref_vec(vector)

    def __del__(self) -> None:
        self._package.dec_ref_vec(self._vector)

    @classmethod
    def empty(cls, pause: Callable[[], None]) -> Diagram:
        package = _library().DDPackage(32)
        return cls(package, package.zero_state(0), 0, pause)

    @cached_property
    def size(self) -> int:
        return int(self._vector.size())

    @cached_property
    def layers(self) -> Layers:
        return Layers(self._vector.to_bytes(), self._pause)

    def raised(self, levels: int) -> Diagram:
        """With more qubits on top, each |0>."""
        package, height = self._package, self.height + levels
        if height > package.max_qubits:
            package.resize(height)
        vector = package.zero_state(levels)
        if self.height:
            vector = package.vector_kronecker(vector, self._vector, self.height, True)
        return Diagram(package, vector, height, self._pause)

    def times(self, matrix: Matrix, target: int, condition: Mapping[int, int]) -> Diagram:
        package, control = self._package, _library().Control
        controls = {control(level, control.Type(bit)) for level, bit in condition.items()}
        gate = package.multi_controlled_single_qubit_gate(matrix, controls, target)
        result = Diagram(package, package.matrix_vector_multiply(gate, self._vector), self.height, self._pause)
        package.garbage_collect()
        return result

    def slices(self, levels: Sequence[int | None], patterns: Sequence[int]) -> Iterator[tuple[int, complex, Diagram]]:
        """For each pattern that occurs on these levels, a weight and the state of all other qubits.

        Patterns that leave the same state get the same object, and the weight by which they differ from it.
        A level of None stands for a qubit in |0>.
        """
        seen: dict[bytes, tuple[complex, Diagram]] = {}
        waiting = [(0, self, list(patterns))]
        while waiting:
            place, diagram, members = waiting.pop()
            self._pause()
            if place == len(levels):
                key, weight = diagram._identity()
                first_weight, first = seen.setdefault(key, (weight, diagram))
                yield members[0], weight / first_weight, first
                continue
            for bit in (0, 1):
                chosen = [pattern for pattern in members if pattern >> place & 1 == bit]
                if chosen and (half := diagram._half(levels[place], bit)):
                    waiting.append((place + 1, half, chosen))

    def _identity(self) -> tuple[bytes, complex]:
        from hashlib import blake2b

        data = self._vector.to_bytes()
        return blake2b(data[HEADER_SIZE:]).digest(), root_weight(data)

    def _half(self, level: int | None, bit: int) -> Diagram | None:
        if level is None:
            return None if bit else self
        half = self.times(_HALVES[bit], level, {})
        return None if half._vector.is_zero_terminal() else half

    def inner(self, other: Diagram) -> complex:
        """<self|other>. For no qubits at all, the package would say 0."""
        return complex(self._package.inner_product(self._vector, other._vector)) if self.height else 1
