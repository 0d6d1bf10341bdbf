"""What qdebug needs to know about an SDK. Each SDK's folder has one subclass of `Sdk`, listed in `registry.py`.

Every command imports these descriptors, so each imports its SDK, and the rest of its folder, only inside its methods.
Only a few members are required. Where any other is left as it is, the feature that needs it declines.
"""

from __future__ import annotations

import inspect
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from qdebug.language.source.diagnostics import InputError

if TYPE_CHECKING:
    from qdebug.language.gates.gate import Gate
    from qdebug.language.source.limits import Limits
    from qdebug.language.source.text import Source, Span
    from qdebug.runtime.noise.model import NoiseModel
    from qdebug.sdks.following.follower import Follower
    from qdebug.sdks.markers.carrier import Carrier
    from qdebug.sdks.morphing import Morphing
    from qdebug.sdks.passes import Compiling
    from qdebug.sdks.reading.listing import Listing
    from qdebug.sdks.sampling import Sampler
    from qdebug.sdks.spelling import Spelling
    from qdebug.sdks.writing.writer import Writer

Release = tuple[int, ...]
NEWEST: Release = (999,)


class Unsupported(Exception):
    """Something that no program here can do. The reader adds its place."""

    def __init__(self, message: str, help: str | None = None) -> None:
        super().__init__(message)
        self.help = help

    def at(self, place: Span | None) -> InputError:
        return InputError("unsupported", str(self), place, self.help)


class Route(NamedTuple):
    """One way to run gates on an SDK, such as through its OpenQASM importer.

    A worker loads the `steppers`, files in the SDK's folder of which the last has the `evolve` function. The route
    `needs` that module besides the SDK. `bare` are the packages to install for it without their dependencies.
    """

    summary: str
    steppers: tuple[str, ...] = ("step.py",)
    needs: str | None = None
    bare: tuple[str, ...] = ()
    # If the route binds a gate's parameters after building it: the Python that gives the circuit its `values`.
    binding: str = ""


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


# Ends a script, given the name of what it was about to call.
StopScript = Callable[[str], NoReturn]


class DeviceClass(NamedTuple):
    """A class that runs circuits, with all its subclasses. `methods` are the names of those that take circuits.

    On a device that is not local, the functions in `spared` answer in place of methods that need a service but run
    nothing, so that the script gets as far as its job.
    """

    module: str
    name: str
    methods: str
    spared: Mapping[str, Callable[..., object]] = {}


class Devices(NamedTuple):
    """All the ways in which a script could submit a job. Only a device that is known to be local is called."""

    classes: tuple[DeviceClass, ...]
    # The modules and packages whose classes are local simulators. A subclass from elsewhere may be anything.
    local: tuple[str, ...] = ()
    # The classes in each of these modules pass circuits on to the device in that attribute, and are local if it is.
    fronts: Mapping[str, str] = {}
    # By module and name, the functions that ask a service. Each is called through `wrapper(stop, original, …)`.
    functions: Mapping[tuple[str, str], Callable[..., object]] = {}


class CircuitCalls(NamedTuple):
    """Names that show what the rest of a stopped script might have done with its circuits."""

    # These put a circuit into another.
    building: str
    # These may do so, but the same names also join lists or take single gates.
    joining: str
    # These run a circuit, or give its parameters values.
    running: str


