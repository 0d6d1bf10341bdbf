"""Why an XOR of measurements is wrong: the product of Paulis that it measures, traced back through the gates.

The XOR is the same in every run only if that product commutes with each measurement and reset on the way, and has
nothing but Z left at the start. Where it does not, small changes to the gates nearby are tried.
"""

from __future__ import annotations

import heapq
from bisect import bisect_left
from collections import ChainMap, Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from qdebug.checks.diagnosis.cause import Cause
from qdebug.engines.pauli_images import clifford_images, is_negative, moved_past
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import control_values
from qdebug.language.gates.masks import mask_of
from qdebug.language.gates.table import gate_text
from qdebug.language.source.text import Span
from qdebug.runtime.history import History
from qdebug.runtime.symbolic.state import GuardedPauli
from qdebug.runtime.symbolic.values import Records
from qdebug.runtime.trace import Collapse, GateEvent, Operation

# A Pauli is a number: 1 for its X part, plus 2 for its Z part.
_LETTERS = "_XZY"
_X, _Z = 1, 2
_SHOWN_FACTORS, _SHOWN_FLIPS, _COMPARED_PARITIES = 8, 3, 6
# Steps of tracing that the search for changes may take, for each parity.
_WORK = 30_000


class _TrialChange(NamedTuple):
    """`gate` replaces the operations at `times`, or is put between two of them if the time is a fraction.

    Without a gate, those operations are dropped. `place` is the operation that a message points at.
    """

    times: tuple[float, ...]
    gate: Gate | None
    place: Operation


@dataclass(slots=True)
class _TracedParity:
    """A product of Paulis that was moved back through a run. `clash` is None if it got through.

    Otherwise it stopped at `clash` as the product `pauli`, whose factor on `qubit` makes the XOR random.
    """

    pauli: dict[int, int] = field(default_factory=dict)
    passed: list[Operation] = field(default_factory=list)
    # The Pauli gates that changed its sign, and the gate that last put an X part on each qubit; each with the product.
    flips: list[tuple[GateEvent, dict[int, int]]] = field(default_factory=list)
    sources: dict[int, GateEvent] = field(default_factory=dict)
    clash: Operation | None = None
    qubit: int = 0
    is_at_start: bool = False
    is_complete: bool = True


