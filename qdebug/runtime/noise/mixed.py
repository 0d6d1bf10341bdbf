"""The backend that averages over errors, and over measurements that nothing has read."""

from __future__ import annotations

import copy
import math
from collections.abc import Hashable, Mapping, Sequence
from typing import NoReturn, Self

import numpy as np

from qdebug.engines.interface import BeyondEngine, Engine
from qdebug.language.gates.channel import LETTERS
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Reals
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.paulis import PauliString
from qdebug.language.gates.undoing import undoing
from qdebug.runtime.backend import Simulator
from qdebug.runtime.noise.density import WIDEST, DensityPlan, density_matrix
from qdebug.runtime.noise.questions import Effort, Lines, NoisyQuestion, Wire
from qdebug.runtime.noise.strings import MovedStrings, move_strings
from qdebug.runtime.options import Options
from qdebug.runtime.symbolic.values import Records, StoredParity
from qdebug.runtime.trace import Choice, Collapse, Event, Operation, Outcome, in_order

# A probability up to this is rounding.
_ROUNDING = 1e-14
# Each outcome that the program reads is worked out from the start, so past this much work sampling is the better way.
_WORK_ON_OUTCOMES = 3e9
_PER_QUESTION, _PER_WIRE = 30_000, 1000


class MixedState(Simulator):
    """The mixture of all runs with the outcomes read so far. Each question is worked out from its own light cone.

    A question that has no exact answer within reach raises `BeyondEngine`. The one exception is a probability of many
    bits in a Clifford circuit: that is sampled, and `doubt` grows by what it may be off.
    """

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.effort, self._deciding = Effort(), Effort()
        self.doubt = 0.0
        self._only: Lines = None
        # The bit that stands for each unread measurement in a parity. Copies share this, as it only grows.
        self._symbols: dict[Collapse, int] = {}
        # What is known of the trace as it is now.
        self._moved: dict[Hashable, MovedStrings | None] = {}
        self._answers: dict[Hashable, Reals] = {}

    def with_noise_of(self, lines: Lines) -> Self:
        """The state as it is now, had only these lines any noise. It must only be asked."""
        view = copy.copy(self)
        view._only, view._answers, view.doubt = lines, {}, 0.0
        return view

    def ask_afresh(self) -> None:
        """Makes `doubt` and the effort's lines speak of the questions that follow."""
        self._answers, self.doubt, self.effort.lines = {}, 0.0, {}

    def push(self, event: Event) -> None:
        super().push(event)
        if isinstance(event, Operation):
            self._moved, self._answers = {}, {}

    def outcome(self, choice: Choice) -> int:
        if choice in self.outcomes:
            return self.outcomes[choice].value
        if isinstance(choice, StoredParity):
            value = (choice.constant + sum(self.outcome(each) for each in choice.terms)) % 2
            self.outcomes[choice] = Outcome(value, 1.0)
            return value
        if not isinstance(choice, Collapse) or self._deciding.work > _WORK_ON_OUTCOMES:
            raise BeyondEngine("beyond-engine", "the program reads too many outcomes to follow each exactly")
        before = self.effort.work
        joint = self.joint({choice: "bit"})
        self._deciding.work += self.effort.work - before
        odds = tuple((joint / joint.sum()).tolist())
        if min(odds) <= _ROUNDING:
            self.decide(choice, Outcome(round(odds[1]), 1.0))
        else:
            value = self.choose(choice, odds)
            self.decide(choice, Outcome(value, odds[value]))
        return self.outcomes[choice].value

    def decide(self, choice: Choice, outcome: Outcome) -> None:
        self.outcomes[choice] = outcome
        self._moved, self._answers = {}, {}

    # These four are the `OpenOutcomes` of a symbolic reader.

    def parity(self, records: Records) -> int:
        parity = 0
        for each in records:
            known = self.outcomes.get(each)
            parity ^= known.value if known else 1 << self._symbols.setdefault(each, len(self._symbols) + 1)
        return parity

    def reduced(self, parity: int) -> int:
        return parity

    def known(self, parity: int) -> int | None:
        return parity if parity <= 1 else None

    def value_of(self, parity: int) -> int:
        """Reads each of the measurements."""
        terms = in_order(each for each, place in self._symbols.items() if parity >> place & 1) if parity > 1 else []
        return (parity + sum(self.outcome(each) for each in terms)) % 2

    @property
    def likelihood(self) -> float:
        """The probability of the outcomes that have been read."""
        return float(self.joint({}))

    def joint(self, asked: Mapping[Wire, str], gates: Sequence[Gate] = (), may_sample: bool = False) -> Reals:
        """The answer to a question, times the `likelihood`. `asked` has a key of `ASKED` for each wire."""
        read = self._read()
        if not asked and not read:
            return np.ones(())
        question = NoisyQuestion({**asked, **read}, tuple(gates), self._latest)
        key = tuple(question.asked.items()), question.gates
        self.effort.work += _PER_QUESTION + _PER_WIRE * (len(question.asked) + len(gates))
        if key not in self._moved:
            self._moved[key] = move_strings(question, self.effort)
        if not (moved := self._moved[key]) or (moved.drawn and not may_sample):
            try:
                if key not in self._answers:
                    before = self.effort.work
                    self._answers[key] = DensityPlan(question, self._only, self.effort).run(self.options.context)
                    self.effort.dense_work += self.effort.work - before
                return self._answers[key]
            except BeyondEngine:
                if not may_sample or not (moved := move_strings(question, self.effort, self.options.seed)):
                    raise
                self._moved[key] = moved
        return self._answer_of(moved)

    def _read(self) -> dict[Wire, str]:
        chance = (item for item in self.outcomes.items() if item[1].probability < 1)
        return {each: str(outcome.value) for each, outcome in chance if isinstance(each, Collapse)}

    def _answer_of(self, moved: MovedStrings) -> Reals:
        if self._only is None:
            self.effort.lines.update(dict.fromkeys(moved.factors))
        answer, doubt = moved.answer(self._only)
        if doubt:
            self.doubt += doubt / self.likelihood
        return answer

    def parity_bias(self, records: Sequence[Collapse]) -> float:
        """The probability that an even number of these measurements read 1, less that of an odd number."""
        known = [self.outcomes[each].value for each in records if each in self.outcomes]
        unread: dict[Wire, str] = {each: "Z" for each in records if each not in self.outcomes}
        return float(self.joint(unread)) / self.likelihood * (-1 if sum(known) % 2 else 1)

    def moved_parities(self, parities: tuple[StoredParity, ...]) -> MovedStrings | None:
        """The strings that say whether all of these are 0. None if a gate is in the way or they cannot be sampled."""
        if parities not in self._moved:
            read = self._read()
            asked: dict[Wire, str] = {each: str(each.constant) for each in parities}
            # Divided by the likelihood of what was read, a sample could show a failure where there is none.
            seed = None if read else self.options.seed
            self._moved[parities] = move_strings(NoisyQuestion(asked | read, (), self._latest), self.effort, seed)
        return self._moved[parities]

    def chance_of_any(self, parities: tuple[StoredParity, ...]) -> float:
        """The probability that some of these is 1. Even from a sample, it is above 0 only if the true one is."""
        if (moved := self.moved_parities(parities)) is None:
            raise BeyondEngine("beyond-engine", "these bits cannot be compared without reading them")
        doubt, chance = self.doubt, 1 - float(self._answer_of(moved)) / self.likelihood
        if chance <= 0:
            # If any parity could be 1, half of all strings would show it, and thousands were drawn.
            self.doubt = doubt
        return min(1.0, max(0.0, chance))

    def engine_for(self, qubits: Sequence[int], letters: str = "") -> Engine:
        return MixedEngine(self)

    def engine_before(self, collapses: Sequence[Collapse]) -> Engine:
        """Each qubit of the engine stands for the bit that its measurement records, readout errors included."""
        records: dict[int, Collapse] = {}
        for collapse in sorted(collapses, key=lambda each: not isinstance(each, StoredParity)):
            if collapse in self.outcomes:
                continue
            if isinstance(collapse, StoredParity) or records.setdefault(collapse.qubits[0], collapse) is not collapse:
                self.outcome(collapse)
        return MixedEngine(self, records)

    def surely_entangled(self, qubits: Sequence[int]) -> list[int]:
        return []


