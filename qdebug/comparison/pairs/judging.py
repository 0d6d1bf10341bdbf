"""Whether two programs, with values for all their inputs, do the same."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal

from qdebug.comparison.pairs.deferring import Deferred, deferred
from qdebug.comparison.pairs.ensembles import (
    TOO_MANY_ORDERS,
    Ensembles,
    OrderSearch,
    aligned_qubits,
    difference,
    most_different_key,
    padded,
)
from qdebug.comparison.pairs.matching import Matching, QubitOrder, completed, declared_order, written_order
from qdebug.comparison.pairs.sides import PairSide, comparable
from qdebug.comparison.results import Scope
from qdebug.comparison.states import Step
from qdebug.engines.equivalence.factors import MOST_LEGS
from qdebug.engines.equivalence.problem import TOLERANCE, Equivalence, Problem, Witness
from qdebug.engines.equivalence.proof import Prover, exact_initial_order, likely_initial_order, prove
from qdebug.engines.equivalence.sweep import same_gate
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.table import standard_gate
from qdebug.language.source.diagnostics import InputError, LimitError
from qdebug.runtime.circuit import Apply, FlatMeasure, Instruction
from qdebug.runtime.explorer import NEGLIGIBLE

# Up to this width, another order is searched for just to name it, and states are shown.
NARROW = 12
_TRIED_ORDERS = 120
_WIDEST_PLAIN_GATE = 3
_BORROWING = "a transpiler may borrow qubits that are still |0>; in Qiskit, qubits_initially_zero=False stops that"


@dataclass(frozen=True)
class PairRules:
    """What counts as the same."""

    # Whether they must agree on every input, and not only from |0…0>.
    unitary: bool = False
    # Whether the qubits must be in the declared order, whichever bits they are measured into.
    same_layout: bool = False
    # Whether any order of the qubits will do.
    any_layout: bool = False
    # Whether a compiler made the second program from the first, even if both have layouts.
    keeps_operator: bool = False


@dataclass(frozen=True)
class PairRuling:
    """`equivalence` holds for `scope` in `order`, and its places are the instructions in `parting`.

    `reason` says how they differ, where that is not simply by what their gates do. `other_order` is one in which they
    would agree. `elsewhere` is the difference on other inputs, between programs that agree from |0…0>.
    """

    equivalence: Equivalence
    scope: Scope
    order: QubitOrder
    parting: tuple[Sequence[Instruction], Sequence[Instruction]] = (), ()
    kind: Literal["programs-differ", "qubit-order", "outputs-differ"] = "programs-differ"
    reason: str = ""
    other_order: QubitOrder | None = None
    elsewhere: PairRuling | None = None
    paths: int = 1
    notes: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> str:
        return self.equivalence.verdict


class PairJudge:
    """Gives the ruling on two programs. The first side is the narrower one, or the source of the other.

    With no `matching`, only their states are compared.
    """

    def __init__(self, sides: tuple[PairSide, PairSide], matching: Matching | None, rules: PairRules) -> None:
        self.sides, self.matching, self._rules = sides, matching or [], rules
        self._context = sides[0].options.context
        flats = [side.flat for side in sides if side.flat]
        self._is_static = len(flats) == 2 and all(flat.is_static for flat in flats)
        self._deferred: Deferred | None = deferred(flats, self.matching, matching is None) if len(flats) == 2 else None
        for side in sides:
            if rules.unitary and not (side.flat and side.flat.is_static):
                problem = f"`{side.program.source.name}` measures or resets before its end, so it has no operator"
                raise InputError("not-unitary", problem, help="compare without --unitary")
        ends = [(sides[0].final_qubit(one), sides[1].final_qubit(other)) for one, other in self.matching]
        self._measured = {one: other for one, other in ends if one is not None and other is not None}
        self._order = declared_order(*sides, {} if rules.same_layout else self._measured)

    def ruling(self) -> PairRuling:
        order = self._order
        if found := self._differing_constants() or self._missing_measurement():
            return found
        if not self._fits_bits(order):
            if not self._rules.any_layout:
                return self._measuring_elsewhere()
            order = replace(order, final=completed(self._measured, order.final), source="bits")
        found = self._in_order(order)
        if found.verdict == "equal":
            return found
        return self._with_other_order(found)

    def _fits_bits(self, order: QubitOrder) -> bool:
        return all(order.final.get(one) == other for one, other in self._measured.items())

    def _in_order(self, order: QubitOrder) -> PairRuling:
        """Every input is tried first, since that is the cheaper proof as well as the stronger claim."""
        if self._deferred is None:
            return self._from_zero(order, None)
        every = self._on_every_input(order)
        if every.verdict == "equal":
            return self._with_phases_from_zero(every)
        if self._rules.unitary:
            return every
        differs = every.verdict == "different"
        if order.source == "bits":
            # An export has lost its initial layout. The gates show it, if all but one of them cancel.
            if not self._deferred.records:
                order = replace(order, initial=likely_initial_order(self._problem(order), self._context))
            every = self._proved(order, "every input")
            if every.verdict == "equal":
                return replace(every, scope="zero")
            differs = every.verdict == "different" and any(place.edit for place in every.equivalence.places)
        return self._despite(every) if differs else self._from_zero(order, every)

    def _on_every_input(self, order: QubitOrder) -> PairRuling:
        found = self._proved(order, "every input")
        if found.verdict == "equal" or order.source != "bits":
            return found
        # The bits say where qubits end. They began there too, or else as written.
        written = self._proved(replace(order, initial=written_order(*self.sides)), "every input")
        return written if written.verdict == "equal" else found

    def _despite(self, every: PairRuling) -> PairRuling:
        """The programs differ on some input. Whether that counts depends on what they do from |0…0>."""
        has_layout = every.order.source == "layout"
        may_have_borrowed = has_layout and self._may_have_borrowed(every)
        is_compiled = has_layout and (self._rules.keeps_operator or not self.sides[0].program.layout)
        if is_compiled and self._is_static and not may_have_borrowed:
            return every
        zero = self._from_zero(every.order, every)
        if zero.verdict == "equal":
            return replace(zero, elsewhere=every)
        if zero.verdict == "different":
            return zero
        notes = [_BORROWING] if may_have_borrowed else []
        # Borrowing seldom leaves a difference of just one gate, as a fault does.
        if may_have_borrowed and not any(place.edit for place in every.equivalence.places):
            return replace(zero, notes=notes)
        return replace(every, notes=["whether they also differ from |0…0> could not be decided", *notes])

    def _may_have_borrowed(self, every: PairRuling) -> bool:
        """A transpiler keeps the operator, but to build a wide gate it may count on a qubit that is still |0>."""
        source = self.sides[0]
        if source.flat is None:
            return False
        if source.program.layout and not self._rules.keeps_operator:
            return True
        width = len(every.order.initial)
        used: set[int] = set()
        for each in source.flat.body:
            if isinstance(each, Apply) and each.base != "id":
                used.update(each.qubits)
                if _may_be_synthesised(each) and len(used) < width:
                    return True
        return False

    def _with_phases_from_zero(self, found: PairRuling) -> PairRuling:
        """Withdraws the note on phases if they differ only on inputs other than |0…0>."""
        if not found.equivalence.phases_only or self._rules.unitary or not self._is_static:
            return found
        unmeasured = replace(self._problem(found.order).from_zero(), measured=frozenset())
        if found.order.source == "layout" or Prover(unmeasured, self._context).verdict().verdict != "equal":
            return found
        return replace(found, equivalence=replace(found.equivalence, phases_only=False))

    def _from_zero(self, order: QubitOrder, every: PairRuling | None) -> PairRuling:
        found = None
        if self._deferred:
            found = self._proved(order, "zero")
            if found.verdict != "undecided" or (self._is_static and not self._deferred.discarded):
                return found
        try:
            return self._by_paths(order, found or every)
        except LimitError as error:
            reason = found.equivalence.reason if found else error.diagnostics[0].message
            undecided = Equivalence("undecided", reason=reason)
            return PairRuling(undecided, "zero", order, found.parting if found else ((), ()))

    def _problem(self, order: QubitOrder) -> Problem:
        assert self._deferred
        return self._deferred.problem(order)

    def _proved(self, order: QubitOrder, scope: Scope) -> PairRuling:
        assert self._deferred
        problem = self._problem(order)
        found = prove(problem.from_zero() if scope == "zero" else problem, self._context)
        first, second = (self.instructions(side, place.gates) for side, place in enumerate(found.places))
        if found.verdict == "equal" and not self._deferred.resets_alike(order):
            scope = "zero"
        return PairRuling(found, scope, order, (first, second))

    def instructions(self, side: int, indices: Sequence[int]) -> list[Instruction]:
        """The program's instructions that some gates of a proof came from."""
        origins = self._deferred.origins[side] if self._deferred else []
        return [origins[index] for index in indices if index < len(origins)]

    def _by_paths(self, order: QubitOrder, located: PairRuling | None) -> PairRuling:
        """Compares the states at the end of every path. Raises `LimitError` where it cannot tell."""
        both = Ensembles(self.sides, self.matching, aligned_qubits(self.sides, order.final))
        distance, similarity = difference(both.first, both.second)
        if distance**2 > TOLERANCE**2 + 2 * both.unfollowed:
            found = Equivalence("different", "state vectors", witness=Witness(similarity=similarity))
            parting = located.parting if located and all(located.parting) else _parting_steps(both, order.final)
            return PairRuling(found, "zero", order, parting, paths=both.paths)
        if both.unfollowed > NEGLIGIBLE:
            raise self._context.limits.exceeded("max_paths", "there are too many measurement paths to compare them all")
        phases_only = difference(both.first, both.second, measured=False)[0] ** 2 > TOLERANCE**2 + 2 * both.unfollowed
        return PairRuling(
            Equivalence("equal", "state vectors", phases_only=phases_only), "zero", order, paths=both.paths
        )

    def _differing_constants(self) -> PairRuling | None:
        first, second = (side.flat for side in self.sides)
        for one, other in self.matching if first and second else ():
            assert first and second
            values = first.results[one].value, second.results[other].value
            if not any(isinstance(value, FlatMeasure) for value in values) and len(set(map(comparable, values))) > 1:
                shown = [str(value).lower() for value in values]
                return self.plain_difference(
                    "outputs-differ", f"`{one}` ends as {shown[0]} in {{0}}, and as {shown[1]} in {{1}}"
                )
        return None

    def _missing_measurement(self) -> PairRuling | None:
        """A bit that one program measures and the other never sets is a finding, even where it happens to be 0."""
        flats = [side.flat for side in self.sides if side.flat]
        if len(flats) < 2:
            return None
        counts = [
            sum(isinstance(f.results[pair[k]].value, FlatMeasure) for pair in self.matching)
            for k, f in enumerate(flats)
        ]
        if counts[0] == counts[1]:
            return None
        fewer = counts.index(min(counts))
        for pair in self.matching:
            own, other = (flats[side].results[pair[side]] for side in (fewer, 1 - fewer))
            if isinstance(other.value, FlatMeasure) and not isinstance(own.value, FlatMeasure) and not own.required:
                reason = f"`{pair[fewer]}` is never set in {{{fewer}}}, so they measure different numbers of bits"
                return self.plain_difference("outputs-differ", reason)
        return None

    def plain_difference(self, kind: Literal["qubit-order", "outputs-differ"], reason: str) -> PairRuling:
        """A difference that needs no proof. `reason` has `{0}` and `{1}` for the programs' names."""
        return PairRuling(Equivalence("different", "outputs"), "zero", self._order, kind=kind, reason=reason)

    def _measuring_elsewhere(self) -> PairRuling:
        first, second = self.sides
        one, other = next(pair for pair in self._measured.items() if self._order.final.get(pair[0]) != pair[1])
        bits = next(pair for pair in self.matching if first.final_qubit(pair[0]) == one)
        wanted = second.name(self._order.final.get(one, -1)) or "none of its qubits"
        reason = (
            f"they measure different qubits: `{bits[0]}` comes from {first.name(one)} in {{0}}, which is {wanted} "
            f"in {{1}}, but there it comes from {second.name(other)}"
        )
        parting = [[side.flat.last_on[qubit]] if side.flat else [] for side, qubit in ((first, one), (second, other))]
        return replace(self.plain_difference("qubit-order", reason), parting=(parting[0], parting[1]))

    def _with_other_order(self, found: PairRuling) -> PairRuling:
        """Looks for an order in which they agree. With `any_layout` that is a pass; without, it names the finding."""
        problem = ""
        try:
            other = next(self._agreements_in_other_orders(found), None)
        except LimitError as error:
            other, problem = None, error.diagnostics[0].message
        if not self._rules.any_layout:
            if other is None or found.verdict != "different":
                return found
            notes = ["--any-layout accepts another order"] if self._fits_bits(other.order) else []
            return replace(found, kind="qubit-order", other_order=other.order, notes=[*found.notes, *notes])
        if other:
            return other
        if problem:
            return replace(found, equivalence=Equivalence("undecided", reason=problem))
        return replace(found, notes=[*found.notes, "no other order of the qubits makes them agree"])

    def _agreements_in_other_orders(self, found: PairRuling) -> Iterator[PairRuling]:
        """Yields each order that it finds. Raises `LimitError` at the end if it may have missed some."""
        order = replace(found.order, source="search")
        if self._deferred and not self._deferred.records and order.initial.keys() == order.final.keys():
            for other in self._orders_by_cancelling(found):
                if other.verdict == "equal" and (self._fits_bits(other.order) or not self._rules.any_layout):
                    yield other
        if found.scope == "zero" and self._measured.keys() >= self.sides[0].touched:
            return
        if not self._rules.any_layout and max(len(side.touched) for side in self.sides) > NARROW:
            return
        qubits = padded(sorted(self.sides[0].touched), sorted(self.sides[1].touched))
        if found.scope == "zero":
            both = Ensembles(self.sides, self.matching, qubits)
            if both.unfollowed > TOLERANCE**2:
                raise self._context.limits.exceeded("max_paths", "there are too many measurement paths to search them")
            for final in OrderSearch(both.first, both.second).matches():
                final = completed(final, order.final)
                equal = Equivalence("equal", "state vectors")
                yield PairRuling(equal, "zero", QubitOrder(final, final, "search"), paths=both.paths)
        else:
            yield from self._operator_orders(order, qubits)

    def _orders_by_cancelling(self, found: PairRuling) -> Iterator[PairRuling]:
        """Keeps the order at one end, and sees what the gates make of it at the other."""
        order = replace(found.order, source="search")
        if found.equivalence.order:
            yield self._proved(replace(order, final=found.equivalence.order), "every input")
        if self._rules.any_layout or not found.equivalence.places[1].edit:
            initial = exact_initial_order(self._problem(order), self._context)
            if initial and initial != order.initial:
                yield self._proved(replace(order, initial=initial), "every input")

    def _operator_orders(self, order: QubitOrder, qubits: tuple[list[int], list[int]]) -> Iterator[PairRuling]:
        """An input with every qubit in one state needs no initial order, so it shows the possible final ones."""
        first, second = self.sides
        preparations: list[list[Gate]] = [[], []]
        if len(first.table) == len(second.table):
            qubits = sorted(first.touched | second.touched), sorted(first.touched | second.touched)
            preparations = [[standard_gate("u", qubit, parameters=(1.1, 2.3, 0.0)) for qubit in own] for own in qubits]
        both = Ensembles(self.sides, self.matching, qubits, preparations)
        finals = list(islice(OrderSearch(both.first, both.second).matches(one_of_each_kind=False), _TRIED_ORDERS))
        for final in finals:
            tried = replace(order, final=completed(final, order.final))
            initial = likely_initial_order(self._problem(tried), self._context)
            if self._deferred and any(initial[qubit] in self._deferred.records for qubit in order.initial):
                continue
            tried = replace(tried, initial={qubit: initial[qubit] for qubit in order.initial})
            if Prover(self._problem(tried), self._context).verdict().verdict == "equal":
                yield self._proved(tried, "every input")
        if finals and (self._measured or len(finals) == _TRIED_ORDERS or 2 * len(qubits[0]) > MOST_LEGS):
            raise LimitError("layout", TOO_MANY_ORDERS)


