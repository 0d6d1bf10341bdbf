"""What a user types: watches, conditions, ad hoc assertions, statements to run, and names to complete.

Nothing here changes the run. A statement is only parsed and checked, and the timeline then runs it.
"""

from __future__ import annotations

import re
from typing import Any

from qdebug.checks.assertions.formulas.binding import bind
from qdebug.checks.assertions.formulas.quantities import Inquiry
from qdebug.checks.assertions.judging import judge_question
from qdebug.checks.assertions.survey import over_all_runs
from qdebug.checks.check import make_hit
from qdebug.language.gates.table import named_gates
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.conditions import STATE_FUNCTIONS, is_classical, use_real_division
from qdebug.language.program.indexing import select
from qdebug.language.program.operators import FUNCTIONS
from qdebug.language.program.program import bodies
from qdebug.language.program.values import CONSTANTS, Angle, Bits, Duration, Qubits, Value, format_value, type_of
from qdebug.language.qasm.assertions.grammar import ASSERTIONS
from qdebug.language.qasm.frontend import parse_expression, parse_statement
from qdebug.language.source.diagnostics import InputError, QdebugError
from qdebug.language.source.prose import rounded, shortened
from qdebug.language.source.text import Source, Span
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.interpreter.reading import CallNeeded, QuietReader
from qdebug.session.quantum import describe_qubits
from qdebug.session.results import Variable

Question = e.Expression | s.Assertion

_ASSERTION = re.compile(r"\s*assert-[a-z]")
_SHOWN_ITEMS, _SHOWN_CHARACTERS = 16, 200
_WORDS = (*STATE_FUNCTIONS, "measure", "reset", *ASSERTIONS)
# Bits as a view shows them, `011 (3)`, or bare.
_BIT_STRING = re.compile(r"\s*([01]+)(?: \(\d+\))?\s*")


class Watcher(QuietReader):
    """A reader that changes nothing, and also knows `prob`, `expval`, `negativity` and `~=`."""

    def compute(self, node: e.Expression) -> Any:
        if not isinstance(node, (e.Binary, e.Call)) or is_classical(node):
            return super().compute(node)
        try:
            formula = bind(self, node)
        except CallNeeded as needed:
            return self.call(needed.node)
        return formula.asking(Inquiry.of(self.run)).evaluate(formula.tree)


def parse_question(text: str, version: int) -> Question:
    if not _ASSERTION.match(text):
        expression = parse_expression(text, version)
        use_real_division(expression)
        return expression
    statement = parse_statement(text, version)
    assert isinstance(statement, s.Assertion)
    return statement


def holds(run: Execution, question: Question) -> bool:
    if not isinstance(question, s.Assertion):
        return Watcher(run).condition(question)
    judgement = over_all_runs(run, judge_question(run, question, explain=False))
    if judgement.verdict == "undecided":
        raise InputError("undecided", judgement.message, question.span)
    return judgement.verdict == "pass"


def answer(run: Execution, question: Question) -> Variable:
    if isinstance(question, s.Assertion):
        return _verdict(run, question)
    reader = Watcher(run)
    value = reader.evaluate(question)
    variable = reader.find(question)
    return variable_of(run, question.span.text, value, writable=variable is not None and not variable.constant)


def named_variable(run: Execution, name: str) -> Variable:
    """A name in scope. One whose value cannot be had says why."""
    reference = e.Reference(Span(Source("<input>", name), 0, len(name)), name)
    reader = Watcher(run)
    declared = reader.variable(reference)
    try:
        return variable_of(run, name, reader.evaluate(reference), not declared.constant, str(declared.type))
    except QdebugError as error:
        return Variable(name, str(declared.type), f"unavailable: {error.diagnostics[0].message}")


def variable_of(run: Execution, name: str, value: Value, writable: bool, declared: str = "") -> Variable:
    kind = declared or str(type_of(value))
    if isinstance(value, Qubits):
        length = 0 if value.scalar else len(value.indices)
        return Variable(name, kind, describe_qubits(run, value.indices), None, False, value.indices, length, raw=value)
    length = 0
    if isinstance(value, tuple):
        length = len(value)
    elif type(value) is Bits and not value.scalar:
        length = value.width
    return Variable(name, kind, value_text(value), _plain(value), writable, None, length, raw=value)


