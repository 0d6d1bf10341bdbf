"""What every kind of assertion provides. Checking, debugging, testing and repair know a kind only through this."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self, cast

import numpy as np

from qdebug.checks.assertions.kets import describe_state
from qdebug.checks.assertions.verdicts import Finding, Judgement
from qdebug.engines.interface import IMPOSSIBLE, Engine
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Reals, Wires
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.paulis import PauliString
from qdebug.language.program.conditions import DEFAULT_TOLERANCE
from qdebug.language.program.expressions import Expression, Reference
from qdebug.language.program.program import Program, all_nodes
from qdebug.language.program.statements import Assertion, Declaration
from qdebug.language.qasm.assertions.condition import Tolerance
from qdebug.language.qasm.assertions.part import Part, PartRole
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import listed
from qdebug.runtime.history import History
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.registers import QubitTable
from qdebug.runtime.trace import Event

if TYPE_CHECKING:
    from qdebug.checks.assertions.expected import Goal
    from qdebug.checks.assertions.gauge import Gauge
    from qdebug.checks.devices.experiments import Experiment
    from qdebug.checks.devices.sites import SiteCase
    from qdebug.checks.diagnosis.cause import Cause
    from qdebug.checks.diagnosis.cone import Cone
    from qdebug.runtime.circuit import Bit
    from qdebug.sdks.writing.unknowns import PartialReader


# Rounding may have moved a state by the first distance, plus the second for each event so far.
_ROUNDING, _ROUNDING_PER_EVENT = 1e-14, 1e-16
# As for a measurement's outcome, a value with at most this probability is never more than rounding.
_NOISE = 1e-20
# Many controls that are each this likely are rare together, and yet magnify no rounding.
_LIKELY = 0.1


class Score(NamedTuple):
    """How far each of many states is from passing.

    `distance` is 0 for a pass and else from 0.5 to 1; `loss` is smooth in the state.
    """

    distance: Reals
    loss: Reals


class Askable(Protocol):
    """A state that can be asked about some qubits. A run's `QuantumState` answers each question from its own cone."""

    def engine_for(self, qubits: Sequence[int], letters: str = "") -> Engine: ...

    def expectation(self, pauli: PauliString) -> tuple[float, float]: ...


class HeldState(NamedTuple):
    """A state that one engine holds."""

    engine: Engine

    def engine_for(self, qubits: Sequence[int], letters: str = "") -> Engine:
        return self.engine

    def expectation(self, pauli: PauliString) -> tuple[float, float]:
        return self.engine.expectation(pauli), 2 * self.engine.error


def read_tolerance(run: Execution, assertion: Assertion) -> float:
    written = assertion.find(Tolerance)
    if written is None:
        return DEFAULT_TOLERANCE
    tolerance = run.reader.real(written.value)
    if tolerance < 0:
        raise InputError("invalid-threshold", "`atol` cannot be negative", written.value.span)
    return tolerance


def given_values(run: Execution, part: Part) -> Hashable:
    """What a part reads from constants, inputs, and variables that still have the value they were declared with."""
    found = []
    for node in _names_in_scope(run, part):
        variable = run.reader.variable(node)
        writer = variable.writer
        declared = writer.statement if writer and not variable.bit_writers and not writer.reads else None
        is_given = isinstance(declared, Declaration) and (declared.value or declared.qualifier == "input")
        if (variable.constant and not variable.aliased) or is_given:
            found.append((node.name, variable.value))
    return tuple(found)


def _named_values(run: Execution, assertion: Assertion) -> Hashable:
    """The values of the variables that it names. A repair may change only measured bits that it asks about."""
    found: list[Hashable] = []
    for part in assertion.parts_in(PartRole.SUBJECT, PartRole.EXPECTATION):
        found.append(given_values(run, part))
        for node in _names_in_scope(run, part):
            if part.role is PartRole.EXPECTATION or run.reader.variable(node).type.kind != "bit":
                found.append(run.reader.evaluate(Reference(node.span, node.name)))
    return tuple(found)


def _names_in_scope(run: Execution, part: Part) -> list[Reference]:
    return [node for node in all_nodes(part) if isinstance(node, Reference) and run.reader.find(node)]