class Sdk(ABC):
    """A subclass must give `name`, `title`, `circuit_class`, `devices`, `read` and `qubits_of`."""

    # The name of the module, of qdebug's extra, of the lane and of the translation target.
    name: str
    title: str
    # The class, in that module, of which circuits are instances.
    circuit_class: str
    # What generated Python calls the circuit that it builds.
    variable = "circuit"
    # Whether the first qubit of a state or of a measurement is its most significant bit.
    big_endian = False
    # Whether a circuit has qubits that it does not use. If not, a qubit is known only by its name or number.
    declares_qubits = False
    # If these are not known, no assertion is decided once a script is stopped at a job.
    circuit_calls: CircuitCalls | None = None
    # The lanes of `compare`, which need a writer. The native route has the empty name.
    routes: Mapping[str, Route] = {}
    # Its OpenQASM importers, by version of OpenQASM.
    importers: Mapping[int, Importer] = {}
    # The other modules that the extra installs, each with its distribution.
    companions: Mapping[str, str] = {}
    # The newest Python that the SDK runs on, if there is such a limit.
    last_python: tuple[int, int] | None = None
    # The suffix of the files that the SDK saves circuits in, and whether a folder stands for such files.
    saved_suffix: str | None = None
    is_found_in_folders = True
    saves_text = False
    # The suffix of files in the SDK's own language, which qdebug reads without the SDK.
    language_suffix: str | None = None
    # The environment variables that keep the SDK from starting processes.
    one_process: Mapping[str, str] = {}
    # For messages: what `compiling`, `sampler` and `noise_model` take, as in "a pass manager".
    compilers = samplers = noise_models = ""

    @property
    @abstractmethod
    def devices(self) -> Devices:
        """This has no default, since a device that is left out would get a script's jobs."""

    @abstractmethod
    def read(self, circuit: Any) -> Listing:
        """Raises `Unsupported` or `InputError` if the circuit holds something that qdebug cannot run."""

    @abstractmethod
    def qubits_of(self, circuit: Any) -> list[Hashable]:
        """The circuit's qubits, in the order in which its listing declares them."""

    @property
    def distribution(self) -> str:
        return self.name

    @property
    def folder(self) -> Path:
        return Path(inspect.getfile(type(self))).parent

    @property
    def is_imported(self) -> bool:
        return hasattr(sys.modules.get(self.name), self.circuit_class)

    def owns(self, thing: object) -> bool:
        """Whether this is one of its circuits. An SDK that nobody has imported cannot have made one."""
        return self.is_imported and isinstance(thing, getattr(sys.modules[self.name], self.circuit_class))

    def defines_class_of(self, thing: object) -> bool:
        """Whether its class, or a base of that, comes from the SDK or from one of its companions."""
        packages = {kind.__module__.partition(".")[0] for kind in type(thing).__mro__}
        return not packages.isdisjoint([self.name, *self.companions])

    def carrier(self) -> Carrier:
        """What keeps assertions in its circuits. The default refuses to add one."""
        from qdebug.sdks.markers.carrier import Carrier

        return Carrier(self)

    def follower(self) -> Follower:
        """What follows its circuits through a script. The default only notices that one is made."""
        from qdebug.sdks.following.follower import Follower

        return Follower(self)

    def writers(self) -> dict[str, type[Writer]]:
        """The targets of `translate`: the SDK's name for Python that builds a circuit, and its own language."""
        return {}

    def spelling(self) -> Spelling | None:
        """How Python spells its circuits and gate calls. Asking imports no SDK."""
        return None

    def packages(self, route: str, release: Release) -> Packages:
        """What a lane of that release needs. Old releases need older companions than pip would give them."""
        return Packages(self.distribution)

    def noise_model(self, given: object) -> NoiseModel | None:
        """None unless this is one of the SDK's noise models or backends."""
        return None

    def qubit_text(self, value: Any) -> str | None:
        """How the debugger shows a Python value of one of the SDK's classes, if that is a qubit or a bit."""
        return None

    def route_code(self, route: str, gate: Gate) -> str | None:
        """Python that builds a gate on the qubits 0, 1, …, if the route spells it otherwise than the writer does."""
        return None

    def morphing(self) -> Morphing | None:
        """None for an SDK that `morph` does not test."""
        return None

    def compiling(self) -> Compiling | None:
        """None for an SDK whose passes do not run in this process."""
        return None

    def sampler(self, given: object) -> Sampler | None:
        """None unless this is one of the SDK's samplers."""
        return None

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
        """An operator's matrix, in the SDK's own order of bits. `qubits` are those of the circuit to compare with."""
        raise InputError("unsupported", f"qdebug cannot get the matrix of a {self.title} operator")

    def decode(self, data: bytes) -> list[tuple[str, Any]]:
        """The named objects in a file with `saved_suffix`. Raises whatever the SDK raises."""
        raise InputError("unsupported", f"qdebug does not read the files that {self.title} saves")

    def read_language(self, source: Source, limits: Limits) -> Listing:
        """Reads a file with `language_suffix`."""
        raise InputError("unsupported", f"qdebug does not read {self.title}'s own language")
