"""A coin that lands on 1 with a chosen probability."""

from math import asin, sqrt

from pyquil import Program
from pyquil.gates import MEASURE, RY

import qdebug


def coin(p):
    program = Program()
    ro = program.declare("ro", "BIT", 1)
    program += RY(2 * asin(sqrt(p)), 0)
    program += MEASURE(0, ro[0])
    return program


loaded = coin(0.3)
qdebug.assert_counts(loaded, {"0": 0.7, "1": 0.3})
