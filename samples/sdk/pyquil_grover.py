"""One round of Grover's search for |11>, which passes its assertions.

Try `qdebug check samples/sdk/pyquil_grover.py:search`, or `qdebug run` on the same.
"""

from pyquil import Program
from pyquil.gates import CZ, H, Z

import qdebug


def search() -> Program:
    program = Program(H(0), H(1))
    qdebug.assert_sup(program, [0, 1])
    program += CZ(0, 1)
    qdebug.assert_ent(program, [0, 1])
    program += [H(0), H(1), Z(0), Z(1), CZ(0, 1), H(0), H(1)]
    qdebug.assert_eq(program, [0, 1], "11")
    return program.measure_all()
