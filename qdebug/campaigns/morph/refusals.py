"""Tells an SDK's deliberate "I do not do that" from a crash."""

from __future__ import annotations

import re

# (The step that raised, the exception's type and message.) An SDK that cannot read what it wrote itself is at fault,
# whatever it says, so no rule covers the steps named `from_…`.
_RULES = [
    (re.compile(step), re.compile(message, re.DOTALL))
    for step, message in (
        (r"(?!from_).*", r"NotImplementedError"),
        (r"to_qasm[23]?", r"QASM2ExportError|QASM3ExporterError|ValueError: Cannot output operation as QASM"),
        (r"to_json", r"TypeError: Object of type \w+ is not JSON serializable"),
        (r"via_cirq|imported_qasm2", r"QasmException: (Unknown gate|\w+ takes \d+ parameter)"),
        (r"via_cirq", r"ValueError: Cannot output operation as QASM"),
        (r"transpiled|aer_state", r"TranspilerError: .*(Unable to translate|unable to synthesize|no rules are known)"),
        (r"transpiled", r"ValueError: Gates with 3 or more qubits .* are incompatible with a custom"),
        (r"operator_state", r"QiskitError: .Cannot apply Operation|TypeError: Operation without a known matrix"),
        (r"\w+_state", r"ValueError: Unsupported instruction type"),
    )
]


def is_refusal(step: str, error: str) -> bool:
    return any(steps.fullmatch(step) and messages.match(error) for steps, messages in _RULES)
