"""The SDKs are optional: this imports one, or says how to install it."""

from __future__ import annotations

import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import listed
from qdebug.sdks.registry import SDKS

_FIRST_MINOR_VERSION = 11


def require(sdk: str) -> ModuleType:
    """Imports `qiskit`, `cirq`, `pyquil` or another module of their extras, such as `qiskit_aer`."""
    try:
        return import_module(sdk)
    except Exception as error:  # With a mismatched dependency, an import can raise anything.
        package = sdk.partition(".")[0]
        extra = next((each.name for each in SDKS.values() if package in each.companions), package)
        name = SDKS[package].title if package in SDKS else f"`{package}`"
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
    sdk = SDKS.get(extra)
    if sdk and sdk.last_python and sys.version_info[:2] > sdk.last_python:
        versions = listed([f"3.{minor}" for minor in range(_FIRST_MINOR_VERSION, sdk.last_python[1] + 1)], " or ")
        return f"{command}, under Python {versions} ({sdk.title} does not run on later ones)"
    return command
