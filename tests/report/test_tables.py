import math

import pytest

from qdebug.report.debugger.session_text import format_phase
from qdebug.report.formats.text import aligned, paint, plain


def test_columns_line_up_whatever_their_colours_and_characters():
    rows = [["量子", "1"], [paint("q", "bold"), "22"], ["e\u0301", ""]]
    assert [plain(line) for line in aligned(rows)] == ["量子  1", "q     22", "e\u0301"]
    assert aligned([["1", "-1"], ["-i", "0"]], to_right=True) == [" 1  -1", "-i   0"]


@pytest.mark.parametrize(
    ("turns", "text"), [(0, "0"), (-1, "-π"), (2 / 4, "π/2"), (-3 / 4, "-3π/4"), (1 / 65, "0.04833")]
)
def test_a_phase_is_a_fraction_of_pi_where_it_can_be(turns, text):
    assert format_phase(turns * math.pi) == text
