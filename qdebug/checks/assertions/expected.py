"""The state in the braces of `assert-eq` and `assert-ineq`."""

from __future__ import annotations

import cmath
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from qdebug.engines.interface import Engine
from qdebug.language.gates.gate import Gate
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import all_nodes
from qdebug.language.program.values import Type, Value
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import counted
from qdebug.runtime.interpreter import Execution
from qdebug.runtime.reading import Reader
from qdebug.runtime.stack import Cursor

_NORM_WARNING = 0.02
# Rounding at ten decimals or more is far inside the tolerance, and not worth working out.
_COARSE_DECIMALS = re.compile(r"\.\d{3,9}(?!\d)")
_ROUNDED_LITERAL = re.compile(r"[\d_]*\.(\d{3,})(?:[eE]([-+]?\d+))?")


@dataclass(frozen=True, slots=True)
class ExpectedVector:
    """Normalised non-zero amplitudes. `slack` is the angle by which rounded literals may miss the state they mean."""

    amplitudes: dict[int, complex]
    slack: float

    def fidelity(self, engine: Engine, targets: Sequence[int]) -> float:
        return engine.fidelity(targets, self.amplitudes)


@dataclass(frozen=True, slots=True)
class ExpectedCircuit:
    """Gates on the targets' global numbers that prepare the state from |0…0>."""

    gates: list[Gate]
    slack: float = 0.0

    def fidelity(self, engine: Engine, targets: Sequence[int]) -> float:
        undone = engine.copy()
        undone.apply([gate.with_target().inverse() for gate in reversed(self.gates) if gate.qubits])
        return undone.probability(dict.fromkeys(targets, 0))


Expected = ExpectedVector | ExpectedCircuit


def expected_state(run: Execution, assertion: s.Assertion, targets: Sequence[int]) -> Expected:
    written = assertion.expected
    if isinstance(written, s.Preparation):
        return _circuit(run, written, targets)
    if isinstance(written, s.Kets):
        for _, bits in written.terms:
            if len(bits) != len(targets):
                raise _wrong_width(written, f"|{bits}> has {counted(len(bits), 'bit')}", targets)
        return _vector(run, written, [(int(bits, 2), coefficient) for coefficient, bits in written.terms])
    assert written is not None
    if len(written.values) != 1 << len(targets):
        needed = f"{1 << len(targets):,}" if len(targets) < 40 else f"2^{len(targets)}"
        raise _wrong_width(written, f"{needed} amplitudes are needed, not {len(written.values)}", targets)
    return _vector(run, written, list(enumerate(written.values)))


def _wrong_width(written: e.Node, problem: str, targets: Sequence[int]) -> InputError:
    return InputError("state-size", f"the assertion is on {counted(len(targets), 'qubit')}: {problem}", written.span)


def _circuit(run: Execution, written: s.Preparation, targets: Sequence[int]) -> ExpectedCircuit:
    gates, declared = run.gates_of(Cursor(written.body, run.frame))
    if declared and len(declared) != len(targets):
        raise _wrong_width(written, f"its circuit declares {len(declared)}", targets)
    places = dict(zip(declared or targets, targets, strict=True))
    for qubit in (qubit for gate in gates for qubit in gate.qubits if qubit not in places):
        allowed = "the qubits that it declares" if declared else "the assertion's targets"
        message = f"this circuit acts on {run.qubits.name(qubit)}, but may act only on {allowed}"
        raise InputError("state-size", message, written.span)
    return ExpectedCircuit([gate.on(places) for gate in gates])


def _vector(run: Execution, written: e.Node, terms: list[tuple[int, e.Expression]]) -> ExpectedVector:
    amplitudes: dict[int, complex] = defaultdict(complex)
    doubts: dict[int, float] = defaultdict(float)
    for index, expression in terms:
        amplitude = _amplitude(run.reader, expression)
        amplitudes[index] += amplitude
        doubts[index] += _rounding(run, expression, amplitude)
    norm = math.hypot(*map(abs, amplitudes.values()))
    if norm == 0 or not math.isfinite(norm):
        raise InputError("invalid-state", "these amplitudes are no state: they cannot be normalised", written.span)
    # `|00> + |11>` is the usual way to leave the common factor out.
    bare_kets = isinstance(written, s.Kets) and all(abs(amplitude) == 1 for amplitude in amplitudes.values())
    if abs(norm - 1) > _NORM_WARNING and not bare_kets:
        run.warn("unnormalised-state", f"these amplitudes have norm {norm:.4g}, and are scaled to 1", written.span)
    normalised = {index: amplitude / norm for index, amplitude in amplitudes.items() if amplitude}
    doubt = math.hypot(*doubts.values()) / norm
    # Literals far from a unit vector's are no rounding of one, and must not widen the tolerance without bound.
    return ExpectedVector(normalised, math.asin(min(doubt, 0.05)))


def _amplitude(reader: Reader, expression: e.Expression) -> complex:
    value = reader.converted(expression, Type("complex"))
    if not isinstance(value, complex) or not cmath.isfinite(value):
        raise InputError("invalid-state", "an amplitude must be a finite number", expression.span)
    return value


class _Nudged(Reader):
    """Evaluates with one literal moved by half of its last place."""

    def __init__(self, run: Execution, literal: e.Literal, value: Value) -> None:
        super().__init__(run)
        self._literal, self._value = literal, value

    def evaluate(self, node: e.Expression) -> Value:
        return self._value if node is self._literal else super().evaluate(node)


def _rounding(run: Execution, expression: e.Expression, amplitude: complex) -> float:
    """How far the amplitude can move if each literal with three decimals or more was rounded."""
    total = 0.0
    if not _COARSE_DECIMALS.search(expression.span.text):
        return total
    for node in (expression,) if isinstance(expression, e.Literal) else all_nodes(expression):
        if not isinstance(node, e.Literal) or not isinstance(node.value, (float, complex)):
            continue
        if written := _ROUNDED_LITERAL.match(node.span.text.lstrip("+- ")):
            half_place = 0.5 * 10.0 ** min(int(written[2] or 0) - len(written[1]), 300)
            # Towards zero, so that the argument of `arccos(1.000)` stays in range.
            size = abs(node.value)
            moved = node.value * (1 - half_place / size) if size else half_place
            total += abs(_amplitude(_Nudged(run, node, moved), expression) - amplitude)
    return total