class Claim(ABC):
    """One execution of an assertion, with its expressions worked out. Each kind is a subclass.

    A kind must say how it is judged. The other methods have safe defaults: under `ctrl`, under noise and on a device
    the claim is undecided, and diagnosis and repair know less.

    `targets` are the qubits that it speaks of, which may be none. `sources` are the classical events that it read.
    Under `ctrl`, it speaks of the part of the state in which the qubits of `condition` have those values.
    """

    # Merges the judgements of the paths that reach one execution. A kind about all paths together has its own.
    finding_class: ClassVar[type[Finding]] = Finding
    # Whether `judge` takes the `condition` into account. If not, the claim is undecided under `ctrl`.
    heeds_condition: ClassVar[bool] = False
    # Whether no Pauli gate changes its verdict. Outcomes that only choose such gates then need not be told apart.
    is_blind_to_paulis: ClassVar[bool] = False
    # If noise has no bearing on this kind: the note that its verdict gets in a check with noise.
    noiseless_note: ClassVar[str] = ""

    def __init__(self, assertion: Assertion, targets: Sequence[int], qubits: QubitTable) -> None:
        self.assertion, self.targets, self.qubits = assertion, list(targets), qubits
        self.sources: tuple[Event, ...] = ()
        self.condition: dict[int, int] = {}
        self.is_big_endian = False
        self._named_values: Hashable = ()

    @classmethod
    def read(cls, run: Execution, assertion: Assertion) -> Self:
        """Evaluates the assertion's parts in the scope of the statement that is next."""
        targets = [qubit for target in assertion.targets for qubit in run.reader.qubits(target).indices]
        run.require_distinct(targets, assertion)
        if len(targets) < assertion.form.least_qubits:
            message = f"`{assertion.form.keyword}` needs more qubits than this"
            raise InputError("too-few-targets", message, assertion.span)
        claim = cls(assertion, targets, run.qubits)
        if cls.values is Claim.values:
            claim._named_values = _named_values(run, assertion)
        return claim

    @classmethod
    def asserted_test(cls, assertion: Assertion) -> Expression | None:
        """The expression that must be true in each run, if the kind claims just that.

        Where it reads nothing but bits, it can be judged without a path for each of their values.
        """
        return None

    @abstractmethod
    def judge(self, run: Execution, explain: bool) -> Judgement | None:
        """The verdict on this path, which must be left as it is. None if the `condition` cannot hold here.

        Without `explain`, a failure needs no more than its message. May raise `BeyondEngine`.
        """

    @property
    def spans_paths(self) -> bool:
        """Whether one path alone has no verdict. The debugger then judges all runs, and not only its own."""
        return self.finding_class is not Finding

    @property
    def names(self) -> str:
        return self.names_of(self.targets)

    def names_of(self, targets: Sequence[int]) -> str:
        """Some of the targets, in the order in which the user gave them."""
        return self.qubits.names(targets[::-1] if self.is_big_endian else targets)

    def show_big_endian(self) -> None:
        """Makes messages suit an SDK whose first qubit is the leftmost bit. Its reader has reversed the targets."""
        self.is_big_endian = True

    @property
    def involved(self) -> list[int]:
        """The qubits whose state decides the verdict."""
        return [*self.targets, *(qubit for qubit in self.condition if qubit not in self.targets)]

    @property
    def letters(self) -> str:
        """The one Pauli that it measures on each qubit that is `involved`; empty if it needs more of their state."""
        return ""

    def cone(self, history: History) -> Cone | None:
        """What can affect a failure, if that is not the light cone of the `involved` qubits."""
        return None

    def replay(self, others: int = 0) -> Program | None:
        """A program that shows the failure and ends in an assertion, if the program's own run does not show it.

        `others` asks for that many further inputs, so that an edit which mends only this one does not pass.
        """
        return None

    def causes(self, history: History, cone: Cone) -> list[Cause]:
        """Reasons for a failure that only this kind can give."""
        return []

    # What follows is for noise and for devices.

    @property
    def gauge_class(self) -> type[Gauge] | None:
        """What to read from each noisy run, and how to judge the mean of those readings."""
        return None

    def find_bits(self, reader: PartialReader) -> list[Bit]:
        """The measured bits that its `experiment` will read. It is called as the circuit gets to the assertion."""
        return []

    def experiment(self, case: SiteCase) -> Experiment:
        """What to measure on a device, and how to rule on it. Raises `Unmeasurable`, with the reason, or `Refuted`."""
        from qdebug.checks.devices.experiments import Unmeasurable

        raise Unmeasurable(f"only a simulation can judge `{self.assertion.form.keyword}`; check it without a device")

    # What follows is for repair and refinement.

    @property
    def content(self) -> Hashable:
        """Which qubits it speaks of, and what it says of them. An edit must leave this as it is."""
        return tuple(self.targets), self.names, self.values

    @property
    def values(self) -> Hashable:
        """The values of the assertion's parts other than its targets. By default, those of the names in them."""
        return self._named_values

    @property
    def goal(self) -> Goal | None:
        """The one state that the targets must be in, if there is one: a search can then work backwards from it."""
        return None

    @property
    def allowed_loss(self) -> float:
        """The most loss that a score can have and pass. It is 0 if the loss is no guide to angles."""
        return self.goal.allowed_loss if self.goal else 0.0

    def score(self, wires: Wires, states: Matrix, detailed: bool = False) -> Score:
        """How far each normalised column is from passing. `detailed` costs more, and ranks failures better.

        A score only chooses which edits get a full check, so a state that may pass must have the distance 0.
        """
        return Score(np.zeros(states.shape[-1]), np.zeros(states.shape[-1]))

    def wrong_qubits(self, engine: Engine) -> list[int]:
        """The targets that are visibly wrong in a state that fails; none if none stands out."""
        return []

    def is_kept_by(self, gate: Gate) -> bool:
        """Whether a gate on a target leaves the verdict alone, whatever the state."""
        return False


