"""Which engine holds a factor: the cheapest likely one first, and the next when its budget is hit or forecast to be."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, TypeVar

from qdebug.engines.amplitudes import AmplitudeEngine
from qdebug.engines.auto import history
from qdebug.engines.auto.factor import Factor
from qdebug.engines.auto.history import Event
from qdebug.engines.dense.engine import DenseEngine, memory_needed
from qdebug.engines.interface import IMPOSSIBLE, BeyondEngine, Engine, EngineContext
from qdebug.engines.sparse import SparseEngine, table_size
from qdebug.language.gates.gate import Gate
from qdebug.language.source.limits import Limits

_T = TypeVar("_T")

ALWAYS_DENSE_WIDTH = 16
_LAST = 1 << 30
# With fewer gates than this share creating superposition, a circuit is taken for reversible logic.
_BRANCHING_SHARE = 0.25
# A second's work in these engines' own units, roughly, and the time of a dense gate on one amplitude.
_WORK_A_SECOND = {"mps": 6e8, "dd": 4e6, "frame": 1e8}
_DENSE_SECONDS = 4e-10
_TRIAL_SECONDS, _TRIAL_SECONDS_A_GATE = 15, 5e-4
# A frame that needs more than this part of a trial waits until a matrix product state has been tried.
_SMALL_FRAME_SHARE = 5
# Questions cost more under a frame, so it must save this many qubits of a dense state that fits.
_FRAME_SAVING = 6

# The pace is judged only after this share of the limit, and only over so many gates.
_OBSERVED_SHARE, _OBSERVED_GATES = 1 / 100, 500
# A table runs a Toffoli that is spelled out in `h` and `t` as one gate, and so never sees its superposition.
_FUSED_QUBITS = 3


class Method(NamedTuple):
    """An engine with a budget. It is tried ahead of a dense state that would have more than `width` qubits."""

    engine: str
    budget: int
    width: int

    @property
    def key(self) -> str:
        return f"{self.engine} {self.budget}"

    @property
    def reason(self) -> str:
        return _REASONS[self.engine].format(self.budget)


_REASONS = {
    "dense": "the whole vector fits",
    "stabilizer": "all their gates are Clifford gates",
    "frame": "few of their gates are not Clifford gates",
    "sparse": "few of their amplitudes are non-zero",
    "mps": "bonds of at most {:,} hold their entanglement",
    "dd": "at most {:,} nodes hold their state",
}

DENSE = Method("dense", 0, 0)
_STABILIZER = Method("stabilizer", 0, 18)
_SMALL_TABLE = Method("sparse", 1 << 25, ALWAYS_DENSE_WIDTH)
_SMALL_BONDS = Method("mps", 16, 20)
_SMALL_FRAME = Method("frame", 22, 22)
_LARGE_FRAME = Method("frame", 27, _LAST)
_MIDDLE = (Method("mps", 64, 25), Method("dd", 1 << 13, 25))
_LARGE_TABLE = Method("sparse", 1 << 28, _LAST)
_LARGE_BONDS = Method("mps", 256, _LAST)
_LARGE_DIAGRAM = Method("dd", 1 << 17, _LAST)
_FRAMES = (_SMALL_FRAME.key, _LARGE_FRAME.key)


class Chooser:
    """Gives each factor an engine.

    Copies of a state share one chooser, and its `context` is the one for those engines.
    """

    def __init__(self, outer: EngineContext) -> None:
        self._outer = outer
        self.context = replace(outer, explain=self.explain, advance=self.advance, spend=self._spend)
        self._pace = _Pace(0, outer.limits)
        self.gates_to_count = 0
        self.explained: set[object] = set()

    def advance(self, gates: int) -> None:
        """Replays and preparations are extra work, which must not count beyond the gates that were asked for."""
        counted = min(gates, self.gates_to_count)
        self.gates_to_count -= counted
        self._pace.done += counted
        self._outer.advance(counted)

    def foresee(self, gates: int) -> None:
        self._pace = _Pace(gates, self._outer.limits)

    def _spend(self, work: int) -> None:
        self._pace.spend(work)

    def explain(self, sentence: str, topic: object = None) -> None:
        """Says each thing once, though a thousand factors or paths make the same choice."""
        if (topic or sentence) not in self.explained:
            self.explained.add(topic or sentence)
            self._outer.explain(sentence)

    def settle(self, factor: Factor, memory_in_use: int = 0, may_explain: bool = True) -> None:
        """Leaves the factor as one engine with nothing pending. Other factors have the memory that is in use."""
        if not self._carry_on(factor):
            method = _MethodSearch(factor, self.context, memory_in_use).run()
            if (may_explain or not factor.holds_amplitudes) and (method.key != factor.method or factor.has_grown):
                self._announce(method, factor)
            factor.method = method.key
        factor.pending, factor.has_grown = [], False

    def ask(self, factor: Factor, question: Callable[[Engine], _T]) -> _T:
        """The answer of the factor's engine, or else of the first other engine that has one."""
        try:
            return question(factor.engine)
        except BeyondEngine as refusal:
            if factor.holds_amplitudes:
                raise
            first_refusal = refusal
        trial, refusing = factor.copy(None), set()
        while trial.method and not trial.holds_amplitudes:
            refusing.add(trial.method)
            trial.failed[trial.method] = "it cannot answer this question"
            try:
                self.settle(trial)
            except BeyondEngine:
                break
            finally:
                factor.failed |= {key: reason for key, reason in trial.failed.items() if key not in refusing}
            with suppress(BeyondEngine):
                return question(trial.engine)
        raise first_refusal

    def ask_holder(self, factor: Factor, question: Callable[[Engine], _T]) -> _T:
        """Asks for amplitudes or lists, which must all come from one engine.

        A frame that refuses loses the factor for good.
        """
        try:
            return question(factor.engine)
        except BeyondEngine as refusal:
            if factor.method not in _FRAMES or refusal.diagnostics[0].code == "too-many-outcomes":
                raise
        trial = factor.copy(factor.owner)
        trial.failed |= dict.fromkeys(_FRAMES, "it cannot answer this question")
        try:
            self.settle(trial)
        finally:
            factor.failed |= {key: reason for key, reason in trial.failed.items() if key not in _FRAMES}
        factor.pieces, factor.wires, factor.method = trial.pieces, trial.wires, trial.method
        return question(factor.engine)

    def _carry_on(self, factor: Factor) -> bool:
        """Whether the engine at hand could run what is pending, where there is no cause to look for a better one."""
        if factor.holds_amplitudes:
            if factor.has_grown or not isinstance(factor.engine, DenseEngine):
                return False
            history.replay(factor.engine, factor.pending, keeps_idle_qubits=False)
            return True
        if factor.method is None or factor.method in factor.failed:
            return False
        try:
            history.replay(factor.engine, factor.pending, keeps_idle_qubits=factor.method not in _FRAMES)
        except BeyondEngine as refusal:
            factor.failed[factor.method] = refusal.diagnostics[0].message
            return False
        if factor.has_grown:
            factor.wires |= history.qubits_of(factor.pending)
        return True

    def _announce(self, method: Method, factor: Factor) -> None:
        others = [name for name in _attempts(factor) if name not in (method.engine, "stabilizer", "frame")]
        sentence = (
            f"The {method.engine} engine takes a group of {len(factor.qubits):,} entangled qubits: {method.reason}"
        )
        sentence += f" ({', '.join(others)} could not take it)." if others else "."
        self.explain(sentence, (method, len(factor.qubits).bit_length()))


