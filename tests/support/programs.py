"""Short ways to run a program and look at the result."""

from pathlib import Path

import numpy as np

import qdebug
from qdebug.engines.interface import EngineContext
from qdebug.language.gates.kernel import operator
from qdebug.language.program import expressions
from qdebug.language.program.values import format_value
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.options import Options
from qdebug.runtime.outputs import exact_probabilities
from qdebug.runtime.trace import GateEvent

SAMPLES = Path(__file__).parents[2] / "samples"
V3 = 'OPENQASM 3.0; include "stdgates.inc"; '


def executed(program, **options):
    """Runs to the end; chance outcomes take their likelier value."""
    return Execution(qdebug.load(program), Options(**options)).finish_on_likeliest_path()


def final_value(text, name="r"):
    run = executed(V3 + text)
    return format_value(run.reader.evaluate(expressions.Reference(run.program.statements[0].span, name)))


def unitary_of(program):
    run = executed(program)
    return operator([e.gate for e in run.history.events() if isinstance(e, GateEvent)], range(len(run.qubits)))


def final_state(program):
    run = executed(program)
    engine, qubits = run.state.whole_engine(), list(range(len(run.qubits)))
    return np.array([engine.amplitude(qubits, k) for k in range(1 << len(qubits))]) * run.state.phase


def probabilities(program, **limits):
    options = Options(context=EngineContext(qdebug.Limits(**limits)))
    return exact_probabilities(qdebug.load(program), options).probabilities


def verdicts(program, **options):
    result = qdebug.check(program, **options)
    assert not result.errors, result.errors
    return [hit.verdict for hit in result.assertions]


def only_hit(program, **options):
    (hit,) = qdebug.check(program, **options).assertions
    return hit


def first_error(program, **options):
    """Whether it is found while reading or while running."""
    try:
        return qdebug.check(program, **options).errors[0]
    except qdebug.QdebugError as error:
        return next(each for each in error.diagnostics if each.severity == "error")
