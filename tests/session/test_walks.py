"""Any walk of forward and backward motions reaches the state that a straight run has at that position."""

import random

import numpy as np
import pytest

from qdebug.language.source.limits import Limits
from qdebug.session.session import Session

HEADER = """OPENQASM 3; include "stdgates.inc";
gate pair(t) a, b { ry(t) a; cx a, b; t b; }
gate nest(t) a, b { pair(t / 2) b, a; h b; inv @ pair(t) a, b; }
def toss(qubit a) -> bit { h a; bit r = measure a; if (r) { s a; } return r; }
qubit[4] q; bit[4] c; int n = 0;
"""
MOTIONS = ["step_in", "step_over", "step_out", "step_back_in", "step_back", "step_back_out", "restart_frame"]


def random_statement(rng, depth=0):
    a, b, c = (f"q[{k}]" for k in rng.sample(range(4), 3))
    bit, angle = f"c[{rng.randrange(4)}]", round(rng.uniform(0.3, 2.8), 2)
    simple = [
        f"h {a};",
        f"rx({angle}) {a};",
        f"cx {a}, {b};",
        f"nest({angle}) {a}, {b};",
        f"ctrl @ pow(2) @ pair({angle}) {a}, {b}, {c};",
        f"{bit} = measure {a};",
        f"reset {a};",
        f"{bit} = toss({a});",
        f"n += int(toss({a})) + int(toss({b}));",
        f"gphase({angle});",
        "c = measure q;",
        "h q;",
    ]
    if depth == 2 or rng.random() < 0.75:
        return rng.choice(simple)
    body = " ".join(random_statement(rng, depth + 1) for _ in range(2))
    heads = [f"if ({bit})", f"for int i{depth} in [0:2]", f"if (measure {a})", f"while (toss({a}) && n < 3)"]
    return f"{rng.choice(heads)} {{ {body} }}"


def observe(session):
    vector = np.array([each.value for each in session.amplitudes(0, 16)])
    values = [(each.name, each.value) for each in session.globals() + session.locals()]
    return [(frame.call, frame.span.start) for frame in session.stack()], values, vector


def assert_same(seen, expected):
    assert seen[:2] == expected[:2]
    # An engine may keep no global phase.
    assert len(seen[2]) == len(expected[2])
    assert not len(seen[2]) or abs(np.vdot(seen[2], expected[2])) == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("seed", range(16))
def test_any_walk_reaches_the_state_of_a_straight_run(seed):
    rng = random.Random(seed)
    text = HEADER + "\n".join(random_statement(rng) for _ in range(25))
    straight = Session(text, seed=seed)
    states = [observe(straight)]
    while straight.stop.reason != "end":
        straight.step_in()
        states.append(observe(straight))
    # Some walks have too little memory to keep their checkpoints.
    walker = Session(text, seed=seed, limits=Limits(max_memory=8192) if seed % 4 == 3 else None)
    walker.add_breakpoint(rng.randrange(6, 30))
    visited = set()
    for _ in range(70):
        choice = rng.random()
        if choice < 0.15:
            walker.go_to(rng.randrange(straight.next_instruction), after=rng.random() < 0.5)
        else:
            getattr(walker, rng.choice(["resume", "resume_back"] if choice < 0.3 else MOTIONS))()
        visited.add(walker.position)
        # Looking at some stops and not at others must make no difference.
        if rng.random() < 0.6:
            assert_same(observe(walker), states[walker.position])
    assert len(visited) > 10
    walker.remove_breakpoint(1)
    assert walker.resume().reason == "end"
    assert_same(observe(walker), states[-1])


@pytest.mark.parametrize("seed", range(3))
def test_going_back_agrees_with_qiskit(seed):
    qiskit = pytest.importorskip("qiskit")
    from qiskit.quantum_info import Statevector

    rng, lines = random.Random(seed), ['OPENQASM 2.0; include "qelib1.inc"; qreg q[5];']
    for _ in range(300):
        a, b = rng.sample(range(5), 2)
        lines.append(rng.choice([f"cx q[{a}], q[{b}];", f"u3({rng.random()}, 1, 2) q[{a}];", f"t q[{a}];"]))
    session = Session("\n".join(lines))
    session.resume()
    for gates in (299, 298, 120, 119, 3, 200):
        assert session.go_to(gates).line == gates + 2
        expected = Statevector(qiskit.qasm2.loads("\n".join(lines[: gates + 1])))
        assert np.allclose([each.value for each in session.amplitudes(0, 32)], expected.data)
        for qubit in session.qubits():
            paulis = (qiskit.quantum_info.Pauli(axis) for axis in "XYZ")
            assert np.allclose(qubit.bloch, [expected.expectation_value(p, [qubit.index]) for p in paulis])


def test_checkpoints_stay_within_the_memory_budget():
    budget = 256 << 10
    text = "qubit[10] q; for int i in [0:80] { rx(0.3) q; for int k in [0:8] { cx q[k], q[k + 1]; } }"
    tight, ample = Session(text, engine="dense", limits=Limits(max_memory=budget)), Session(text, engine="dense")
    peak = 0
    for motion in ["resume", *["step_back"] * 40]:
        getattr(tight, motion)()
        getattr(ample, motion)()
        peak = max(peak, tight.checkpoint_memory)
    assert 0 < peak <= budget // 4 < ample.checkpoint_memory
    assert tight.ket() == ample.ket()
