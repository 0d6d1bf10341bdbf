"""The ways in which `qdebug morph` changes a PyQuil program. Their code calls the functions in `morph_steps.py`."""

from __future__ import annotations

from qdebug.sdks.morphing import COMMON_WAYS, COPIES, Morphing, only, simulation

_WAYS = COMMON_WAYS | {
    "quil-import": only("quil"),
    "null-effect": only("with_null_effect(circuit, {block})"),
    "barrier": only("with_barriers(circuit)"),
    "copy": COPIES,
    "quil": only("from_quil(to_quil(circuit))"),
    "backend": {
        "reference": simulation("reference_state(circuit)", holds_matrix=True),
        "numpy": simulation("numpy_state(circuit)", "numpy"),
        "density": simulation("density_state(circuit)", holds_matrix=True),
    },
}
_REFUSALS = ((r"\w+_state", r"ValueError: Unsupported instruction type"),)

# In Quil a control on 0 can need a DEFCIRCUIT, which PyQuil cannot run itself.
MORPHING = Morphing(_WAYS, _REFUSALS, imports_negated_controls=False)
