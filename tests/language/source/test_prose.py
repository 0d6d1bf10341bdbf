"""The small pieces of text that many messages share."""

import cmath
import math

import pytest

from qdebug.language.gates.pi import phase_of, phase_text
from qdebug.language.source.prose import complex_text, quoted


@pytest.mark.parametrize(
    ("number", "text"),
    [(complex(-0.0, -0.0), "0"), (-0.5, "-0.5"), (2j, "2i"), (-2j, "-2i"), (-1 - 2j, "(-1-2i)"), (1 + 2j, "(1+2i)")],
)
def test_a_complex_number_shows_only_the_parts_that_it_has(number, text):
    assert complex_text(number, "{:g}".format, bracketed=True) == text


@pytest.mark.parametrize(
    ("radians", "text"),
    [(-math.pi + 1e-12, "pi"), (-2 * math.pi / 3, "-2*pi/3"), (math.pi / 128, "pi/128"), (0.5, "0.5")],
)
def test_a_phase_is_exact_but_for_rounding(radians, text):
    assert phase_text(phase_of(cmath.exp(1j * radians))) == text


def test_a_quote_says_when_it_is_cut():
    assert quoted("x" + " " * 500 + "q;") == "`x q;`"
    assert quoted("h q; " * 100, most=8) == "`h q; h …`"