class ParityTracer:
    """Explains the wrong parities of one run. `history` must reach the last of them."""

    def __init__(self, history: History, broken: Sequence[Records]) -> None:
        self._names, self._broken = history.qubits, broken
        self._operations: dict[float, Operation] = {}
        self._times: dict[int, list[float]] = defaultdict(list)
        for event in history.events():
            if isinstance(event, Operation):
                self._operations[event.number] = event
                for qubit in event.qubits:
                    self._times[qubit].append(event.number)
        self._mends: dict[tuple[_TrialChange, Records], bool] = {}
        self._work_left = 0.0

    def causes(self, records: Records, assertion: Span) -> list[Cause]:
        self._work_left = float("inf")
        trace = self._trace(records, None)
        if trace.clash is None:
            return self._sign_causes(trace, assertion)
        self._work_left = _WORK
        found = [self._clash_cause(trace, trace.clash)]
        if isinstance(trace.clash, GateEvent) and not trace.is_at_start:
            return found
        if change := self._best_change(records, trace):
            found.append(self._cause(change.place.statement.span, change.place.qubits, self._change_text(change)))
        elif source := trace.sources.get(trace.qubit):
            factor = self._product({trace.qubit: trace.pauli[trace.qubit]})
            message = f"`{self._gate_text(source.gate)}` brings in {factor}, and no gate before it takes it out"
            found.append(self._cause(source.statement.span, source.qubits, message))
        return found

    # Tracing.

    def _trace(self, records: Records, change: _TrialChange | None) -> _TracedParity:
        times: Mapping[int, list[float]] = self._times
        if change and change.gate:
            times = ChainMap({q: sorted({*self._times[q], *change.times}) for q in change.gate.qubits}, self._times)
        trace, measured, changed = _TracedParity(), set(records), set(change.times if change else ())
        waiting, last = sorted(-float(each.number) for each in records), None
        while waiting:
            time = -heapq.heappop(waiting)
            if time == last:
                continue
            last, self._work_left = time, self._work_left - 1
            if self._work_left < 0:
                trace.is_complete = False
                break
            event = change.place if change and time in changed else self._operations[time]
            qubits, clash = event.qubits, None
            if change and time in changed:
                clash = _conjugate(trace.pauli, change.gate) if change.gate else None
                qubits += change.gate.qubits if change.gate else ()
            else:
                trace.passed.append(event)
                clash = _pass_back(trace, event, measured, waiting)
            for qubit in qubits if clash is None else ():
                earlier = bisect_left(times[qubit], time)
                if qubit in trace.pauli and earlier:
                    heapq.heappush(waiting, -times[qubit][earlier - 1])
                elif trace.pauli.get(qubit, 0) & _X:
                    clash, trace.is_at_start = qubit, True
            if clash is not None:
                trace.clash, trace.qubit = event, clash
                break
        return trace

    # Changes that would mend it.

    def _best_change(self, records: Records, trace: _TracedParity) -> _TrialChange | None:
        """Of the changes that mend this parity, the first that mends most of its neighbours."""
        latest = max(each.number for each in records)
        others = sorted(self._broken, key=lambda each: abs(max(one.number for one in each) - latest))
        best, most = None, -1
        for change in dict.fromkeys([*self._irregularities(trace), *self._slips(trace)]):
            if self._is_mended(records, change):
                count = sum(self._is_mended(each, change) for each in others[:_COMPARED_PARITIES])
                if count > most:
                    best, most = change, count
        return best

    def _is_mended(self, records: Records, change: _TrialChange) -> bool:
        if (change, records) not in self._mends:
            trace = self._trace(records, change)
            if not trace.is_complete:
                return False
            self._mends[change, records] = trace.clash is None
        return self._mends[change, records]

    def _irregularities(self, trace: _TracedParity) -> Iterator[_TrialChange]:
        """A code repeats its rounds, so these make a qubit's operations go as they do elsewhere in the run."""
        passed = {event.number for event in trace.passed}
        for qubit in dict.fromkeys(qubit for event in trace.passed for qubit in event.qubits):
            events = [self._operations[time] for time in self._times[qubit]]
            shapes = [_shape(event) for event in events]
            between: dict[Hashable, Counter[Gate]] = defaultdict(Counter)
            for k in range(1, len(events) - 1):
                if isinstance(event := events[k], GateEvent):
                    between[shapes[k - 1], shapes[k + 1]][event.gate] += 1
            pairs = Counter(pairwise(shapes))
            for k, event in enumerate(events[:-1]):
                if event.number not in passed and events[k + 1].number not in passed:
                    continue
                for gate, count in between[shapes[k], shapes[k + 1]].items():
                    if count >= pairs[shapes[k], shapes[k + 1]]:
                        yield from self._insertions(gate, event, events[k + 1])
                if k and isinstance(event, GateEvent):
                    usual = between[shapes[k - 1], shapes[k + 1]]
                    for gate, count in usual.items():
                        if gate != event.gate and count >= usual[event.gate]:
                            yield _TrialChange((event.number,), gate, event)
                    if pairs[shapes[k - 1], shapes[k + 1]] >= usual[event.gate]:
                        yield _TrialChange((event.number,), None, event)

    def _insertions(self, gate: Gate, after: Operation, before: Operation) -> Iterator[_TrialChange]:
        """Puts the gate between two operations, in each order with the operations on its other qubits."""
        times = {time for qubit in gate.qubits for time in self._times[qubit] if after.number <= time < before.number}
        return (_TrialChange((time + 0.5,), gate, self._operations[time]) for time in sorted(times))

    def _slips(self, trace: _TracedParity) -> Iterator[_TrialChange]:
        """A gate the wrong way round, or one too many, at each time that its statement runs on those qubits."""
        gates = [event for event in trace.passed if isinstance(event, GateEvent)]
        for is_reversal in (True, False):
            for event in sorted(gates, key=lambda each: len(each.qubits)):
                on_qubit = (self._operations[time] for time in self._times[event.qubits[0]])
                twins = (each for each in on_qubit if each.statement is event.statement and each.qubits == event.qubits)
                times = tuple(float(each.number) for each in twins)
                if not is_reversal:
                    yield _TrialChange(times, None, event)
                elif len(event.qubits) == 2:
                    yield _TrialChange(
                        times, event.gate.on(dict(zip(event.qubits, event.qubits[::-1], strict=True))), event
                    )

    # Words.

    def _cause(self, span: Span, qubits: Sequence[int], message: str) -> Cause:
        return Cause("broken-parity", span, [self._names.name(qubit) for qubit in qubits], message)

    def _clash_cause(self, trace: _TracedParity, event: Operation) -> Cause:
        name, product = self._names.name(trace.qubit), self._product(trace.pauli, trace.qubit)
        if trace.is_at_start:
            message = f"traced back to the start, the parity is {product}, which is random as {name} starts in |0>"
        elif isinstance(event, Collapse):
            what = "reset" if event.is_reset else "measurement"
            message = f"traced back to here, the parity is {product}, which this {what} of {name} makes random"
        else:
            assert isinstance(event, GateEvent)
            message = (
                f"traced back to here, the parity is {product}, which `{self._gate_text(event.gate)}` does not keep"
            )
        return self._cause(event.statement.span, [trace.qubit], message)

    def _sign_causes(self, trace: _TracedParity, assertion: Span) -> list[Cause]:
        if not trace.flips:
            message = "no Pauli gate flips this parity: is one missing, or is the expected value wrong?"
            return [self._cause(assertion, (), message)]
        # A gate that a code repeats is less suspect than one that stands alone.
        flips = sorted(trace.flips, key=lambda flip: self._repeats(flip[0]))
        found: dict[object, Cause] = {}
        for event, pauli in flips:
            product, gate = self._product(pauli, event.qubits[0]), self._gate_text(event.gate)
            message = f"traced back to here, the parity is {product}, and `{gate}` flips it"
            found.setdefault(event.statement, self._cause(event.statement.span, event.qubits, message))
        return list(found.values())[:_SHOWN_FLIPS]

    def _repeats(self, event: GateEvent) -> int:
        return sum(_shape(self._operations[time]) == event.gate for time in self._times[event.qubits[0]])

    def _change_text(self, change: _TrialChange) -> str:
        if change.gate and change.times[0] % 1:
            return f"it would not be random with `{self._gate_text(change.gate)}` after this, as elsewhere in the run"
        assert isinstance(change.place, GateEvent)
        old = self._gate_text(change.place.gate)
        if change.gate is None:
            return f"it would not be random without `{old}`"
        return f"it would not be random with `{self._gate_text(change.gate)}` in place of `{old}`"

    def _gate_text(self, gate: Gate) -> str:
        return gate_text(gate, self._names.name)

    def _product(self, pauli: dict[int, int], first: int = -1) -> str:
        qubits = sorted(pauli, key=lambda qubit: (qubit != first, qubit))
        factors = [f"{_LETTERS[pauli[qubit]]}({self._names.name(qubit)})" for qubit in qubits]
        hidden = len(factors) - _SHOWN_FACTORS
        return " ".join(factors) if hidden <= 1 else f"{' '.join(factors[:_SHOWN_FACTORS])} times {hidden:,} more"


