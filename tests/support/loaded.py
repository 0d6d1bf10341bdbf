"""What a loaded program does, in forms that an SDK's own answers can be compared with."""

import numpy as np

from qdebug.language.gates.kernel import operator
from qdebug.language.source.text import Source
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.options import Options
from qdebug.runtime.outputs import exact_probabilities
from qdebug.runtime.trace import GateEvent
from qdebug.sdks.loading.inputs import input_values
from qdebug.sdks.loading.loader import load


def quil(text):
    return load(Source("test.quil", text))


def _options(program, inputs):
    return Options(inputs=input_values(program, inputs))


def unitary_of(given, **inputs):
    """With its exact phase; the first qubit is the least significant."""
    program = load(given)
    run, gates = Execution(program, _options(program, inputs)), []
    while run.statement is not None:
        before = run.state.last_event
        run.step()
        step, event = [], run.state.last_event
        while event is not before:
            step += [event.gate] if isinstance(event, GateEvent) else []
            event = event.previous
        gates += reversed(step)
    return operator(gates, range(len(run.qubits)))


def outcomes_of(given, **inputs):
    program = load(given)
    found = exact_probabilities(program, _options(program, inputs)).probabilities
    return {bits: round(probability, 9) for bits, probability in found.items() if probability > 1e-12}


def assert_same_matrix(found, expected, note=""):
    np.testing.assert_allclose(found, expected, atol=1e-8, err_msg=str(note))


def assert_fits(probabilities, counts):
    """Every shot is possible, and each frequency is within five standard deviations."""
    shots = sum(counts.values())
    assert set(counts) <= set(probabilities)
    for bits, p in probabilities.items():
        assert abs(counts.get(bits, 0) - p * shots) <= 5 * (shots * p * (1 - p)) ** 0.5 + 1, (probabilities, counts)