def elements(run: Execution, parent: Variable, start: int, count: int) -> list[Variable]:
    found = []
    for index in range(parent.length)[start : start + count]:
        assert parent.raw is not None
        value = select(parent.raw, (index,), parent.name)
        found.append(variable_of(run, f"{parent.name}[{index}]", value, parent.writable))
    return found


def value_text(value: Value) -> str:
    if isinstance(value, tuple):
        text = ", ".join(map(value_text, value[:_SHOWN_ITEMS]))
        if len(value) > _SHOWN_ITEMS:
            text += ", …"
        return f"{{{shortened(text, _SHOWN_CHARACTERS)}}}"
    if isinstance(value, Bits):
        return f"{value} ({value.value})" if 1 < value.width <= 64 else str(value)
    return format_value(value)


def _plain(value: Value) -> object:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Bits):
        return value.value if value.scalar else str(value)
    if isinstance(value, Angle):
        return value.radians
    if isinstance(value, Duration):
        return value.seconds
    return int(value) if isinstance(value, int) and not isinstance(value, bool) else value


def _verdict(run: Execution, assertion: s.Assertion) -> Variable:
    judgement = over_all_runs(run, judge_question(run, assertion))
    details = [judgement.message, judgement.found, *judgement.notes]
    if judgement.verdict == "pass" and judgement.similarity is not None:
        details.insert(0, f"similarity {rounded(judgement.similarity)}")
    said = "; ".join(filter(None, details))
    hit = make_hit(run.program, run.frame, judgement, None)
    text = f"{judgement.verdict}: {said}" if said else judgement.verdict
    return Variable(assertion.span.text, "assertion", text, judgement.verdict, hit=hit)


def parse_change(text: str, run: Execution) -> s.Statement:
    statement = parse_statement(text, run.program.version)
    if not _changes(statement, run):
        message = "only a gate, a measurement, a reset, an assignment or a subroutine's call can be run here"
        message += ", alone or in an `if` or a `for`"
        raise InputError("unsupported", message, statement.span)
    return statement


def is_change(text: str, run: Execution) -> bool:
    """Whether text is meant as a statement to run, and not as a question."""
    try:
        return _changes(parse_statement(text, run.program.version), run)
    except InputError:
        return False


def _changes(statement: s.Statement, run: Execution) -> bool:
    if isinstance(statement, s.ExpressionStatement):
        value = statement.value
        return isinstance(value, e.Measure) or (isinstance(value, e.Call) and value.name in run.program.subroutines)
    if isinstance(statement, (s.If, s.For, s.Block)):
        return all(_changes(inner, run) for body in bodies(statement) for inner in body)
    if isinstance(statement, s.GateCall):
        return bool(statement.operands) or statement.name == "gphase"
    return isinstance(statement, (s.Assignment, s.Reset))


def assignment(run: Execution, target: str, value: str) -> s.Assignment:
    """The statement that gives `target` a value. That is worked out now, so that it may use `prob`."""
    version, reader = run.program.version, Watcher(run)
    place = parse_expression(target, version)
    if not isinstance(place, e.Reference):
        raise InputError("read-only", f"`{target}` is no variable", place.span)
    old, bits = reader.evaluate(place), _BIT_STRING.fullmatch(value)
    if isinstance(old, Bits) and bits and len(bits[1]) == old.width:
        return s.Assignment(place.span, place, e.Literal(place.span, Bits(int(bits[1], 2), old.width, old.scalar)))
    written = parse_expression(value, version)
    new = reader.evaluate(written)
    if isinstance(old, Bits) and type(new) is int and new >> old.width:
        raise InputError("type-mismatch", f"`{target}` has {old.width} bits, which cannot hold {new}", written.span)
    return s.Assignment(place.span, place, e.Literal(written.span, new))


def completions(run: Execution, prefix: str) -> dict[str, str]:
    """The names that start with `prefix`, each with its kind: variable, gate, function or keyword."""
    program = run.program
    kinds = (
        ("variable", [*run.visible_variables(), *CONSTANTS]),
        ("gate", [*program.gates, *named_gates(program.vendor)]),
        ("function", [*program.subroutines, *FUNCTIONS]),
        ("keyword", _WORDS),
    )
    found: dict[str, str] = {}
    for kind, names in kinds:
        for name in sorted(names):
            if name.startswith(prefix):
                found.setdefault(name, kind)
    return found


def last_word(typed: str) -> str:
    """The word that is being typed at the end of a line, as a prefix for `completions`."""
    match = re.search(r"(?:assert-)?[\w$]*$", typed[-200:])
    return match[0] if match else ""
