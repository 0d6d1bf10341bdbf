"""The SDKs that qdebug knows. All are optional, and naming one here imports none."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import listed
from qdebug.sdks.cirq.descriptor import Cirq
from qdebug.sdks.pyquil.descriptor import Pyquil
from qdebug.sdks.qiskit.descriptor import Qiskit
from qdebug.sdks.sdk import Sdk

if TYPE_CHECKING:
    from qdebug.language.program.program import Program
    from qdebug.sdks.reading.listing import Listing

SDKS: dict[str, Sdk] = {sdk.name: sdk for sdk in (Qiskit(), Cirq(), Pyquil())}
ANY_SDK = listed([sdk.title for sdk in SDKS.values()], " or ")


def sdk_of(thing: object) -> Sdk | None:
    """The SDK whose circuit this is."""
    return next((sdk for sdk in SDKS.values() if sdk.owns(thing)), None)


def is_big_endian(program: Program) -> bool:
    """Whether its author's SDK takes the first qubit of a state or of a measurement as the most significant bit."""
    return program.sdk in SDKS and SDKS[program.sdk].big_endian


def guard_assertions() -> None:
    """Guards assertions in each SDK that is in use, since a circuit may be converted from one to another."""
    for sdk in SDKS.values():
        if sdk.is_imported:
            sdk.guard_assertions()


def describe(circuit: object) -> Listing:
    """Raises `InputError` for anything that is no circuit, or that holds what qdebug cannot run."""
    sdk = sdk_of(circuit)
    if sdk is None:
        raise InputError("unsupported-input", f"cannot load a program from a `{type(circuit).__name__}`")
    guard_assertions()
    try:
        listing = sdk.read(circuit)
    except RecursionError:
        raise InputError("unsupported", "this circuit's subcircuits or formulas are nested too deeply") from None
    listing.sdk = sdk.name
    return listing
