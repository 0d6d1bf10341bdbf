"""An assertion in the form that a translation can carry: on numbered qubits, and free of the program's own names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import basis_state, evolved
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import all_nodes
from qdebug.language.program.values import Type
from qdebug.language.qasm.printer import format_statement
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.circuit import Apply, FlatAssertion, FlatCircuit, Inexpressible
from qdebug.runtime.interpreter.execution import Execution
from qdebug.sdks.reading.formulas import amplitude, state_vector
from qdebug.sdks.writing.conditions import TemplatePrinter
from qdebug.sdks.writing.contracts import ContractPrinter
from qdebug.sdks.writing.openqasm import Qasm3Writer
from qdebug.sdks.writing.unknowns import PartialReader
from qdebug.sdks.writing.writer import WritingScope

# An expected circuit with other than standard gates is carried as its state vector, up to this width.
_WIDEST_VECTOR = 12
# Both versions of OpenQASM read these alike.
_PORTABLE = {"+", "-", "*", e.REAL_DIVISION, "pi", "sqrt", "exp", "sin", "cos"}


def claim_of(run: Execution, assertion: s.Assertion) -> FlatAssertion:
    """For the assertion that the run has reached. Raises `Inexpressible`, or whatever reading its values raises."""
    frame = run.frame
    if assertion.contract:
        assert isinstance(run.reader, PartialReader)
        contract = ContractPrinter(3, reader=run.reader)
        text = contract.contract(run, assertion)
        named = tuple(cast("list[int]", contract.qubits.qubits))
        return FlatAssertion(assertion.form.keyword, named, "", text, span=assertion.span)
    if assertion.condition or assertion.counts:
        assert isinstance(run.reader, PartialReader)
        printer = TemplatePrinter(3, reader=run.reader)
        text, named = printer.template(assertion), tuple(cast("list[int]", printer.qubits.qubits))
        keyword, bits = assertion.form.keyword, tuple(printer.bits)
        return FlatAssertion(keyword, named, "", text, frame.controls, frame.negated, bits, span=assertion.span)
    qubits = tuple(qubit for target in assertion.targets for qubit in run.qubit_numbers(target))
    threshold = repr(run.reader.real(assertion.threshold)) if assertion.threshold else ""
    state = _state(run, assertion, qubits)
    return FlatAssertion(
        assertion.form.keyword, qubits, threshold, state, frame.controls, frame.negated, span=assertion.span
    )


def _state(run: Execution, assertion: s.Assertion, qubits: Sequence[int]) -> str:
    expected = assertion.expected
    if expected is None:
        return ""
    if isinstance(expected, s.Preparation):
        return _preparation(_prepared_gates(run, expected, qubits), len(qubits))
    if all(map(_is_portable, all_nodes(expected))):
        text = format_statement(assertion)
        return " ".join(text[text.index("{") + 1 : text.rindex("}")].replace("//%", "").split())
    if isinstance(expected, s.Kets):
        return " + ".join(f"({_number(run, coefficient)})|{bits}>" for coefficient, bits in expected.terms)
    return ", ".join(_number(run, value) for value in expected.values)


def _is_portable(node: e.Node) -> bool:
    if isinstance(node, (e.Reference, e.Call)):
        return node.name in _PORTABLE
    if isinstance(node, (e.Unary, e.Binary)):
        return node.operator in _PORTABLE
    return isinstance(node, (e.Literal, s.Kets, s.Amplitudes))


def _number(run: Execution, node: e.Expression) -> str:
    """A literal keeps its digits, since they say how far it may have been rounded."""
    literal = node.operand if isinstance(node, e.Unary) else node
    if isinstance(literal, e.Literal) and isinstance(literal.value, float):
        return repr(run.reader.real(node))
    value = run.reader.converted(node, Type("complex"))
    assert isinstance(value, complex)
    return amplitude(value)


def _prepared_gates(run: Execution, expected: s.Preparation, qubits: Sequence[int]) -> list[Gate]:
    """On the targets' positions."""
    gates, declared = run.gates_here(expected.body, frame=replace(run.frame, controls=(), negated=()))
    places = {qubit: place for place, qubit in enumerate(declared or qubits)}
    if len(places) != len(qubits) or any(qubit not in places for gate in gates for qubit in gate.qubits):
        raise InputError("state-size", "its circuit does not fit its qubits", expected.span)
    return [gate.on(places) for gate in gates if gate.qubits]


def _preparation(gates: Sequence[Gate], width: int) -> str:
    writer = Qasm3Writer(FlatCircuit.of([], width))
    scope = WritingScope(writer.qubit_names(), {})
    lines = [line for gate in gates for line in writer.gate(Apply.of(gate), scope) if not line.startswith("gphase")]
    if not writer.definitions and not any("@" in line for line in lines):
        return " ".join([f"qreg q[{width}];", *lines])
    if width > _WIDEST_VECTOR:
        raise Inexpressible("an expected circuit that is so wide and has other than standard gates")
    return state_vector(evolved(basis_state(width), gates))
