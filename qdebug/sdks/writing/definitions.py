"""A program's own gates as `Definition`s that keep their parameters."""

from __future__ import annotations

from collections.abc import Container

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.evaluation import Evaluator
from qdebug.language.program.program import all_nodes
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.angles import Angle, AngleArithmetic, AngleSymbol
from qdebug.runtime.circuit import Apply, Definition, Inexpressible
from qdebug.runtime.interpreter.execution import Execution

_OPERATORS = {"+": "+", "-": "-", "*": "*", "/": "/", e.REAL_DIVISION: "/"}
# Writers recurse on formulas and on definitions; deeper ones are written out as numbers and plain gates.
_MOST_NODES, _MOST_DEPTH = 200, 40


def mentions(node: e.Node, names: Container[str]) -> bool:
    return any(isinstance(each, e.Reference) and each.name in names for each in all_nodes(node))


def formula(node: e.Expression, symbols: Container[str], constants: Evaluator) -> Angle:
    """An expression with all but the symbols worked out. Raises `Inexpressible` beyond + - * /."""
    if not mentions(node, symbols):
        return constants.real(node)
    if isinstance(node, e.Reference) and not node.subscripts:
        return AngleSymbol(node.name)
    if isinstance(node, e.Unary) and node.operator == "-":
        return -formula(node.operand, symbols, constants)
    if isinstance(node, e.Binary) and node.operator in _OPERATORS and len(list(all_nodes(node))) <= _MOST_NODES:
        left, right = (formula(side, symbols, constants) for side in (node.left, node.right))
        return AngleArithmetic(_OPERATORS[node.operator], left, right)
    raise Inexpressible("this function of a parameter")


class GateDefinitions:
    """Reads each of a program's own gates once, when it is first called."""

    def __init__(self, run: Execution) -> None:
        self._run = run
        self._known: dict[s.GateDefinition, tuple[Definition | None, int]] = {}

    def of(self, gate: s.GateDefinition) -> Definition | None:
        """None for a gate whose body is more than a list of gates, so that each call has to be written out."""
        return self._with_depth(gate, 0)[0]

    def _with_depth(self, gate: s.GateDefinition, above: int) -> tuple[Definition | None, int]:
        if gate not in self._known:
            try:
                self._known[gate] = self._read(gate, above)
            except (Inexpressible, InputError):
                self._known[gate] = None, 0
        return self._known[gate]

    def _read(self, gate: s.GateDefinition, above: int) -> tuple[Definition, int]:
        calls = [each for each in gate.body or () if not isinstance(each, (s.Idle, s.Assertion, s.Directive))]
        body, depth = [], 0
        for call in calls:
            if not isinstance(call, s.GateCall) or above > _MOST_DEPTH:
                raise Inexpressible
            callee = self._run.program.gates.get(call.name)
            inner, below = self._with_depth(callee, above + 1) if callee and not callee.unitary else (None, 0)
            depth = max(depth, below + 1)
            body.append(self._apply(call, gate, callee, inner))
        if depth > _MOST_DEPTH or gate.body is None:
            raise Inexpressible
        parameters, qubits = (tuple(each.name for each in group) for group in (gate.parameters, gate.qubits))
        return Definition(gate.name, parameters, qubits, tuple(body)), depth

    def _apply(
        self, call: s.GateCall, within: s.GateDefinition, callee: s.GateDefinition | None, inner: Definition | None
    ) -> Apply:
        symbols, places = [p.name for p in within.parameters], {q.name: k for k, q in enumerate(within.qubits)}
        if any(operand.subscripts or operand.name not in places for operand in call.operands):
            raise Inexpressible
        qubits = tuple(places[operand.name] for operand in call.operands)
        values, powers = self._modifiers(call, symbols)
        negated = tuple(qubit for qubit, value in zip(qubits, values, strict=False) if not value)
        angles = tuple(formula(argument, symbols, self._run.global_reader) for argument in call.arguments)
        spec = None if callee else self._run.program.built_in_gate(call.name, len(angles))
        base = spec.base if spec else inner or (callee and callee.unitary)
        if not base:
            raise Inexpressible
        split = len(qubits) - spec.targets if spec else len(values)
        return Apply(base, qubits[split:], angles, qubits[:split], negated, tuple(powers))

    def _modifiers(self, call: s.GateCall, symbols: Container[str]) -> tuple[list[int], list[float]]:
        """The value that each control needs, and the exponents in the order that they apply."""
        values: list[int] = []
        powers: list[float] = []
        for modifier in call.modifiers:
            if modifier.argument and mentions(modifier.argument, symbols):
                raise Inexpressible
            number = self._run.global_reader.real(modifier.argument) if modifier.argument else 1
            if abs(number) > 1 << 52:
                raise Inexpressible
            if modifier.kind in ("inv", "pow"):
                powers.insert(0, -1 if modifier.kind == "inv" else number)
            else:
                values += [int(modifier.kind == "ctrl")] * min(int(number), len(call.operands))
        return values, powers
