"""Turning a written condition into a formula: every classical value is read now, and the state is left for later."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import dropwhile

from qdebug.checks.assertions.formulas.formula import Asked, Formula, Valuation, quantities_in
from qdebug.checks.assertions.formulas.predicates import Predicate, QubitReading
from qdebug.checks.assertions.formulas.quantities import Negativity, PauliExpectation, Probability, Quantity
from qdebug.language.gates.paulis import PauliString, multiplied
from qdebug.language.program import expressions as e
from qdebug.language.program.conditions import (
    ABOUT,
    COMPARISONS,
    DEFAULT_TOLERANCE,
    LOGICAL,
    PAULIS,
    STATE_FUNCTIONS,
    is_classical,
)
from qdebug.language.program.evaluation import FAILURES, placed
from qdebug.language.program.program import all_nodes
from qdebug.language.program.values import CONSTANTS, Bits, Qubits, Type, Value, as_integer, format_value
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import counted
from qdebug.runtime.interpreter.reading import CallNeeded, Reader

_Terms = dict[PauliString, complex]
_MOST_TERMS = 1 << 20
_HIGHEST_POWER = 64


def bind(
    reader: Reader, condition: e.Expression, tolerance: float = DEFAULT_TOLERANCE, in_detail: bool = False
) -> Formula:
    """Reads names in the reader's scope, which decides the measurements that they hold.

    A classical part goes to the reader whole, which may then need only a parity of its bits. `in_detail` reads each
    name instead, and keeps the comparisons, so that a failure can say which values it saw.
    """
    for node in all_nodes(condition):
        if isinstance(node, e.Measure):
            raise InputError("side-effect", "measuring here would change the program's state", node.span)
        if isinstance(node, e.Call) and node.name in reader.run.program.subroutines:
            raise CallNeeded(node)
    binder = _Binder(reader, tolerance, in_detail)
    return Formula(binder.bound(condition), tolerance, binder.variables, binder.hides_values)


class _Binder:
    """Works out all that does not depend on the state.

    Inside `prob`, `_places` has the place in an outcome of each qubit that was read.
    """

    def __init__(self, reader: Reader, tolerance: float, in_detail: bool) -> None:
        self._reader, self._tolerance, self._in_detail = reader, tolerance, in_detail
        self.variables: dict[str, Value] = {}
        self.hides_values = False
        self._places: dict[int, int] | None = None

    def bound(self, node: e.Expression) -> e.Expression:
        if isinstance(node, e.Literal):
            return node
        if not isinstance(node, e.Reference) and self._goes_whole(node):
            self.hides_values |= any(isinstance(each, (e.Reference, e.Binary)) for each in all_nodes(node))
            return e.Literal(node.span, self._reader.evaluate(node))
        if isinstance(node, e.Binary):
            chain = node.chain()
            if self._goes_whole(chain[0].left):
                chain = list(dropwhile(lambda step: step.operator != ABOUT and self._goes_whole(step.right), chain))
            left = self.bound(chain[0].left)
            for step in chain:
                left = self._operation(step, left)
            return left
        if isinstance(node, (e.Unary, e.Cast)):
            operand = self._as_bits(self.bound(node.operand))
            if isinstance(node, e.Cast):
                node = replace(node, type=self._type(node.type))
            return self._folded(replace(node, operand=operand), [operand])
        if isinstance(node, e.Subscripted):
            base = self.bound(node.base)
            if not isinstance(base, e.Literal):
                return replace(node, base=base, subscript=tuple(map(self._selector, node.subscript)))
            return self._folded(replace(node, base=base), [])
        if isinstance(node, e.Call):
            return self._call(node)
        value = self._reader.evaluate(node)
        if isinstance(node, e.Reference) and node.name not in CONSTANTS and not isinstance(value, Qubits):
            self.variables[node.span.text] = value
        return e.Literal(node.span, value)

    def _goes_whole(self, node: e.Expression) -> bool:
        return self._places is None and not self._in_detail and is_classical(node)

    def _type(self, spec: e.TypeSpec) -> e.TypeSpec:
        return replace(spec, size=spec.size and self.bound(spec.size))

    def _selector(self, node: e.Expression) -> e.Expression:
        if isinstance(node, e.Range):
            return e.Range(node.span, *(each and self.bound(each) for each in (node.start, node.step, node.stop)))
        if isinstance(node, e.Braces):
            return e.Braces(node.span, tuple(map(self.bound, node.items)))
        return self.bound(node)

    def _folded(self, node: e.Expression, operands: Sequence[e.Expression]) -> e.Expression:
        if all(isinstance(each, e.Literal) for each in operands):
            return e.Literal(node.span, self._reader.evaluate(node))
        return node

    def _operation(self, step: e.Binary, left: e.Expression) -> e.Expression:
        if step.operator in LOGICAL and self._decides(left, step.operator == "||"):
            if isinstance(left, e.Binary) and left.operator in (*COMPARISONS, *LOGICAL):
                # It is a truth value already, and a failure can quote its sides.
                return left
            return e.Literal(step.span, True) if step.operator == "||" else e.Literal(left.span, False)
        right = self.bound(step.right)
        if not (step.operator == "++" and _is_qubits(left) and _is_qubits(right)):
            left, right = self._as_bits(left), self._as_bits(right)
        node = replace(step, left=left, right=right)
        if step.operator in ("==", "!="):
            _require_possible(node, step)
        if self._places is None and step.operator in (*COMPARISONS, *LOGICAL):
            return node
        if step.operator == ABOUT:
            raise InputError("type-mismatch", "qubits read as whole numbers; compare them by `==`", step.span)
        return self._folded(node, [left, right])

    def _decides(self, left: e.Expression, value: bool) -> bool:
        """Whether a classical left side of `&&` or `||` has this value, so that the right must not be read."""
        if self._places is not None:
            return isinstance(left, e.Literal) and not _is_qubits(left) and self._reader.condition(left) == value
        return not quantities_in(left) and Valuation(self._tolerance).condition(left) == value

    def _as_bits(self, node: e.Expression) -> e.Expression:
        if self._places is None or not (isinstance(node, e.Literal) and isinstance(node.value, Qubits)):
            return node
        if not node.value.indices:
            return e.Literal(node.span, Bits(0, 0))
        places = tuple(self._places.setdefault(qubit, len(self._places)) for qubit in node.value.indices)
        return QubitReading(node.span, places, node.value.scalar)

    def _call(self, node: e.Call) -> e.Expression:
        if node.name in STATE_FUNCTIONS and self._places is None:
            read: Callable[[e.Call], Quantity] = {"prob": self._prob, "expval": self._expval}.get(
                node.name, self._negativity
            )
            return Asked(node.span, read(node))
        if node.name in STATE_FUNCTIONS or node.name in PAULIS:
            place = "inside `prob`" if node.name in STATE_FUNCTIONS else "outside `expval`"
            raise InputError("type-mismatch", f"`{node.name}` cannot stand {place}", node.span)
        arguments = [self.bound(each) for each in node.arguments]
        if node.name != "sizeof":
            arguments = [self._as_bits(each) for each in arguments]
        if node.name == "popcount" and len(arguments) == 1 and isinstance(arguments[0], QubitReading):
            return replace(arguments[0], span=node.span, is_count=True)
        return self._folded(replace(node, arguments=tuple(arguments)), arguments)

    def _prob(self, node: e.Call) -> Probability:
        places: dict[int, int] = {}
        self._places = places
        try:
            arguments = [self.bound(each) for each in node.arguments]
            is_predicate = len(arguments) == 1 and not _is_qubits(arguments[0])
            tree = arguments[0] if is_predicate else self._pattern_test(node, arguments)
        finally:
            self._places = None
        # A classical `m == 1 && …` may have settled it before any qubit was read.
        if not places and not self._reader.names_qubits(node):
            raise _misused(node, "for how often measured bits have a value, use `assert-counts`")
        return Probability(Predicate(tuple(places), tree))

    def _pattern_test(self, node: e.Call, arguments: list[e.Expression]) -> e.Expression:
        """The test that `prob(qubits…[, bits])` stands for: the qubits read these bits, or else all 1."""
        wanted = arguments.pop() if arguments and not _is_qubits(arguments[-1]) else None
        qubits = self._qubits(node, arguments)
        pattern = (1 << len(qubits)) - 1
        if wanted is not None:
            if not isinstance(wanted, e.Literal):
                raise _misused(node)
            try:
                pattern = as_integer(wanted.value)
            except FAILURES as error:
                raise placed(error, node.span) from None
            _require_outcome(wanted.value, len(qubits), node)
        reading = self._as_bits(e.Literal(node.span, Qubits(qubits)))
        return e.Binary(node.span, "==", reading, e.Literal(node.span, pattern))

    def _qubits(self, call: e.Call, arguments: Sequence[e.Expression]) -> tuple[int, ...]:
        values = [each.value if isinstance(each, e.Literal) else None for each in arguments]
        qubits = tuple(qubit for value in values if isinstance(value, Qubits) for qubit in value.indices)
        if not qubits or not all(isinstance(value, Qubits) for value in values):
            raise _misused(call)
        self._reader.run.require_distinct(qubits, call)
        return qubits

    def _negativity(self, node: e.Call) -> Negativity:
        if len(node.arguments) != 2:
            raise _misused(node)
        first, second = (self._qubits(node, [self.bound(each)]) for each in node.arguments)
        self._reader.run.require_distinct(first + second, node)
        return Negativity(first, second)

    def _expval(self, node: e.Call) -> PauliExpectation:
        if len(node.arguments) != 1 or not _has_pauli(node):
            raise _misused(node)
        terms = self._observable(node.arguments[0])
        size = sum(map(abs, terms.values()))
        if not size < float("inf"):
            raise InputError("arithmetic", "the coefficients of an observable must be finite", node.span)
        if any(abs(each.imag) > 1e-12 * size for each in terms.values()):
            hint = "two different Paulis on one qubit multiply to an imaginary one"
            raise InputError(
                "type-mismatch", "this observable is not Hermitian, so it has no real value", node.span, hint
            )
        return PauliExpectation(tuple((pauli, each.real) for pauli, each in terms.items() if each.real))

    def _observable(self, node: e.Expression) -> _Terms:
        """A number stands for that multiple of the identity."""
        if isinstance(node, e.Call) and node.name in PAULIS:
            if not (operands := [self.bound(each) for each in node.arguments]) or not all(map(_is_qubits, operands)):
                raise InputError("type-mismatch", f"`{node.name}` takes qubits, as in `{node.name}(q[0])`", node.span)
            return {tuple((qubit, node.name) for qubit in sorted(self._qubits(node, operands))): 1 + 0j}
        if not _has_pauli(node):
            number = self.bound(node)
            if quantities_in(number):
                raise InputError("type-mismatch", "a coefficient cannot depend on the state", node.span)
            value = Valuation(self._tolerance).converted(number, Type("complex"))
            assert isinstance(value, complex)
            return {(): value}
        if isinstance(node, e.Unary) and node.operator == "-":
            return {pauli: -each for pauli, each in self._observable(node.operand).items()}
        if not isinstance(node, e.Binary):
            raise _not_linear(node)
        chain = node.chain()
        first = 0 if _has_pauli(chain[0].left) else next(k for k, step in enumerate(chain) if _has_pauli(step.right))
        terms = defaultdict(complex, self._observable(chain[first].left))
        for step in chain[first:]:
            right = self._observable(step.right)
            if step.operator in ("+", "-"):
                for pauli, each in right.items():
                    terms[pauli] += each if step.operator == "+" else -each
            else:
                terms = defaultdict(complex, _scaled(step, terms, right))
        return terms


def _scaled(step: e.Binary, left: _Terms, right: _Terms) -> _Terms:
    number = right[()] if right.keys() == {()} else None
    if step.operator == "*":
        factors = [right]
    elif step.operator in ("/", e.REAL_DIVISION) and number is not None:
        if not number:
            raise InputError("arithmetic", "division by zero", step.span)
        factors = [{(): 1 / number}]
    elif step.operator == "**" and number is not None and number in range(1, _HIGHEST_POWER + 1):
        factors = [left] * (int(number.real) - 1)
    else:
        raise _not_linear(step)
    for factor in factors:
        if len(left) * len(factor) > _MOST_TERMS:
            raise InputError("invalid-size", f"this product has more than {_MOST_TERMS:,} terms", step.span)
        left = multiplied(left, factor)
    return left


def _is_qubits(node: e.Expression) -> bool:
    return isinstance(node, e.Literal) and isinstance(node.value, Qubits)


def _has_pauli(root: e.Expression) -> bool:
    return any(isinstance(node, e.Call) and node.name in PAULIS for node in all_nodes(root))


def _require_possible(test: e.Binary, written: e.Binary) -> None:
    """Qubits can never equal a mistyped outcome, so a claim that its probability is small would always pass."""
    for reading, other, text in ((test.left, test.right, written.right), (test.right, test.left, written.left)):
        if not isinstance(reading, QubitReading) or reading.is_count or not isinstance(other, e.Literal):
            continue
        if isinstance(other.value, Bits) or isinstance(text, e.Literal):
            _require_outcome(other.value, len(reading.places), written)


def _require_outcome(value: Value, width: int, place: e.Expression) -> None:
    is_wrong = (
        value.width != width if isinstance(value, Bits) else isinstance(value, (int, float)) and int(value) >> width
    )
    if is_wrong:
        text = format_value(value)
        hint = f'bits go in quotes: "{text}"' if len(text) == width and not text.strip("01") else None
        raise InputError("size-mismatch", f"{text} is no outcome of {counted(width, 'qubit')}", place.span, hint)


def _misused(node: e.Call, hint: str | None = None) -> InputError:
    return InputError("type-mismatch", STATE_FUNCTIONS[node.name].usage, node.span, hint)


def _not_linear(node: e.Expression) -> InputError:
    return InputError("type-mismatch", "Paulis can only be added, multiplied, scaled and raised to a power", node.span)
