"""What qdebug knows about PyQuil and its language, Quil."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

from qdebug.sdks.sdk import BLOQS, Carrier, Follower, Packages, Release, Route, Sdk

if TYPE_CHECKING:
    from qdebug.language.source.limits import Limits
    from qdebug.language.source.text import Source
    from qdebug.sdks.reading.listing import Listing
    from qdebug.sdks.spelling import Spelling
    from qdebug.sdks.writing.writer import Writer


class Pyquil(Sdk):
    name = distribution = "pyquil"
    title = "PyQuil"
    circuit_class = "Program"
    variable = "program"
    routes = {
        "": Route("PyQuil's own gates and simulator"),
        "numpy": Route("PyQuil's NumPy simulator, given each instruction as it stands", ("step_numpy.py",)),
        "bloqs": BLOQS,
    }
    companions = {"quil": "quil"}
    last_python = (3, 12)
    language, language_suffix = "quil", ".quil"

    def read(self, circuit: Any) -> Listing:
        from qdebug.sdks.pyquil.read import read

        return read(circuit)

    def read_language(self, source: Source, limits: Limits) -> Listing:
        from qdebug.sdks.pyquil.quil.read import read_quil

        return read_quil(source, limits)

    def writer(self, target: str) -> type[Writer]:
        from qdebug.sdks.pyquil.write import PyquilWriter, QuilWriter

        return QuilWriter if target == self.language else PyquilWriter

    def spelling(self) -> Spelling:
        from qdebug.sdks.pyquil.spelling import SPELLING

        return SPELLING

    def carrier(self) -> Carrier:
        from qdebug.sdks.pyquil import carrier

        return carrier

    def follower(self) -> Follower:
        from qdebug.sdks.pyquil import follower

        return follower

    def qubits_of(self, circuit: Any) -> list[Hashable]:
        return sorted(circuit.get_qubit_indices())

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

    def note_lines(self) -> None:
        from qdebug.sdks.pyquil.lines import install

        install()

    def packages(self, route: str, release: Release) -> Packages:
        # Version 5 has no simulator that runs in this process.
        return Packages(self.distribution, ("setuptools<80",) if release < (4,) else (), ceiling="<5")