class MixedEngine(Engine):
    """Answers those questions of an engine that a mixed state has an answer to. Gates given to it are perfect."""

    def __init__(self, state: MixedState, records: Mapping[int, Collapse] | None = None) -> None:
        self._state, self._records = state, records or {}
        self._gates: tuple[Gate, ...] = ()
        self._projected: dict[int, str] = {}

    def apply(self, gates: Sequence[Gate]) -> None:
        self._require_unprojected([qubit for gate in gates for qubit in gate.qubits])
        self._gates += tuple(gates)

    def project(self, qubit: int, outcome: int) -> None:
        self._projected = self._projected | {qubit: str(outcome)}

    def copy(self) -> Self:
        return copy.copy(self)

    @property
    def memory(self) -> int:
        return 0

    def _require_unprojected(self, qubits: Sequence[int]) -> None:
        if not self._projected.keys().isdisjoint(qubits):
            raise BeyondEngine("beyond-engine", "this asks about a qubit that is also one of its controls")

    def _ask(self, asked: Mapping[int, str], may_sample: bool = False) -> Reals:
        self._require_unprojected(list(asked))
        state, records = self._state, self._records
        given: dict[Wire, str] = {records.get(qubit, qubit): key for qubit, key in self._projected.items()}
        wanted: dict[Wire, str] = {records.get(qubit, qubit): key for qubit, key in asked.items()}
        whole = state.joint(given, self._gates if given else ())
        return state.joint(wanted | given, self._gates, may_sample and not given) / whole

    def probability(self, pattern: Mapping[int, int]) -> float:
        value = float(self._ask({qubit: str(bit) for qubit, bit in pattern.items()}, may_sample=True))
        return value if value > _ROUNDING else 0.0

    def expectation(self, pauli: PauliString) -> float:
        return float(self._ask(dict(pauli)))

    def expectations(self, qubits: Sequence[int], paulis: Sequence[PauliString]) -> list[float]:
        """The expectations of many Pauli strings on a few qubits, from one simulation."""
        table = self._ask(dict.fromkeys(qubits, "all"))
        return [float(table[tuple(LETTERS.index(dict(each).get(q, "I")) for q in qubits)]) for each in paulis]

    def reduced_state(self, qubits: Sequence[int]) -> Matrix:
        if len(qubits) > WIDEST:
            raise BeyondEngine("beyond-engine", f"the density matrix of {len(qubits):,} qubits is too large")
        return density_matrix(self._ask(dict.fromkeys(qubits, "all")))

    def fidelity(self, qubits: Sequence[int], state: Mapping[int, complex]) -> float:
        if len(state) <= 2:
            gates, pattern = undoing(state, qubits)
            return self.after(gates).probability(pattern)
        density, indices, amplitudes = self.reduced_state(qubits), list(state), np.array(list(state.values()))
        vector = np.zeros(len(density), dtype=np.complex128)
        vector[indices] = amplitudes
        return float(np.vdot(vector, density @ vector).real)

    def distribution(self, qubits: Sequence[int], limit: int) -> dict[int, float]:
        if 1 << len(qubits) > limit:
            raise BeyondEngine("beyond-engine", f"with noise, {len(qubits):,} bits have too many outcomes to list")
        odds = self._ask(dict.fromkeys(reversed(qubits), "bit")).ravel()
        possible = np.flatnonzero(odds > _ROUNDING / 10)
        return dict(zip(possible.tolist(), odds[possible].tolist(), strict=True))

    def sample(self, qubits: Sequence[int], shots: int, random: np.random.Generator) -> dict[int, int]:
        odds = self.distribution(qubits, self._state.options.limits.max_outcomes)
        counts = random.multinomial(shots, np.array(list(odds.values())) / math.fsum(odds.values())).tolist()
        return {outcome: count for outcome, count in zip(odds, counts, strict=True) if count}

    def _needs_purity(self, *_: object, **__: object) -> NoReturn:
        raise BeyondEngine("beyond-engine", "a mixed state has no amplitudes")

    product_groups = entangled_with = amplitude = largest_amplitudes = _needs_purity
