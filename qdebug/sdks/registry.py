"""The SDKs that qdebug knows. All are optional: naming one here imports none, and `require` says how to install it."""

from __future__ import annotations

import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import listed
from qdebug.sdks.cirq.descriptor import Cirq
from qdebug.sdks.pyquil.descriptor import Pyquil
from qdebug.sdks.qiskit.descriptor import Qiskit
from qdebug.sdks.sdk import Sdk, Unsupported

if TYPE_CHECKING:
    from qdebug.language.program.program import Program
    from qdebug.sdks.reading.listing import Listing
    from qdebug.sdks.spelling import Spelling

SDKS: dict[str, Sdk] = {sdk.name: sdk for sdk in (Qiskit(), Cirq(), Pyquil())}
_FIRST_MINOR_VERSION = 11


def any_sdk() -> str:
    """All their titles, for a message about something that is none of theirs."""
    return listed([sdk.title for sdk in SDKS.values()], " or ")


def sdk_of(thing: object) -> Sdk | None:
    """The SDK whose circuit this is."""
    return next((sdk for sdk in SDKS.values() if sdk.owns(thing)), None)


def owner_of(circuit: object) -> Sdk:
    """The SDK whose circuit this is. Raises `InputError` if it is no circuit."""
    sdk = sdk_of(circuit)
    if sdk is None:
        raise InputError("unsupported-input", f"expected a {any_sdk()} circuit, not a `{type(circuit).__name__}`")
    return sdk


def spellings() -> dict[str, Spelling]:
    """By name, for the SDKs whose Python qdebug can read and write."""
    return {name: spelling for name, sdk in SDKS.items() if (spelling := sdk.spelling())}


def is_in_family(path: str, package: str) -> bool:
    """Whether a dotted name is in the package or in a companion: `cirq_google` is Cirq's, but `cirquit` is not."""
    return f"{path.partition('.')[0]}_".startswith(f"{package}_")


def is_big_endian(program: Program) -> bool:
    """Whether its author's SDK takes the first qubit of a state or of a measurement as the most significant bit."""
    return program.sdk in SDKS and SDKS[program.sdk].big_endian


def guard_assertions() -> None:
    """Guards assertions in each SDK that is in use, since a circuit may be converted from one to another."""
    for sdk in SDKS.values():
        if sdk.is_imported:
            sdk.carrier().guard()


def describe(circuit: object) -> Listing:
    """The listing of a circuit. Raises `InputError` if it is no circuit, or holds what qdebug cannot run."""
    from qdebug.sdks.markers.carrier import record_unread

    sdk = sdk_of(circuit)
    if sdk is None:
        raise InputError("unsupported-input", f"cannot load a program from a `{type(circuit).__name__}`")
    guard_assertions()
    try:
        listing = sdk.read(circuit)
    except Unsupported as problem:
        raise problem.at(None) from None
    except RecursionError:
        raise InputError("unsupported", "this circuit's subcircuits or formulas are nested too deeply") from None
    listing.sdk = sdk.name
    record_unread(listing, circuit)
    return listing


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
