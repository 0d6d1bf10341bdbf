"""What is typed at a prompt: statements that change the run, and names to complete."""

from __future__ import annotations

import re

from qdebug.language.gates.table import named_gates
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.assertion_forms import ASSERTIONS
from qdebug.language.program.conditions import STATE_FUNCTIONS
from qdebug.language.program.functions import FUNCTIONS
from qdebug.language.program.program import bodies
from qdebug.language.program.values import CONSTANTS, Bits
from qdebug.language.qasm.frontend import parse_expression, parse_statement
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.interpreter import Execution
from qdebug.session.watching import Watcher

_WORDS = (*STATE_FUNCTIONS, "measure", "reset", *ASSERTIONS)
# Bits as a view shows them, `011 (3)`, or bare.
_BIT_STRING = re.compile(r"\s*([01]+)(?: \(\d+\))?\s*")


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
    """The value is worked out now, so that it may use `prob`."""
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
