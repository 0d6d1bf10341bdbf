"""Edits made one after another, as edits of the first text."""

import math
import random

import pytest

import qdebug
from qdebug.language.source.text import Span
from qdebug.repair.screen.angles import spellings
from qdebug.repair.text.edits import TextEdit, save
from qdebug.repair.text.openqasm import draft_of


@pytest.mark.parametrize("seed", range(40))
def test_later_edits_compose_into_edits_of_the_original(seed):
    chance = random.Random(seed)
    program = qdebug.load("qreg q[2];\nh q[0];\ncx q[0], q[1];\n")
    draft, expected = draft_of(program), program.source.text
    for _ in range(6):
        start = chance.randrange(len(expected) + 1)
        end, text = min(len(expected), start + chance.choice([0, 0, 1, 5])), chance.choice(["", "A", "BC\nD"])
        draft = draft.then([TextEdit(Span(draft.sources[program.source], start, end), text)])
        expected = expected[:start] + text + expected[end:]
        assert draft.sources[program.source].text == expected
        assert all(edit.span.source is program.source for edit in draft.edits)


def test_a_file_that_changed_meanwhile_is_not_written(tmp_path):
    path = tmp_path / "a.qasm"
    path.write_text("qreg q[1];\n")
    source = qdebug.load(path).source
    path.write_text("qreg q[2];\n")
    with pytest.raises(qdebug.InputError, match="has changed since"):
        save([TextEdit(Span(source, 0, 0), "// new\n")])
    assert path.read_text() == "qreg q[2];\n"


@pytest.mark.parametrize(
    ("angle", "text"),
    [(math.pi / 4, "pi/4"), (-math.pi, "pi"), (-2 * math.pi / 3, "-2*pi/3"), (math.pi / 4096, "pi/4096"), (0.3, "0.3")],
)
def test_an_angle_is_written_in_the_simplest_way(angle, text):
    exact = (written for written, value in spellings(angle) if abs(math.remainder(value - angle, math.tau)) < 1e-9)
    assert next(exact) == text