def _parting_steps(both: Ensembles, final: Mapping[int, int]) -> tuple[list[Step], list[Step]]:
    """On the path where they differ most, what lies between the steps that both start with and both end with."""
    first, second = both.first, both.second
    keys = [key for key in first.states if key in second.states] or list(first.states)
    key = most_different_key(first, second, keys)
    runs = first.steps[key], second.steps.get(key) or next(iter(second.steps.values()))
    start = _alike(runs[0], runs[1], final)
    end = _alike(runs[0][start:][::-1], runs[1][start:][::-1], final)
    one, other = (run[start : len(run) - end] or run[start : start + 1] or run[-1:] for run in runs)
    return one, other


def _alike(ours: Sequence[Step], theirs: Sequence[Step], order: Mapping[int, int]) -> int:
    for length, (one, other) in enumerate(zip(ours, theirs, strict=False)):
        if [order.get(qubit) for qubit in one.qubits] != list(other.qubits) or type(one) is not type(other):
            return length
        if isinstance(one, Apply) and isinstance(other, Apply) and not same_gate(one.gate.on(dict(order)), other.gate):
            return length
    return min(len(ours), len(theirs))


def _may_be_synthesised(gate: Apply) -> bool:
    """Even on three qubits, all but a Toffoli and a controlled swap may be built anew with ancillas."""
    width = max(len(gate.qubits), len(gate.call.operands) if gate.call else 0)
    is_plain = gate.call is None and gate.base in ("x", "swap")
    return width > (_WIDEST_PLAIN_GATE if is_plain else _WIDEST_PLAIN_GATE - 1)
