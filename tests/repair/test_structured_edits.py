"""A repair says what it changes apart from its text, and the shared mistakes mean what their text does."""

import numpy as np
import pytest

import qdebug
from qdebug.language.gates import mistakes
from qdebug.language.gates.equality import same_effect
from qdebug.repair.fixing import find_repairs
from qdebug.repair.outline import Outline, Slot
from qdebug.repair.propose import edits
from qdebug.repair.text.rendering import render
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.options import Options
from tests.support.faulty import V3

HEAD = V3 + "qubit[3] q;\n"


def gates_of(statement):
    events = Execution(qdebug.load(HEAD + statement)).finish_on_likeliest_path().history.events()
    return [event.gate for event in events if hasattr(event, "gate")]


def rendered(edit, statement):
    outline = Outline(qdebug.load(HEAD + statement))
    block, index = outline.places[outline.program.statements[-1]]
    return "".join(render(edit, Slot(block, index, index + 1), outline))


@pytest.mark.parametrize(
    ("edit", "before", "after"),
    [
        (mistakes.ReorderOperands((1, 2, 0)), "ccx q[0], q[1], q[2];", "ccx q[1], q[2], q[0];"),
        (mistakes.ReorderAngles((2, 1, 0)), "U(1, 2, 3) q[0];", "U(3, 2, 1) q[0];"),
        (mistakes.ScaleAngles(-1, (0,)), "rx(pi - 1) q[0];", "rx(-(pi - 1)) q[0];"),
        (mistakes.ScaleAngles(2, (0,)), "crz(pi / 2) q[0], q[1];", "crz(pi) q[0], q[1];"),
        (mistakes.DropControls((1,)), "ccx q[0], q[1], q[2];", "cx q[0], q[2];"),
        (mistakes.DropControls((0,)), "ctrl(2) @ h q[0], q[1], q[2];", "ctrl @ h q[1], q[2];"),
        (mistakes.Invert(), "t q[0];", "inv @ t q[0];"),
        (mistakes.Delete(), "t q[0];", ""),
    ],
)
def test_a_mistake_does_to_the_gate_what_its_text_does(edit, before, after):
    assert rendered(edit, before) == after
    assert same_effect(edit.applied(gates_of(before)), gates_of(after))


def first_edit(text):
    return find_repairs(qdebug.load(HEAD + text), Options(), most_repairs=1).repairs[0].changes[0].edit


def test_a_change_carries_its_edit():
    swapped = first_edit("h q[0];\ncx q[1], q[0];\nassert-eq q { |000> + |011> }")
    assert swapped == mistakes.ReorderOperands((1, 0))
    missing = first_edit(f"assert-eq q[1] {{ {np.cos(np.pi / 10)}, {np.sin(np.pi / 10)} }}")
    assert missing == edits.InsertGate("ry", ("pi/5",), ("q[1]",))
