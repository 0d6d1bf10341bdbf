"""What qdebug knows about PyQuil and its language, Quil."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any

from qdebug.sdks.sdk import BLOQS, CircuitCalls, DeviceClass, Devices, Packages, Release, Route, Sdk, StopScript

if TYPE_CHECKING:
    from qdebug.language.gates.gate import Gate
    from qdebug.language.source.limits import Limits
    from qdebug.language.source.text import Source
    from qdebug.sdks.following.follower import Follower
    from qdebug.sdks.markers.carrier import Carrier
    from qdebug.sdks.morphing import Morphing
    from qdebug.sdks.reading.listing import Listing
    from qdebug.sdks.spelling import Spelling
    from qdebug.sdks.writing.writer import Writer


def _get_qc(stop: StopScript, original: Callable[..., Any], name: str, **keywords: Any) -> Any:
    """Even naming a real device asks its service, so the script gets a stand-in that can only take a program."""
    if keywords.get("as_qvm") or name.endswith(("-qvm", "-pyqvm")):
        return original(name, **keywords)
    from pyquil.api import QuantumComputer as Real

    class QuantumComputer(Real):  # type: ignore[misc]
        def __init__(self) -> None:
            self.name = name

        def __getattr__(self, attribute: str) -> Any:
            if attribute.startswith("_"):
                raise AttributeError(attribute)
            stop(f"get_qc({name!r}).{attribute}")

    return QuantumComputer()


_DEVICES = Devices(
    classes=(
        DeviceClass("pyquil.api._qam", "QAM", "run execute execute_with_memory_map_batch"),
        DeviceClass(
            "pyquil.api._quantum_computer",
            "QuantumComputer",
            "run run_with_memory_map_batch run_experiment run_symmetrized_readout calibrate",
            {"compile": lambda program, *_, **__: program},
        ),
        DeviceClass(
            "pyquil.api._wavefunction_simulator", "WavefunctionSimulator", "wavefunction expectation run_and_measure"
        ),
    ),
    local=("pyquil.api._qvm", "pyquil.api._wavefunction_simulator", "pyquil.pyqvm"),
    fronts={"pyquil.api._quantum_computer": "qam"},
    # If PyQuil is imported already, each of these modules has the function itself.
    functions={(module, "get_qc"): _get_qc for module in ("pyquil.api._quantum_computer", "pyquil.api", "pyquil")},
)


class Pyquil(Sdk):
    name = "pyquil"
    title = "PyQuil"
    circuit_class = "Program"
    variable = "program"
    devices = _DEVICES
    circuit_calls = CircuitCalls(building="", joining="inst Program", running="run")
    routes = {
        "": Route("PyQuil's own gates and simulator"),
        "numpy": Route("PyQuil's NumPy simulator, given each instruction as it stands", ("step_numpy.py",)),
        "bloqs": BLOQS,
    }
    companions = {"quil": "quil"}
    last_python = (3, 12)
    language_suffix = ".quil"

    def read(self, circuit: Any) -> Listing:
        from qdebug.sdks.pyquil.read import read

        return read(circuit)

    def read_language(self, source: Source, limits: Limits) -> Listing:
        from qdebug.sdks.pyquil.quil.read import read_quil

        return read_quil(source, limits)

    def spelling(self) -> Spelling:
        from qdebug.sdks.pyquil.spelling import SPELLING

        return SPELLING

    def writers(self) -> dict[str, type[Writer]]:
        from qdebug.sdks.pyquil.write import PyquilWriter, QuilWriter

        return {"quil": QuilWriter, self.name: PyquilWriter}

    def carrier(self) -> Carrier:
        from qdebug.sdks.pyquil.carrier import PyquilCarrier

        return PyquilCarrier(self)

    def follower(self) -> Follower:
        from qdebug.sdks.pyquil.follower import PyquilFollower

        return PyquilFollower(self)

    def qubits_of(self, circuit: Any) -> list[Hashable]:
        return sorted(circuit.get_qubit_indices())

    def qubit_text(self, value: Any) -> str | None:
        return str(value) if type(value).__name__.endswith("Qubit") else None

    def as_circuit(self, thing: object) -> object | None:
        from pyquil import Program
        from pyquil.quilbase import Gate

        return Program(thing) if isinstance(thing, Gate) else None

    def is_operator(self, thing: object) -> bool:
        from pyquil.paulis import PauliSum, PauliTerm

        return isinstance(thing, (PauliSum, PauliTerm))

    def matrix_of(self, operator: Any, qubits: Sequence[Any]) -> object:
        from pyquil.simulation.tools import lifted_pauli

        return lifted_pauli(operator, list(range(max([*qubits, *operator.get_qubits()]) + 1)))

    def route_code(self, route: str, gate: Gate) -> str | None:
        from qdebug.sdks import bloqs

        return bloqs.in_pyquil(gate) if route == "bloqs" else None

    def morphing(self) -> Morphing:
        from qdebug.sdks.pyquil.morphing import MORPHING

        return MORPHING

    def packages(self, route: str, release: Release) -> Packages:
        # Version 5 has no simulator that runs in this process.
        return Packages(self.distribution, ("setuptools<80",) if release < (4,) else (), ceiling="<5")
