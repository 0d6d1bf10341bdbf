"""What qdebug needs to know about an SDK. Each SDK's folder has one subclass of `Sdk`, listed in `registry.py`.

A descriptor imports its SDK, and the rest of its own folder, only inside its methods.
"""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from qdebug.language.source.limits import Limits
    from qdebug.language.source.text import Source
    from qdebug.sdks.markers.marker import Carried, Marker
    from qdebug.sdks.markers.templates import Members, PauliTerm
    from qdebug.sdks.passes import Compiling
    from qdebug.sdks.reading.listing import Listing
    from qdebug.sdks.sampling import Sampler
    from qdebug.sdks.spelling import Spelling
    from qdebug.sdks.writing.writer import Writer

Release = tuple[int, ...]
NEWEST: Release = (999,)


class Route(NamedTuple):
    """One way to run gates on an SDK, such as through its OpenQASM importer.

    A worker loads the `steppers`, files in the SDK's folder of which the last has the `evolve` function. The route
    `needs` that module besides the SDK. `bare` are the packages to install for it without their dependencies.
    """

    summary: str
    steppers: tuple[str, ...] = ("step.py",)
    needs: str | None = None
    bare: tuple[str, ...] = ()


# bloqs asks for all of Cirq's vendor packages and for PyQuil, but each half of it needs only its own SDK.
BLOQS = Route("the gates of QCross's library", needs="bloqs", bare=("bloqs==0.0.2",))


class Importer(NamedTuple):
    """The Python that reads OpenQASM: an import statement, and the function to call on the text."""

    statement: str
    function: str


class Packages(NamedTuple):
    """What to install for one release. `distribution` is the package that has that version number."""

    distribution: str
    companions: tuple[str, ...] = ()
    # The limit on its version when the user names none.
    ceiling: str = ""


class Carrier(Protocol):
    """The module that keeps assertions in one SDK's circuits."""

    def qubit(self, circuit: Any, given: Any) -> Any:
        """The qubit that the user means. Raises `Unsupported` if there is none."""

    def aligned(self, expected: Any, targets: list[Any]) -> tuple[Any, list[Any]]:
        """An expected circuit and the targets, such that they match by position."""

    def append(self, circuit: Any, marker: Marker, targets: Sequence[Any]) -> None:
        """Adds an assertion at the end of the circuit."""

    def strip(self, circuit: Any) -> Any:
        """A copy without assertions."""

    # What follows gives the parts of a template.

    def named(self, circuit: Any, name: str) -> Members | None:
        """What a name in a user's text stands for."""

    def condition(self, circuit: Any, expression: Any) -> str:
        """The SDK's own classical expression."""

    def number(self, value: Any) -> str:
        """A real number, or a formula of parameters."""

    def outputs(self, circuit: Any) -> list[Members]:
        """The registers of an outcome, the rightmost first."""

    def pauli_terms(self, circuit: Any, observable: Any, targets: Sequence[Any] | None) -> list[PauliTerm]:
        """`targets` are the qubits of an observable that does not name its own."""


class Follower(Protocol):
    """The module that tells the ledger what a script does with one SDK's circuits."""

    def install(self) -> None: ...

    def copy(self, circuit: Any) -> Any:
        """A copy that later changes to the circuit leave alone."""

    def is_same(self, one: Any, other: Any) -> bool:
        """Whether a circuit is still as its copy. False where that is costly to tell."""

    def carried_in(self, circuit: Any) -> Iterator[Carried]:
        """Its assertions and its records of lost ones, at any depth."""

    def runs_in(
        self, device: object, arguments: Mapping[str, Any]
    ) -> Iterator[tuple[Any, Iterable[dict[Any, object]]]]:
        """The circuits in a call of a device, each with the sets of parameter values that it is run with."""


class Sdk(ABC):
    # The name of the module, of qdebug's extra, of the lane and of the translation target.
    name: str
    title: str
    distribution: str
    # The class, in that module, of which circuits are instances.
    circuit_class: str
    # What generated Python calls the circuit that it builds.
    variable = "circuit"
    # Whether the first qubit of a state or of a measurement is its most significant bit.
    big_endian = False
    # Whether a circuit has qubits that it does not use. If not, a qubit is known only by its name or number.
    declares_qubits = False
    # The native route has the empty name.
    routes: Mapping[str, Route]
    # By version of OpenQASM.
    importers: Mapping[int, Importer] = {}
    # The other modules that the extra installs, each with its distribution.
    companions: Mapping[str, str] = {}
    # The newest Python that the SDK runs on, if there is such a limit.
    last_python: tuple[int, int] | None = None
    # The suffix of the files that the SDK saves circuits in, and whether a folder stands for such files.
    saved_suffix: str | None = None
    is_found_in_folders = True
    saves_text = False
    # The suffix and the name of the SDK's own language, which qdebug reads and writes without the SDK.
    language_suffix: str | None = None
    language: str | None = None

    @property
    def folder(self) -> Path:
        return Path(__file__).parent / self.name

    @property
    def is_imported(self) -> bool:
        return hasattr(sys.modules.get(self.name), self.circuit_class)

    def owns(self, thing: object) -> bool:
        """Whether this is one of its circuits. An SDK that nobody has imported cannot have made one."""
        return self.is_imported and isinstance(thing, getattr(sys.modules[self.name], self.circuit_class))

    @abstractmethod
    def read(self, circuit: Any) -> Listing:
        """Raises `InputError` if the circuit holds something that qdebug cannot run."""

    @abstractmethod
    def writer(self, target: str) -> type[Writer]:
        """The writer for the SDK's name, or for its `language`."""

    @abstractmethod
    def spelling(self) -> Spelling:
        """How Python spells its circuits and gate calls. Asking imports no SDK."""

    @abstractmethod
    def carrier(self) -> Carrier: ...

    @abstractmethod
    def follower(self) -> Follower: ...

    @abstractmethod
    def note_lines(self) -> None:
        """From now on, notes which line of Python adds each operation."""

    @abstractmethod
    def packages(self, route: str, release: Release) -> Packages:
        """Old releases need older companions than pip would give them."""

    def guard_assertions(self) -> None:  # noqa: B027 - not every SDK has transformations that drop them
        """From now on, the SDK's transformations keep each assertion or record that they lost it."""

    def compiling(self) -> Compiling | None:
        """None for an SDK whose passes do not run in this process."""
        return None

    def sampler(self, given: object) -> Sampler | None:
        """None unless this is one of the SDK's samplers."""
        return None

    def qubits_of(self, circuit: Any) -> list[Hashable]:
        """In the order in which its listing declares them."""
        raise NotImplementedError

    def registers_of(self, circuit: Any) -> dict[str, list[int]]:
        """The positions among `qubits_of` of each register's qubits, in the SDK's own order."""
        return {"q": list(range(len(self.qubits_of(circuit))))}

    def as_circuit(self, thing: object) -> object | None:
        """The circuit that holds only this, if it is one of the SDK's gates."""
        return None

    def is_operator(self, thing: object) -> bool:
        """Whether it is one of the SDK's operators, which has a matrix but is no circuit."""
        return False

    def matrix_of(self, operator: Any, qubits: Sequence[Hashable]) -> object:
        """In the SDK's own order of bits. `qubits` are those of the circuit that it is to be compared with."""
        raise NotImplementedError

    def decode(self, data: bytes) -> list[tuple[str, Any]]:
        """The named objects in a file with `saved_suffix`. Raises whatever the SDK raises."""
        raise NotImplementedError

    def read_language(self, source: Source, limits: Limits) -> Listing:
        """Reads a file with `language_suffix`."""
        raise NotImplementedError