def _shape(event: Operation) -> Hashable:
    """A key that is equal for operations that do the same."""
    if isinstance(event, GateEvent):
        return event.gate
    return type(event).__name__, isinstance(event, Collapse) and event.is_reset


def _pass_back(trace: _TracedParity, event: Operation, measured: set[Collapse], waiting: list[float]) -> int | None:
    """Moves the product to before an operation, or gives the qubit on which it cannot pass."""
    pauli, qubit = trace.pauli, event.qubits[0]
    own = pauli.get(qubit, 0)
    if isinstance(event, Collapse):
        if own & _X:
            return qubit
        if event in measured:
            own ^= _Z
        _put(pauli, qubit, 0 if event.is_reset else own)
    elif isinstance(event, GuardedPauli):
        if bool(event.x and own & _Z) != bool(event.z and own & _X):
            measured ^= event.records
            for record in event.records:
                heapq.heappush(waiting, -float(record.number))
    elif isinstance(event, GateEvent):
        before = [pauli.get(each, 0) for each in event.qubits]
        if (clash := _conjugate(pauli, event.gate)) is not None:
            return clash
        for each, old in zip(event.qubits, before, strict=True):
            if pauli.get(each, 0) & ~old & _X:
                trace.sources[each] = event
        if len(before) == 1 and _flips(event.gate, own):
            trace.flips.append((event, pauli.copy()))
    return None


def _put(pauli: dict[int, int], qubit: int, factor: int) -> None:
    if factor:
        pauli[qubit] = factor
    else:
        pauli.pop(qubit, None)


def _conjugate(pauli: dict[int, int], gate: Gate) -> int | None:
    """Moves the product to before a gate, ignoring its sign, or gives the qubit on which it cannot pass."""
    qubits = gate.qubits
    own = [pauli.get(qubit, 0) for qubit in qubits]
    images = clifford_images(gate.unitary.inverse, control_values(gate))
    if images is None and any(own):
        factors = [qubit for qubit in qubits if qubit in pauli]
        product = mask_of(q for q in factors if pauli[q] & _X), mask_of(q for q in factors if pauli[q] & _Z)
        image = moved_past({product: 1}, gate)
        return None if len(image) == 1 and image.get(product, 0).real > 0 else factors[0]
    if not images:
        return None
    moved = [0] * len(qubits)
    for place, factor in enumerate(own):
        for part, (x, z, _) in ((_X, images[place]), (_Z, images[place + len(qubits)])):
            if factor & part:
                for other in range(len(qubits)):
                    moved[other] ^= _X * (x >> other & 1) | _Z * (z >> other & 1)
    for qubit, factor in zip(qubits, moved, strict=True):
        _put(pauli, qubit, factor)
    return None


def _flips(gate: Gate, factor: int) -> bool:
    """Whether a gate on one qubit is a Pauli that anticommutes with this one."""
    images = clifford_images(gate.unitary, control_values(gate))
    if not images or [(x, z) for x, z, _ in images] != [(1, 0), (0, 1)]:
        return False
    return bool(factor & _X and is_negative(images[0])) != bool(factor & _Z and is_negative(images[1]))
