"""The state in the braces of `assert-eq` and `assert-ineq`, and how far its amplitudes may have been rounded."""

from __future__ import annotations

import cmath
import math
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qdebug.checks.assertions.kets import Terms, largest_first, pure_terms
from qdebug.engines.interface import Engine
from qdebug.engines.splitting import merge_groups
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Reals, Vector, basis_state, evolved
from qdebug.language.gates.masks import bits_at
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.values import Type
from qdebug.language.qasm.assertions.state import Amplitudes, ExpectedState, Kets, Preparation
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import counted
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.interpreter.reading import Reader

_NORM_WARNING = 0.02
# A qubit is visibly wrong if the probability of one of its values is off by more than this.
_WRONG = 1e-6
# Fewer decimals are taken as exact. Rounding at ten or more is far inside the tolerance.
_DECIMALS = re.compile(r"\.(\d{3,9})(?!\d)(?:[eE]([-+]?\d+))?")
_MOST_STEPS = 50

# The places of some targets, and the amplitudes of their own state.
StateFactor = tuple[list[int], dict[int, complex]]


class Expected(ABC):
    """A pure state of `targets`, the first of which is the least significant bit."""

    def __init__(self, targets: Sequence[int]) -> None:
        self.targets = targets

    @abstractmethod
    def fidelity(self, engine: Engine, qubits: Sequence[int]) -> float:
        """The fidelity with the state of these qubits, which stand for the targets in order."""

    @property
    def slack(self) -> float:
        """A bound on the angle by which rounded amplitudes may miss the state that they mean."""
        return 0.0

    def best_fidelity(self, engine: Engine, qubits: Sequence[int]) -> float:
        """The greatest fidelity that these qubits have with any state that rounds to this one."""
        return self.fidelity(engine, qubits)

    @abstractmethod
    def largest_terms(self, count: int) -> Terms:
        """May raise `BeyondEngine`."""

    @abstractmethod
    def wrong_qubits(self, engine: Engine) -> list[int]:
        """The targets that are visibly not as this state has them."""

    @abstractmethod
    def factors(self, most_terms: int) -> list[StateFactor]:
        """The finest states of which this is the product. Empty if a circuit's has over `most_terms` terms."""

    @cached_property
    def vector(self) -> Vector:
        """All amplitudes; only for a few targets."""
        return self._vector()

    @abstractmethod
    def _vector(self) -> Vector: ...

    @property
    @abstractmethod
    def content(self) -> Hashable:
        """Equal for states that are written alike, whichever qubits the targets are."""


