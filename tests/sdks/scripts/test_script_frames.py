"""Operations know their Python call stacks, and the debugger shows them."""

import pytest

import qdebug
from qdebug.language.program.program import all_statements

QISKIT = "from qiskit import QuantumCircuit"
SCRIPT = """
def layer(n):
    part = QuantumCircuit(n, name="layer")
    for k in range(n):
        part.ry(k + 1, k)
    return part
def main():
    qc = QuantumCircuit(3)
    ready = layer(2)
    qc.x(2)
    for turn in range(2):
        qc.compose(ready.inverse(), [0, 1], inplace=True)
    qc.append(layer(1).to_gate().inverse().control(), [2, 0])
    qc.z(0)
main()
"""


@pytest.fixture
def session(run_text):
    return qdebug.Session(run_text(QISKIT, SCRIPT, "offered").only_program())


def frames(session):
    return [(frame.name, frame.span.line) for frame in session.stack()]


def test_a_breakpoint_on_a_compose_line_stops_before_it_each_time(session):
    session.add_breakpoint(12)
    assert (session.resume().line, session.ket()) == (12, "|100>")
    assert frames(session) == [("main", 12), ("<module>", 15)]
    assert [(each.name, each.value) for each in session.locals()] == [("turn", 0)]
    assert (session.resume().line, session.evaluate("turn + 1").value) == (12, 2)
    assert session.resume().reason == "end"
    assert (session.resume_back().line, session.evaluate("turn").value) == (12, 1)


def test_steps_enter_leave_and_pass_over_python_calls(session):
    session.add_breakpoint(qdebug.LineBreakpoint(12, condition="turn == 0"))
    position = session.resume() and session.position
    assert (session.step_in().line, session.position) == (5, position)
    assert frames(session) == [("layer", 5), ("main", 12), ("<module>", 15)]
    assert session.stack()[0].call == "layer(n=2, k=1)"
    assert (session.step_over().line, session.evaluate("k").value, session.evaluate("turn", 1).value) == (5, 0, 0)
    assert (session.step_out().line, session.evaluate("turn").value) == (12, 1)
    assert session.step_over().line == 13
    assert session.step_in().line == 5
    assert frames(session) == [("layer", 5), ("main", 13), ("<module>", 15)]
    assert session.step_out().line == 14


@pytest.mark.parametrize(
    ("head", "text"),
    [
        (
            "import cirq",
            "def layer():\n    return cirq.Circuit(cirq.T(q) for q in cirq.LineQubit.range(1))\n"
            "part = layer()\nundo = cirq.inverse(part)\nwhole = cirq.Circuit()\nwhole += undo",
        ),
        (
            "from pyquil import Program; from pyquil.gates import T",
            "def layer():\n    return Program(T(q) for q in range(1))\n"
            "part = layer()\nundo = part.dagger()\nwhole = Program()\nwhole += undo",
        ),
    ],
)
def test_other_sdks_keep_stacks_through_inverting_and_adding(run_text, head, text):
    run = run_text(head, text, "offered")
    program = run.program(next(each for each in run.circuits if each.name == "whole"))
    place = list(all_statements(program.statements))[-1].span
    assert [(each.function, each.line) for each in place.stack] == [("<genexpr>", 3), ("layer", 3), ("<module>", 4)]
    assert [each.line for each in place.moves] == [5, 7]
