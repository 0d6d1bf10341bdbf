"""Random OpenQASM programs over every built-in gate."""

import math
import random

from qdebug.language.gates.kernel import operator
from qdebug.language.gates.table import STANDARD_GATES, VENDOR_GATES
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.trace import GateEvent, events_until

_ALL_GATES = VENDOR_GATES["Braket"] | VENDOR_GATES["Quantinuum"] | STANDARD_GATES
MODIFIERS = ["ctrl @ ", "negctrl @ ", "inv @ ", "pow(2) @ ", "pow(-3) @ ", "pow(0.5) @ ", "pow(-0.3) @ "]


def random_angle(rng):
    return rng.choice([rng.uniform(-4 * math.pi, 4 * math.pi), rng.uniform(0, 3), rng.randint(-8, 8) * math.pi / 2])


def random_call(rng, width, name=None, modifiers=""):
    """One gate statement on `q`, or None if it needs more qubits."""
    spec = _ALL_GATES[name or rng.choice(sorted(STANDARD_GATES))]
    count = spec.controls + spec.targets + modifiers.count("ctrl") + (rng.randint(1, 3) if spec.variadic else 0)
    if count > width:
        return None
    arguments = f"({', '.join(repr(random_angle(rng)) for _ in spec.parameters)})" if spec.parameters else ""
    return f"{modifiers}{spec.name}{arguments} {', '.join(f'q[{k}]' for k in rng.sample(range(width), count))};"


def random_calls(seed, width, length, modified=0.25):
    rng, calls = random.Random(seed), []
    while len(calls) < length:
        modifiers = "".join(rng.choices(MODIFIERS, k=rng.randint(1, 2))) if rng.random() < modified else ""
        calls += filter(None, [random_call(rng, width, modifiers=modifiers)])
    return calls


def qasm3(width, lines):
    """The first of `lines` is line 3."""
    return "\n".join(['OPENQASM 3.0; include "stdgates.inc";', f"qubit[{width}] q;", *lines, ""])


def program_matrix(program, options=None):
    execution = Execution(program, options)
    while execution.statement is not None:
        execution.step()
    gates = [event.gate for event in events_until(execution.state.last_event) if isinstance(event, GateEvent)]
    return operator(gates, range(len(execution.qubits)))
