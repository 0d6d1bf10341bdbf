"""What each rule for scripts says, with its remedy."""

from __future__ import annotations

import ast

from qdebug.checks.diagnosis.cause import place_of
from qdebug.checks.lint.python.values import INPLACE_POSITIONS, SPELLINGS, Known
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.language.source.python_syntax import last_name
from qdebug.language.source.text import Span
from qdebug.sdks.registry import SDKS
from qdebug.sdks.spelling import Spelling


def second_register(span: Span) -> Diagnostic:
    message = "`measure_all` adds a register of its own, so the circuit's first bits are never written and read as 0"
    remedy = "pass `add_bits=False`, or make the circuit without classical bits"
    return Diagnostic("unwritten-register", message, span, "warning", remedy)


def unwritten_register(span: Span, name: str) -> Diagnostic:
    message = f"nothing is measured into the register `{name}`, so it is 0 in every result"
    return Diagnostic("unwritten-register", message, span, "warning", "measure into it, or leave it out")


def discarded_copy(span: Span, node: ast.expr) -> Diagnostic:
    if isinstance(node, ast.BinOp):
        message = "this makes a new circuit, which is thrown away"
        return Diagnostic("discarded-result", message, span, "warning", "assign the result, as `+=` does")
    name = last_name(node)
    remedy = "assign the result to a variable, and use that"
    if name in INPLACE_POSITIONS:
        remedy = "pass `inplace=True`, or assign the result"
    message = f"`{name}` changes nothing: it returns a new object, which is thrown away here"
    return Diagnostic("discarded-result", message, span, "warning", remedy)


def unadded_operation(span: Span) -> Diagnostic:
    message = "this makes an operation, but adds it to no circuit"
    return Diagnostic("discarded-result", message, span, "warning", "add it with `circuit += …`, or `yield` it")


def control_list(span: Span, node: ast.Call) -> Diagnostic:
    message = "`cx` adds one CNOT for each of these controls, so the target flips on their parity, not when all are 1"
    owner = ast.unparse(node.func).rpartition(".")[0]
    remedy = f"for one gate with several controls, use `{owner}.mcx({', '.join(map(ast.unparse, node.args))})`"
    return Diagnostic("control-list", message, span, "warning", remedy)


def python_condition(span: Span, value: Known, sdk: Spelling | None) -> Diagnostic:
    """`sdk` is the script's, if it has conditional blocks."""
    what = "names a qubit"
    if value.kind == "measurement":
        what = "is an instruction"
    elif value.is_classical:
        what = "only names where an outcome will be stored"
    elif value.kind == "register":
        what = "names qubits"
    message = f"Python decides this once, as the circuit is built, and `{span.text}` {what}: it has no outcome yet"
    if sdk and sdk.conditional_header:
        ways = [f"`{sdk.conditional_header.format(circuit='circuit', bit='bit', value=1)}:`"]
    else:
        others = (each for each in SPELLINGS if not each.conditional_header)
        ways = [
            f"{SDKS[each.package].title}'s `{name}`" for each in others for name in sorted(each.conditioning_methods)
        ]
    remedy = f"condition on a measured bit with {' or '.join(ways)}"
    if value.kind != "measurement" and not value.is_classical:
        remedy = f"use a controlled gate, or {remedy}"
    return Diagnostic("python-condition", message, span, "warning", remedy)


def late_gate(span: Span, verb: str, taken: Span) -> Diagnostic:
    message = f"this is added after the circuit was {verb} at {place_of(taken, span)}, so it never runs"
    remedy = f"move it before that line, or have the circuit {verb} again"
    return Diagnostic("late-gate", message, span, "warning", remedy, related=((taken, f"{verb} here"),))


def moved_qubits(span: Span, transpiled: Span) -> Diagnostic:
    message = "this is added to a transpiled circuit, whose qubits may have moved and whose gates must be the device's"
    remedy = "add it before the circuit is transpiled"
    return Diagnostic("late-gate", message, span, "warning", remedy, related=((transpiled, "transpiled here"),))


def degrees(span: Span, shown: str) -> Diagnostic:
    message = f"this angle ({shown}) looks like degrees, but gates take radians"
    return Diagnostic("angle-in-degrees", message, span, "warning", "convert it with `math.radians(…)`")
