"""The quick forms of reading and running gate calls, against the ordinary ones."""

import random

import numpy as np
import pytest

from qdebug import load
from qdebug.engines.choice import create_engine
from qdebug.engines.interface import EngineContext
from qdebug.language.gates.kernel import Wires
from qdebug.language.gates.table import standard_gate
from qdebug.language.program.statements import GateCall
from qdebug.language.source.diagnostics import InputError, LimitError
from qdebug.language.source.limits import Limits
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.options import Options
from qdebug.runtime.trace import GateEvent, events_until

FACTORS = ["pi", "-pi", "2", "-3", "0.5", "-1.25", "7.", "1e-3", "2.5e-2", "123456789012345678"]


def random_program(rng, version):
    def angle():
        return rng.choice(FACTORS) + "".join(rng.choice("*/") + rng.choice(FACTORS) for _ in range(rng.randrange(3)))

    lines = [f"OPENQASM {version}.0;", "qreg q[3]; qreg r[1];", "gate own(a) p { rx(a) p; rz(pi/2) p; }"]
    for _ in range(40):
        first, second = rng.sample(["q[0]", "q[1]", "q[2]", "r"], 2)
        calls = [f"h {first}", "x q", f"cx {first},{second}", f"crz({angle()}) {first}, {second}"]
        calls += [f"u3({angle()}, {angle()},{angle()}) {first}", f"own({angle()}) {first}", f"barrier {first}"]
        lines.append(rng.choice(calls) + ";")
    return "\n".join(lines)


def trace(program, advance):
    run = Execution(program)
    while run.statement is not None:
        advance(run)
    events = [event for event in events_until(run.last_event) if isinstance(event, GateEvent)]
    return run.steps, [(e.number, e.statement.span.start, e.gate, [p.number for p in e.parents]) for e in events]


@pytest.mark.parametrize("version", [2, 3])
def test_plain_calls_run_as_their_nodes_do(version):
    rng = random.Random(version)
    for _ in range(10):
        text = random_program(rng, version)
        quick, ordinary = load(text), load(text)
        plain = [each for each in ordinary.statements if type(each) is GateCall and each.plain]
        assert len(plain) > 10
        for call in plain:
            call.make_nodes()
            call.plain = None
        assert trace(quick, Execution.stride) == trace(quick, Execution.step) == trace(ordinary, Execution.step)


def test_a_name_that_hides_pi_is_respected():
    program = load("OPENQASM 3; qubit q; gate g(pi) a { rz(pi/2) a; } g(1.0) q;")
    assert trace(program, Execution.stride)[1][0][2].unitary.parameters == (0.5,)


def test_an_error_points_at_its_own_call_though_operands_are_shared():
    with pytest.raises(InputError) as raised:
        load("OPENQASM 3; qubit[2] q;\nh q[0];\nh q[5];\nh q[5];\n")
    assert [found.span.line for found in raised.value.diagnostics] == [3, 4]


def test_a_stride_stops_at_the_limit_of_operations():
    program = load("OPENQASM 3; qubit q;\n" + "h q;\n" * 20)
    run = Execution(program, Options(context=EngineContext(limits=Limits(max_operations=10))))
    with pytest.raises(LimitError) as raised:
        while run.statement is not None:
            run.stride()
    assert raised.value.diagnostics[0].span.line == 12


@pytest.mark.parametrize("width", [2, 3, 6, 12])
def test_a_long_batch_on_one_factor_gives_the_state(width):
    rng, gates = random.Random(width), []
    shapes = [("h", 1, 0), ("x", 1, 0), ("u", 1, 3), ("rz", 1, 1), ("cx", 2, 0), ("crz", 2, 1), ("rxx", 2, 1)]
    for _ in range(900):
        name, size, count = rng.choice(shapes if width < 3 or rng.random() < 0.95 else [("ccx", 3, 0)])
        angles = [rng.uniform(0, 6) for _ in range(count)]
        gates.append(standard_gate(name, *rng.sample(range(width), size), parameters=angles))
    wires, engine = Wires(range(width)), create_engine("auto", EngineContext())
    expected = wires.zeros()
    for gate in gates:
        wires.apply(expected, gate)
    engine.apply(gates[:300])
    before = engine.copy()
    amplitude = before.amplitude(range(width), 1)
    engine.apply(gates[300:])
    found = dict(engine.largest_amplitudes(range(width), 1 << width))
    assert np.allclose([found.get(index, 0) for index in range(1 << width)], expected.ravel(), atol=1e-10)
    assert before.amplitude(range(width), 1) == amplitude
