"""The warnings that can be turned off."""

from __future__ import annotations

QUANTUM_RULES = (
    "double-measurement",
    "gate-after-measurement",
    "unmeasured-condition",
    "overwritten-bit",
    "unused-qubit",
    "control-never-fires",
    "entangled-reset",
)
# The common mistakes in the Python that builds a circuit.
SCRIPT_RULES = (
    "unwritten-register",
    "discarded-result",
    "control-list",
    "python-condition",
    "late-gate",
    "angle-in-degrees",
)
# Those from reading a program and its pragmas, and from running it.
_OTHER_WARNINGS = (
    "integer-division",
    "controlled-u-phase",
    "unchecked-assertion",
    "imaginary-unit",
    "no-effect",
    "garbled-pragma",
    "unused-reference",
    "unknown-gate-in-set",
    "empty-test",
    "impossible-comparison",
    "unnormalised-state",
    "unreached-assertion",
)
RULES = QUANTUM_RULES + SCRIPT_RULES + _OTHER_WARNINGS