def _attempts(factor: Factor) -> dict[str, str]:
    """The latest reason for each engine that failed."""
    return {key.split()[0]: reason for key, reason in factor.failed.items()}


class _MethodSearch:
    """Finds the method for one factor, and moves the factor there."""

    def __init__(self, factor: Factor, context: EngineContext, memory_in_use: int) -> None:
        self._factor, self._context, self._memory_in_use = factor, context, memory_in_use
        self._width = len(factor.qubits) if factor.holds_amplitudes else history.peak_width(self._events)
        self._dense_fits = memory_needed(self._width) + memory_in_use <= context.limits.max_memory

    @cached_property
    def _events(self) -> list[Event]:
        return history.events_of(self._factor.history)

    def run(self) -> Method:
        factor = self._factor
        for method in self._candidates():
            if method.key in factor.failed:
                continue
            try:
                self._move_to(method)
            except _TooSlow:
                raise
            except BeyondEngine as refusal:
                # A table that is made from the pieces may fit later. A replay would fail at the same place again.
                if method.engine != "sparse" or not (factor.holds_amplitudes and self._dense_fits):
                    factor.failed[method.key] = refusal.diagnostics[0].message
            else:
                return method
        tried = "; ".join(f"{name}: {reason}" for name, reason in _attempts(factor).items())
        raise BeyondEngine(
            "beyond-simulation",
            f"no engine can hold these {len(factor.qubits):,} entangled qubits ({tried})",
            help="ask about fewer qubits or earlier in the program, run a smaller instance, or raise --max-memory",
        )

    def _candidates(self) -> Iterator[Method]:
        small, large = [_SMALL_BONDS, _SMALL_TABLE], [_LARGE_BONDS, _LARGE_TABLE]
        if (self._width > _SMALL_BONDS.width or not self._dense_fits) and self._is_mostly_reversible:
            small.reverse()
            large.reverse()
        for method in (_STABILIZER, *small, _SMALL_FRAME, *_MIDDLE, _LARGE_FRAME, *large, _LARGE_DIAGRAM):
            if self._width > method.width or not self._dense_fits:
                yield method
        yield DENSE

    def _require_clifford(self) -> None:
        from qdebug.engines.pauli_images import is_clifford

        if not all(map(is_clifford, history.gates_in(self._events))):
            raise BeyondEngine("not-clifford", "not all gates are Clifford gates")

    @cached_property
    def _is_mostly_reversible(self) -> bool:
        gates = history.gates_in(self._factor.pending if self._factor.holds_amplitudes else self._events)
        return sum(gate.unitary.images is None for gate in gates) < _BRANCHING_SHARE * len(gates)

    @cached_property
    def _doublings(self) -> int:
        factor = self._factor
        if not factor.holds_amplitudes:
            return least_doublings(self._events, set(), 0)
        terms = math.prod(piece.term_count for piece in factor.pieces if isinstance(piece, AmplitudeEngine))
        used = history.uses(self._events) - history.uses(factor.pending)
        return least_doublings(factor.pending, set(used), terms.bit_length() - 1)

    def _move_to(self, method: Method) -> None:
        factor = self._factor
        engine = self._create(method)
        holds_amplitudes = isinstance(engine, AmplitudeEngine)
        if holds_amplitudes and factor.holds_amplitudes:
            engine = self._product_of_pieces(engine)
            history.replay(engine, factor.pending, keeps_idle_qubits=False)
        else:
            history.replay(engine, self._events, keeps_idle_qubits=not holds_amplitudes and method.engine != "frame")
        if factor.holds_amplitudes and not isinstance(engine, SparseEngine):
            factor.earlier_error = factor.error
        factor.pieces = [engine]
        factor.wires = frozenset(() if holds_amplitudes else history.qubits_of(self._events))

    def _create(self, method: Method) -> Engine:
        if method is DENSE:
            what = f"a dense state of {self._width:,} qubits"
            if self._memory_in_use:
                what += ", with the other qubits,"
            self._context.require_memory(memory_needed(self._width) + self._memory_in_use, what)
            return DenseEngine(self._context)
        if method.engine == "sparse":
            terms = (1 << self._width) // (8 if self._is_mostly_reversible else 64)
            worthwhile = table_size(terms, self._width) if self._dense_fits else method.budget
            table = SparseEngine(self._context, min(method.budget, worthwhile))
            if not self._dense_fits and not table.fits(1 << self._doublings, self._doublings):
                raise BeyondEngine("too-many-terms", f"the state grows to 2^{self._doublings} non-zero amplitudes")
            return table
        if method.engine == "frame":
            from qdebug.engines.frame.engine import FrameEngine
            from qdebug.engines.frame.state import FramedState

            widest = min(method.budget, self._width - _FRAME_SAVING) if self._dense_fits else method.budget
            return FrameEngine(self._context, FramedState(self._context, widest, self._work_limit(method)))
        if method.engine == "mps":
            from qdebug.engines.mps.engine import MpsEngine

            return MpsEngine(self._context, method.budget, self._work_limit(method))
        if method.engine == "dd":
            from qdebug.engines.dd.engine import DiagramEngine

            return DiagramEngine(self._context, method.budget, self._work_limit(method), is_trial=True)
        self._require_clifford()
        from qdebug.engines.frame.engine import StabilizerEngine

        return StabilizerEngine(self._context)

    def _work_limit(self, method: Method) -> float:
        """A refusal must come soon, and no engine may work for longer than a dense state that fits would."""
        seconds = _TRIAL_SECONDS + _TRIAL_SECONDS_A_GATE * len(self._events)
        if method is _SMALL_FRAME:
            seconds /= _SMALL_FRAME_SHARE
        if self._dense_fits:
            seconds = min(seconds, _DENSE_SECONDS * (len(self._events) << self._width))
        return seconds * _WORK_A_SECOND[method.engine]

    def _product_of_pieces(self, empty: Engine) -> Engine:
        pieces = [piece for piece in self._factor.pieces if isinstance(piece, (DenseEngine, SparseEngine))]
        if isinstance(empty, SparseEngine):
            for piece in pieces:
                empty.absorb(piece)
            return empty
        # The dense engine cannot fail once it fits, so it may use up a piece and need not copy it.
        vectors = [piece.to_dense() if isinstance(piece, SparseEngine) else piece for piece in pieces]
        vectors.sort(key=lambda vector: vector.memory)
        for vector in vectors[1:]:
            vectors[0].absorb(vector)
        return vectors[0] if vectors else empty


