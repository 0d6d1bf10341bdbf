"""The quantum state for a terminal: qubits and amplitudes as tables with bars."""

from __future__ import annotations

import math
from fractions import Fraction


def format_phase(radians: float) -> str:
    """`0`, `π`, `-3π/4`, or else the number."""
    turns = Fraction(radians / math.pi).limit_denominator(64)
    if abs(turns * math.pi - radians) > 1e-9:
        return f"{radians:.4g}"
    factor = {0: "0", 1: "π", -1: "-π"}.get(turns.numerator, f"{turns.numerator}π")
    return factor if turns.denominator == 1 else f"{factor}/{turns.denominator}"
