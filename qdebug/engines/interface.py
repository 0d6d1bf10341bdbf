"""What every engine answers, and what it is given."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from qdebug.language.gates.gate import Gate
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.paulis import PauliString, gathered, pauli_matrix, support
from qdebug.language.source.diagnostics import LimitError
from qdebug.language.source.limits import Limits, format_size

ENGINE_NAMES = ("auto", "dense", "dd", "mps", "stabilizer")

# An outcome at or below this probability is numerical noise.
IMPOSSIBLE = 1e-12
# A state at or below this distance (Frobenius norm) from a product is that product.
PRODUCT_DISTANCE = 1e-9
# A part of a state with at most this norm may be dropped, to keep the state small.
NEGLIGIBLE = 1e-13
# A dropped part with at most this norm is no more than rounding, and is not counted in `Engine.error`.
ROUNDING = 4e-15
_WIDEST_DENSITY = 2
_SEARCH_MEMORY = 32 << 20

# The two amplitudes of one qubit.
Pair = tuple[complex, complex]


class ProbabilityRange(NamedTuple):
    """A probability. Unless it is exact, it is from random inputs, and the bounds miss with a chance below 1e-15."""

    value: float
    least: float
    most: float

    @property
    def is_exact(self) -> bool:
        return self.least == self.most


class BeyondEngine(LimitError):
    """The state or the question does not fit. The message says why, and what would help."""


def too_complex(message: str, code: str = "beyond-engine") -> BeyondEngine:
    """The refusal of an engine whose state has too little structure for it."""
    advice = "assert on fewer qubits or earlier in the program, or try another engine with --engine"
    return BeyondEngine(code, message, help=advice)


def _ignore(_: object) -> None:
    pass


@dataclass(frozen=True, slots=True)
class EngineContext:
    """What an engine is given by whoever runs it.

    `explain` takes a sentence on each choice or change of engine. `advance` takes the number of gates finished
    since its last call, perhaps 0; it is called often during long work, and may raise to cancel that work.
    `spend` takes the steps that a table of terms is about to cost, and may refuse them.
    """

    limits: Limits = field(default_factory=Limits)
    explain: Callable[[str], None] = _ignore
    advance: Callable[[int], None] = _ignore
    spend: Callable[[int], None] = _ignore

    def require_memory(self, size: int, what: str) -> None:
        """Call before allocating `size` bytes for `what`."""
        if size > self.limits.max_memory:
            error = self.limits.exceeded("max_memory", f"{what} needs {format_size(size)}")
            raise BeyondEngine("max-memory", str(error))

    def require_density_matrix(self, width: int, copies: int = 2) -> None:
        """Call before working on so many copies of the density matrix of `width` qubits."""
        self.require_memory(16 * copies << 2 * width, f"the density matrix of {width:,} qubits")


class Engine(ABC):
    """A pure state of all qubits 0, 1, 2, …, each |0> until a gate touches it. Untouched qubits cost nothing.

    Wherever a list of qubits indexes bit patterns, its first qubit is the least significant bit.
    Any method may raise `BeyondEngine`. After `apply` or `project` raises anything, the engine must be thrown away;
    a question that raises leaves the state as it was.
    """

    @abstractmethod
    def apply(self, gates: Sequence[Gate]) -> None:
        """Runs gates that each have a target. Long batches let an engine fuse and plan."""

    def foresee(self, gates: int) -> None:  # noqa: B027
        """Says that about so many gates come next, perhaps in many batches, so that a refusal can come early."""

    @abstractmethod
    def project(self, qubit: int, outcome: int) -> None:
        """Collapses a qubit onto a possible outcome, and normalises."""

    @abstractmethod
    def copy(self) -> Self:
        """An independent state. Cheap: storage is shared until one side changes it."""

    @property
    @abstractmethod
    def memory(self) -> int:
        """Bytes that the state holds."""

    @property
    def error(self) -> float:
        """A bound on the distance (2-norm) from the true state that truncation caused; 0 for an exact state."""
        return 0.0

    def fingerprint(self, ignored: frozenset[int] = frozenset()) -> Hashable | None:
        """A value that only states share which are equal up to global phase and rounding, or None if it is costly.

        Qubits in `ignored` are left out if they are in a basis state. Equal states may still get unequal values.
        """
        return None

    @abstractmethod
    def probability(self, pattern: Mapping[int, int]) -> float:
        """The probability that these qubits, however many, read these bits. Accurate near 0 to well below 1e-12."""

    def probability_range(self, pattern: Mapping[int, int], may_count: bool = True) -> ProbabilityRange | None:
        """As `probability`, from an engine that can bound what it cannot count; None from any other.

        Such an engine may find every other question far harder. Without `may_count` it takes next to no time.
        """
        return None

    @abstractmethod
    def reduced_state(self, qubits: Sequence[int]) -> Matrix:
        """The density matrix of a few qubits."""

    def expectation(self, pauli: PauliString) -> float:
        """The expectation of a product of Paulis on any number of qubits."""
        engine = self
        if len(pauli) > _WIDEST_DENSITY:
            gates, pauli = gathered(pauli)
            engine = self.after(gates)
        return float(np.vdot(pauli_matrix(pauli), engine.reduced_state(support(pauli))).real)

    def after(self, gates: Sequence[Gate]) -> Self:
        """A copy that has run these gates, and whose answers still lie within this engine's `error`."""
        twin = self.copy()
        twin.apply(gates)
        if twin.error > self.error + IMPOSSIBLE:
            raise BeyondEngine("beyond-engine", "the state does not fit once it is turned to answer this question")
        return twin

    @abstractmethod
    def fidelity(self, qubits: Sequence[int], state: Mapping[int, complex]) -> float:
        """<φ|ρ|φ>, for the reduced state ρ of any number of qubits and the normalised φ = Σ state[k] |k>."""

    @abstractmethod
    def product_groups(self, qubits: Sequence[int]) -> list[list[int]]:
        """The finest split of any number of qubits into groups whose reduced states multiply to theirs.

        Groups and their members are in the order of `qubits`. Raises `BeyondEngine` rather than guess.
        """

    @abstractmethod
    def entangled_with(self, qubit: int) -> list[int]:
        """The other qubits of the smallest group that holds `qubit` and is in a pure state, in order."""

    @abstractmethod
    def distribution(self, qubits: Sequence[int], limit: int) -> dict[int, float]:
        """Every possible outcome of measuring these qubits. Raises `BeyondEngine`, quickly, past `limit` outcomes."""

    @abstractmethod
    def sample(self, qubits: Sequence[int], shots: int, random: np.random.Generator) -> dict[int, int]:
        """Counts of measuring these qubits on `shots` copies of the state."""

    @abstractmethod
    def amplitude(self, qubits: Sequence[int], index: int) -> complex:
        """One amplitude. `qubits` must be in a pure state; its phase is the true one if they are all that were touched.

        A Clifford frame keeps no global phase. Relative phases are always consistent with `largest_amplitudes`.
        """

    @abstractmethod
    def largest_amplitudes(self, qubits: Sequence[int], count: int) -> list[tuple[int, complex]]:
        """Up to `count` non-zero amplitudes of qubits in a pure state, as (index, amplitude), the largest first."""


def hurried(context: EngineContext, seconds: float) -> EngineContext:
    """The context for a quick search: its engines raise `BeyondEngine` past a little memory or CPU time."""
    deadline = time.process_time() + seconds

    def advance(_: int) -> None:
        context.advance(0)
        if time.process_time() > deadline:
            raise BeyondEngine("beyond-engine", "the search takes too long")

    limits = replace(context.limits, max_memory=min(context.limits.max_memory, _SEARCH_MEMORY))
    return EngineContext(limits, advance=advance)