class ExpectedVector(Expected):
    """A state given by its normalised non-zero `amplitudes`. `leeways` says how far each rounded one may be off."""

    def __init__(self, targets: Sequence[int], amplitudes: dict[int, complex], leeways: dict[int, complex]) -> None:
        super().__init__(targets)
        self.amplitudes, self.leeways = amplitudes, leeways

    def fidelity(self, engine: Engine, qubits: Sequence[int]) -> float:
        return engine.fidelity(qubits, self.amplitudes)

    @cached_property
    def slack(self) -> float:
        return math.asin(min(1.0, math.hypot(*map(abs, self.leeways.values()))))

    def best_fidelity(self, engine: Engine, qubits: Sequence[int]) -> float:
        indices = sorted({*self.amplitudes, *self.leeways})
        terms = pure_terms(engine, qubits, 2 * len(indices))
        if terms is None:
            return self.fidelity(engine, qubits)
        written, leeways, actual = (
            np.array([values.get(index, 0) for index in indices], dtype=np.complex128)
            for values in (self.amplitudes, self.leeways, dict(terms))
        )
        meant = _nearest_unrounded(written, leeways, actual)
        return engine.fidelity(qubits, dict(zip(indices, (meant / np.linalg.norm(meant)).tolist(), strict=True)))

    def largest_terms(self, count: int) -> Terms:
        return largest_first(list(self.amplitudes.items()))[:count]

    def wrong_qubits(self, engine: Engine) -> list[int]:
        wrong = []
        for place, qubit in enumerate(self.targets):
            one = sum(abs(value) ** 2 for index, value in self.amplitudes.items() if index >> place & 1)
            if abs(engine.probability({qubit: 1}) - one) > _WRONG:
                wrong.append(qubit)
        return wrong

    def factors(self, most_terms: int) -> list[StateFactor]:
        # The work grows with the terms, and not with 2^width.
        anchor = max(self.amplitudes, key=lambda index: abs(self.amplitudes[index]))
        tolerance = max(1e-9, 3 * self.slack)

        def state_of(places: list[int]) -> dict[int, complex]:
            """The state of these targets where the others are as in the largest term."""
            others = ~sum(1 << place for place in places)
            part = {bits_at(k, places): value for k, value in self.amplitudes.items() if not (k ^ anchor) & others}
            norm = math.hypot(*map(abs, part.values()))
            return {index: value / norm for index, value in part.items()}

        def separates(first: list[int], second: list[int]) -> bool:
            low, high, size = state_of(first), state_of(second), 1 << len(first)
            joint = state_of(first + second).items()
            overlap = sum(value.conjugate() * low.get(k % size, 0) * high.get(k // size, 0) for k, value in joint)
            return 1 - abs(overlap) ** 2 <= tolerance**2 + 1e-13

        groups = merge_groups(([place] for place in range(len(self.targets))), separates)
        return [(group, state_of(group)) for group in sorted(map(sorted, groups))]

    def _vector(self) -> Vector:
        vector = np.zeros(1 << len(self.targets), dtype=np.complex128)
        vector[list(self.amplitudes)] = list(self.amplitudes.values())
        return vector

    @property
    def content(self) -> Hashable:
        return frozenset(self.amplitudes.items())


class ExpectedCircuit(Expected):
    """A state given by gates that prepare it from |0…0>. They use the targets' numbers, and each has a target."""

    def __init__(self, targets: Sequence[int], gates: list[Gate], new_engine: Callable[[], Engine]) -> None:
        super().__init__(targets)
        self.gates, self.new_engine = gates, new_engine

    def fidelity(self, engine: Engine, qubits: Sequence[int]) -> float:
        return self._undone(engine, qubits).probability(dict.fromkeys(qubits, 0))

    def _undone(self, engine: Engine, qubits: Sequence[int]) -> Engine:
        undone, places = engine.copy(), dict(zip(self.targets, qubits, strict=True))
        undone.apply([gate.on(places).inverse() for gate in reversed(self.gates)])
        return undone

    def prepared(self) -> Engine:
        engine = self.new_engine()
        engine.apply(self.gates)
        return engine

    def largest_terms(self, count: int) -> Terms:
        return pure_terms(self.prepared(), self.targets, count) or []

    def wrong_qubits(self, engine: Engine) -> list[int]:
        undone = self._undone(engine, self.targets)
        return [qubit for qubit in self.targets if undone.probability({qubit: 1}) > _WRONG]

    def factors(self, most_terms: int) -> list[StateFactor]:
        engine, found = self.prepared(), []
        for group in engine.product_groups(self.targets):
            terms = pure_terms(engine, group, most_terms + 1)
            if terms is None or len(terms) > most_terms:
                return []
            found.append(([self.targets.index(qubit) for qubit in group], dict(terms)))
        return found

    def _vector(self) -> Vector:
        return evolved(basis_state(len(self.targets)), self.gates, self.targets)

    @property
    def content(self) -> Hashable:
        places = {qubit: place for place, qubit in enumerate(self.targets)}
        return tuple(gate.on(places).signature for gate in self.gates)


class Goal(NamedTuple):
    """A state to reach. Past an infidelity of `allowed_loss`, it is surely missed.

    `threshold` is the least similarity that the assertion asks for.
    """

    state: Expected
    allowed_loss: float
    threshold: float = 1.0


def expected_state(run: Execution, assertion: s.Assertion, targets: Sequence[int]) -> Expected:
    written = assertion.part(ExpectedState)
    if isinstance(written, Preparation):
        gates = run.preparation_here(written.body, targets, written.span)
        return ExpectedCircuit(targets, [gate.on(targets).with_target() for gate in gates], run.options.new_engine)
    if isinstance(written, Kets):
        for _, bits in written.terms:
            if len(bits) != len(targets):
                raise _wrong_width(written, f"|{bits}> has {counted(len(bits), 'bit')}", targets)
        return _vector(run, written, targets, [(int(bits, 2), coefficient) for coefficient, bits in written.terms])
    assert isinstance(written, Amplitudes)
    if len(written.values) != 1 << len(targets):
        needed = f"{1 << len(targets):,}" if len(targets) < 40 else f"2^{len(targets)}"
        raise _wrong_width(written, f"{needed} amplitudes are needed, not {len(written.values)}", targets)
    return _vector(run, written, targets, list(enumerate(written.values)))


def _wrong_width(written: e.Node, problem: str, targets: Sequence[int]) -> InputError:
    return InputError("state-size", f"the assertion is on {counted(len(targets), 'qubit')}: {problem}", written.span)


def _vector(
    run: Execution, written: e.Node, targets: Sequence[int], terms: list[tuple[int, e.Expression]]
) -> ExpectedVector:
    amplitudes: dict[int, complex] = defaultdict(complex)
    leeways: dict[int, complex] = {}
    for index, expression in terms:
        # The coefficients of a ket that stands twice are only parts of its amplitude.
        leeways[index] = 0j if index in amplitudes else _leeway(expression)
        amplitudes[index] += _amplitude(run.reader, expression)
    norm = math.hypot(*map(abs, amplitudes.values()))
    if norm == 0 or not math.isfinite(norm):
        raise InputError("invalid-state", "these amplitudes are no state: they cannot be normalised", written.span)
    # `|00> + |11>` is the usual way to leave the common factor out.
    bare_kets = isinstance(written, Kets) and all(abs(amplitude) == 1 for amplitude in amplitudes.values())
    if abs(norm - 1) > _NORM_WARNING and not bare_kets:
        run.warn("unnormalised-state", f"these amplitudes have norm {norm:.4g}, and are scaled to 1", written.span)
    normalised = {index: amplitude / norm for index, amplitude in amplitudes.items() if amplitude}
    # Scaling up small numbers such as `0.001, 0.001` must not scale up their leeway.
    scaled = {index: value / max(norm, 1) for index, value in leeways.items() if value}
    return ExpectedVector(targets, normalised, scaled)


def _amplitude(reader: Reader, expression: e.Expression) -> complex:
    value = reader.converted(expression, Type("complex"))
    if not isinstance(value, complex) or not cmath.isfinite(value):
        raise InputError("invalid-state", "an amplitude must be a finite number", expression.span)
    return value


def _leeway(amplitude: e.Expression) -> complex:
    """Half the last place of an amplitude's real part and of its imaginary part, as the parts of one number.

    Only a part that is written as one decimal number has any. A number inside a formula is exact.
    """
    if not _DECIMALS.search(amplitude.span.text):
        return 0j
    parts = _parts(amplitude) or []
    if len({is_imaginary for is_imaginary, _ in parts}) < len(parts):
        return 0j
    return sum((half * 1j if is_imaginary else half for is_imaginary, half in parts), 0j)


def _parts(node: e.Expression) -> list[tuple[bool, float]] | None:
    """For each number in a sum of plain numbers, whether it is imaginary and half its last place. Else None."""
    if isinstance(node, e.Literal) and isinstance(node.value, (int, float, complex)):
        digits = _DECIMALS.search(node.span.text)
        half = 0.5 * 10.0 ** min(int(digits[2] or 0) - len(digits[1]), 300) if digits else 0.0
        return [(isinstance(node.value, complex), half)]
    if isinstance(node, e.Unary) and node.operator in ("+", "-"):
        return _parts(node.operand)
    if not isinstance(node, e.Binary):
        return None
    if node.operator in ("+", "-"):
        # The right side first, so that a long sum is given up before it is walked.
        right = _parts(node.right)
        is_short = right and not (isinstance(node.left, e.Binary) and node.left.operator in ("+", "-"))
        left = _parts(node.left) if is_short else None
        return left + right if left and right else None
    if node.operator == "*":
        for factor, other in ((node.left, node.right), (node.right, node.left)):
            if (turns := _unit(factor)) is not None and (parts := _parts(other)):
                return [(is_imaginary != turns, half) for is_imaginary, half in parts]
    return None


def _unit(node: e.Expression) -> bool | None:
    """Whether a factor that changes no digit is imaginary: True for ±i, False for ±1, and None for any other."""
    if isinstance(node, e.Unary) and node.operator == "-":
        return _unit(node.operand)
    if isinstance(node, e.Literal) and node.value in (1, 1j) and not _DECIMALS.search(node.span.text):
        return node.value == 1j
    return None


def _nearest_unrounded(written: Vector, leeways: Vector, actual: Vector) -> Vector:
    """Of the vectors that round to `written`, the one that is nearest to a multiple of `actual`.

    The squared distance is convex in that multiple and quadratic in pieces, so Newton's method ends in a few steps.
    """
    centre, half = _real(written), _real(leeways)
    directions = np.stack([_real(actual), _real(1j * actual)], axis=1)

    def misses(factor: Reals) -> Reals:
        point = directions @ factor
        return np.asarray(point - point.clip(centre - half, centre + half))

    factor: Reals = np.asarray(np.linalg.lstsq(directions, centre, rcond=None)[0], dtype=np.float64)
    for _ in range(_MOST_STEPS):
        missed = misses(factor)
        outside = (missed != 0) | (half == 0)
        step = np.linalg.lstsq(directions[outside], missed[outside], rcond=None)[0]
        tries = (factor - step / 2**halvings for halvings in range(20))
        better = next((each for each in tries if np.linalg.norm(misses(each)) < np.linalg.norm(missed)), None)
        if better is None:
            break
        factor = better
    real, imaginary = (directions @ factor).clip(centre - half, centre + half).reshape(2, -1)
    return np.asarray(real + 1j * imaginary)


def _real(vector: Vector) -> Reals:
    return np.concatenate([vector.real, vector.imag])
