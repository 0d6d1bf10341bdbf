"""A gate that a message shows must read back as that gate."""

import pytest

from qdebug.language.gates.equality import same_effect
from qdebug.language.gates.gate import grouped_control_words
from qdebug.language.gates.table import gate_text
from qdebug.language.qasm.frontend import analyse
from qdebug.language.source.prose import call_text
from qdebug.language.source.text import Source
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.options import Options
from qdebug.runtime.trace import GateEvent


def gate_of(call):
    text = f'OPENQASM 3.0; include "stdgates.inc"; qubit[4] q; {call};'
    run = Execution(analyse(Source("gate.qasm", text)).program, Options())
    while run.statement is not None:
        run.step()
    (gate,) = [event.gate for event in run.history.events() if isinstance(event, GateEvent)]
    return gate


@pytest.mark.parametrize(
    ("call", "shown"),
    [
        ("ctrl @ x q[0], q[1]", "cx q[0], q[1]"),
        ("ctrl(3) @ x q[3], q[2], q[1], q[0]", "c3x q[3], q[2], q[1], q[0]"),
        ("negctrl @ x q[0], q[1]", "negctrl @ x q[0], q[1]"),
        ("inv @ cs q[0], q[1]", "ctrl @ inv @ s q[0], q[1]"),
        ("pow(0.5) @ inv @ h q[2]", "pow(0.5) @ inv @ h q[2]"),
        ("u3(1, 2, 3) q[0]", "u3(1, 2, 3) q[0]"),
        ("ctrl @ u2(1, 2) q[0], q[1]", "ctrl @ u2(1, 2) q[0], q[1]"),
        ("cu3(1, 2, 3) q[0], q[1]", "cu3(1, 2, 3) q[0], q[1]"),
        ("cu(1, 2, 3, 0.5) q[0], q[1]", "cu(1, 2, 3, 0.5) q[0], q[1]"),
        ("ctrl @ gphase(0.25) q[1]", "ctrl @ gphase(0.25) q[1]"),
    ],
)
def test_a_shown_gate_reads_back_as_itself(call, shown):
    gate = gate_of(call)
    assert gate_text(gate, "q[{}]".format) == shown
    assert same_effect([gate_of(shown)], [gate])


def test_a_unitary_goes_by_the_name_that_the_program_wrote():
    assert repr(gate_of("inv @ u3(1, 2, 3) q[0]").unitary) == "inv @ u3(1, 2, 3)"


def test_controls_in_a_row_are_grouped():
    assert call_text(grouped_control_words([0, 1, 2], [0]), "x", (), "abcd") == "negctrl @ ctrl(2) @ x a, b, c, d"
