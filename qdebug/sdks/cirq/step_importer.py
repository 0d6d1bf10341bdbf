"""Makes Cirq's OpenQASM importer reuse its grammar in a worker: building it takes longer than fifty statements."""

import copy
from typing import Any

from cirq.contrib import qasm_import
from cirq.contrib.qasm_import._parser import QasmParser

_PARSER = QasmParser()
_FRESH = {name: value for name, value in vars(_PARSER).items() if name not in ("parser", "lexer")}


def _circuit_from_qasm(text: str) -> Any:
    vars(_PARSER).update(
        {name: value.copy() if hasattr(value, "copy") else copy.copy(value) for name, value in _FRESH.items()}
    )
    return _PARSER.parse(text).circuit


qasm_import.circuit_from_qasm = _circuit_from_qasm