class StateClaim(Claim):
    """A claim about the state of the targets. It puts its questions to an engine, and so to any state that has one."""

    heeds_condition = True

    @abstractmethod
    def judge_state(self, engine: Engine) -> Judgement: ...

    def score_states(self, wires: Wires, states: Matrix, detailed: bool) -> Score:
        """Does what `score` does, for states in which the `condition` holds already."""
        return super().score(wires, states)

    def explain(self, engine: Engine, failure: Judgement) -> None:
        """Adds what was found, and any notes."""
        failure.found = describe_state(engine, self.targets, self.names_of)

    def explain_outcomes(self, engine: Engine, failure: Judgement) -> None:
        """Stands in for `explain` where the engine knows only the outcomes of measuring the `letters`."""

    def judge(self, run: Execution, explain: bool) -> Judgement | None:
        engine = run.state.engine_for(self.involved, self.letters)
        if self.condition:
            if engine.error**2 > IMPOSSIBLE and engine.probability(self.condition) <= IMPOSSIBLE:
                return self.too_close(engine)
            part = part_where(engine, self.condition, run.last_event.number if run.last_event else 0)
            if part is None:
                return None
            engine = part
        judgement = self.judge_state(engine)
        if judgement.verdict == "fail" and explain:
            if not self.letters:
                self.explain(engine, judgement)
            elif whole := run.state.engine_to_explain(self.involved):
                self.explain(part_where(whole, self.condition) or engine, judgement)
            else:
                self.explain_outcomes(engine, judgement)
            if self.condition:
                values = [f"{self.qubits.name(qubit)} is |{value}>" for qubit, value in self.condition.items()]
                judgement.notes.append(f"the gate runs under control, so this is the state where {listed(values)}")
        return judgement

    def score(self, wires: Wires, states: Matrix, detailed: bool = False) -> Score:
        if not self.condition:
            return self.score_states(wires, states, detailed)
        if not wires.axes.keys() >= self.condition.keys():
            return super().score(wires, states)
        part = states.copy()
        for qubit, value in self.condition.items():
            wires.project(part, qubit, value)
        norms = np.linalg.norm(part.reshape(wires.size, -1), axis=0)
        applies = norms**2 > IMPOSSIBLE
        # A column in which the condition cannot hold stays a state, though its score is not used.
        conditioned = np.where(applies, part / np.where(applies, norms, 1), states)
        distance, loss = self.score_states(wires, conditioned, detailed)
        return Score(np.where(applies, distance, 0.0), np.where(applies, loss, 0.0))

    def too_close(self, engine: Engine) -> Judgement:
        message = f"the simulation's error, up to {engine.error:.1e}, could change this verdict"
        remedy = "controls that rarely hold magnify it" if self.condition else "try --engine dense"
        return Judgement(self, "undecided", f"{message}; {remedy}")


class Unjudged(Claim):
    """Stands for an assertion of any kind where it has no state to be judged on."""

    def __init__(self, assertion: Assertion, reason: str) -> None:
        super().__init__(assertion, (), QubitTable())
        self.judgement = Judgement(self, "undecided", reason)

    def judge(self, run: Execution, explain: bool) -> Judgement:
        return self.judgement


class _MagnifiedEngine:
    """An engine whose state was a small part of another, so that the rounding in it is no longer small."""

    def __init__(self, engine: Engine, error: float) -> None:
        self._engine, self.error = engine, engine.error + error

    def __getattr__(self, name: str) -> Any:
        return getattr(self._engine, name)


def part_where(engine: Engine, condition: Mapping[int, int], events: int = 0) -> Engine | None:
    """The normalised state in which the qubits have those values; None if they cannot. `events` made the state."""
    if not condition:
        return engine
    is_rare, part = engine.probability(condition) <= IMPOSSIBLE, engine.copy()
    rounding, magnification = _ROUNDING + _ROUNDING_PER_EVENT * events, 1.0
    for qubit, value in condition.items():
        odds = part.probability({qubit: value}) if is_rare else 1.0
        if odds <= _NOISE or (odds <= IMPOSSIBLE and math.sqrt(odds) <= rounding * magnification + 10 * part.error):
            return None
        if odds < _LIKELY:
            magnification /= math.sqrt(odds)
        part.project(qubit, value)
    return cast(Engine, _MagnifiedEngine(part, rounding * magnification)) if magnification > 1 else part


def share_where(engine: Engine, condition: Mapping[int, int]) -> tuple[float, Engine] | None:
    """The probability that the qubits have those values, and the state then. None if it is too small to count."""
    share = engine.probability(condition) if condition else 1.0
    if share <= IMPOSSIBLE:
        return None
    part = engine.copy()
    for qubit, value in condition.items():
        part.project(qubit, value)
    return share, part