def least_doublings(events: Iterable[Event], used: set[int], doublings: int) -> int:
    """A power of 2 that the terms of a table are sure to reach.

    It starts with 2^`doublings` terms, on the `used` qubits. A gate that puts a fresh qubit into superposition doubles
    them, and no gate on one target more than halves them.
    """
    most = doublings
    for event in events:
        if not isinstance(event, Gate):
            doublings = doublings if event.is_certain else 0
            continue
        if event.unitary.images is None:
            is_fresh = len(event.qubits) == 1 and event.targets[0] not in used
            if is_fresh and abs(event.unitary.matrix).min() > IMPOSSIBLE:
                doublings += 1
                most = max(most, doublings)
            else:
                doublings = max(0, doublings - len(event.targets))
        elif len(event.qubits) == 1:
            continue
        used.update(event.targets)
    return max(0, most - _FUSED_QUBITS)


class _TooSlow(BeyondEngine):
    """The state fits, but would take too long.

    No other engine is tried, since each has a far lower limit on its work.
    """


class _Pace:
    """Refuses a run of gates whose tables, at the pace of its first gates, would pass `max_work`."""

    def __init__(self, gates: int, limits: Limits) -> None:
        self._gates, self._limits = gates, limits
        self.done = self._work = 0

    def spend(self, work: int) -> None:
        self._work += work
        limit = self._limits.max_work
        if self._work > limit * _OBSERVED_SHARE and _OBSERVED_GATES <= self.done < self._gates:
            forecast = self._work * (self._gates - self.done) // self.done
            if forecast > limit:
                rough = round(forecast, 2 - len(str(forecast)))
                what = f"these {self._gates:,} gates would take some {rough:,} steps on a sparse state"
                raise _TooSlow("max-work", str(self._limits.exceeded("max_work", what)))
