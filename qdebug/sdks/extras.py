"""The SDKs are optional: this imports one, or says how to install it."""

from __future__ import annotations

import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

from qdebug.language.source.diagnostics import InputError

SDK_TITLES = {"qiskit": "Qiskit", "cirq": "Cirq", "pyquil": "PyQuil"}

# Modules that an extra brings besides the one it is named after.
_EXTRA_OF = {"qiskit_aer": "qiskit", "qiskit_qasm3_import": "qiskit", "ply": "cirq", "quil": "pyquil"}
_LAST_PYTHON_OF_PYQUIL = (3, 12)


def require(sdk: str) -> ModuleType:
    """Imports `qiskit`, `cirq`, `pyquil` or another module of their extras, such as `qiskit_aer`."""
    try:
        return import_module(sdk)
    except Exception as error:  # With a mismatched dependency, an import can raise anything.
        package = sdk.partition(".")[0]
        extra = _EXTRA_OF.get(package, package)
        name = SDK_TITLES.get(package, f"`{package}`")
        is_absent = isinstance(error, ImportError) and error.name == package
        problem = "is not installed" if is_absent else f"cannot be imported ({error})"
        raise InputError("missing-sdk", f"{name} {problem}; install it with {install_command(extra)}") from None


def install_command(extra: str) -> str:
    """The command for an extra, by the project's path where it runs from its clone."""
    root = Path(__file__).resolve().parents[2]
    if (root / "pyproject.toml").is_file():
        command = f'`pip install "{root}[{extra}]"`'
    else:
        command = f'`pip install ".[{extra}]"` in the clone of qdebug'
    if extra == "pyquil" and sys.version_info[:2] > _LAST_PYTHON_OF_PYQUIL:
        return f"{command}, under Python 3.11 or 3.12 (PyQuil does not run on later ones)"
    return command
