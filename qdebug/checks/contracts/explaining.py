"""The verdict on a contract in words: the input, what came out, what should have, and the gates to look at.

A failure can also be replayed as a program.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from qdebug.checks.assertions.kets import ket_sum, largest_first, with_first_positive, without_noise
from qdebug.checks.contracts.model import (
    Contract,
    Integer,
    Operand,
    PhasedBasisState,
    Proof,
    Rule,
    State,
    Violation,
    describe_values,
    values_in,
)
from qdebug.checks.contracts.proving import ContractProver, prove
from qdebug.checks.contracts.replays import Replay
from qdebug.checks.contracts.simulation import Trials, even_state, preparation_of
from qdebug.checks.diagnosis.cause import Cause, place_of
from qdebug.checks.diagnosis.cone import Cone
from qdebug.engines import patterns
from qdebug.engines.equivalence.problem import light_cone
from qdebug.engines.interface import BeyondEngine, Engine, EngineContext, hurried
from qdebug.engines.reversible.logic import FALSE, TRUE, Logic
from qdebug.engines.reversible.wiring import Wiring
from qdebug.language.gates.equality import TOLERANCE
from qdebug.language.gates.gate import inverse_of
from qdebug.language.gates.masks import bits_at, set_bits
from qdebug.language.gates.pi import phase_of, phase_text
from qdebug.language.program.statements import Statement
from qdebug.language.source.diagnostics import QdebugError
from qdebug.language.source.prose import counted, listed, rounded
from qdebug.language.source.text import Span
from qdebug.runtime.registers import QubitTable
from qdebug.runtime.trace import GateEvent

_SHOWN_TERMS, _SHOWN_WRITES, _SHOWN_QUBITS = 3, 3, 6
_HINT_SECONDS = 1.0
_MOST_TERMS = 1 << 14


@dataclass(frozen=True)
class Subject:
    """A contract with where it came from. `events` made its first gates; any others only swap qubits into place.

    `operands` are the registers that the user has named, the inputs first. `title` is what messages call the gates.
    """

    contract: Contract
    events: Sequence[GateEvent]
    operands: Sequence[Operand]
    qubits: QubitTable
    span: Span
    title: str


@dataclass(slots=True)
class ContractExplanation:
    """What a report says of a contract, in the terms that every assertion uses."""

    message: str
    found: str = ""
    notes: list[str] = field(default_factory=list)
    causes: list[Cause] = field(default_factory=list)
    cone: Cone = field(default_factory=lambda: Cone([], set()))


@dataclass(slots=True)
class ContractVerdict:
    """A contract's `proof`, with the means to explain it."""

    subject: Subject
    proof: Proof
    context: EngineContext = field(repr=False)

    @property
    def counterexample(self) -> dict[str, int] | None:
        """The value of each input register, if one basis state shows the fault by itself."""
        inputs = self.proof.violation.inputs if self.proof.violation else ()
        return values_in(self.subject.contract.inputs, inputs[0]) if len(inputs) == 1 else None

    def explanation(self, in_full: bool = True) -> ContractExplanation:
        proof, contract = self.proof, self.subject.contract
        if proof.verdict == "fail":
            return _explain(self.subject, proof.violation if in_full else None, self.context)
        if proof.verdict == "undecided":
            return ContractExplanation(proof.reason)
        allowed = " that `where` allows" if contract.where else ""
        inputs = counted(len(contract.input_qubits), "qubit")
        return ContractExplanation(f"it is proved {proof.reason}, for every input{allowed} on {inputs}")

    def replay(self, others: int = 0) -> Replay | None:
        """The failure, ready to run as a program. None if no input is known, or its result has too many terms to list.

        With `others`, that many further inputs are superposed with it, so that fewer wrong circuits pass.
        """
        violation = self.proof.violation
        if violation is None:
            return None
        with suppress(BeyondEngine):
            return self._replay(self._widened(violation, others) if others and violation.inputs else violation)
        return None

    def _widened(self, violation: Violation, count: int) -> Violation:
        contract = self.subject.contract
        inputs = tuple(dict.fromkeys([*violation.inputs, *ContractProver(contract, self.context).some_inputs(count)]))
        wider = Violation(preparation_of(even_state(inputs)), inputs)
        # Two inputs that are exchanged leave their even superposition as it is.
        return wider if Trials(contract, self.context).fails_on(*inputs) else violation

    def _replay(self, violation: Violation) -> Replay | None:
        contract, trials = self.subject.contract, Trials(self.subject.contract, self.context)
        qubits = trials.involved(violation.inputs)
        if isinstance(contract.specification, Rule):
            wanted = trials.wanted(contract.specification, violation.inputs)
            expected = {bits_at(state, qubits): amplitude for state, amplitude in wanted.items()}
        else:
            engine = trials.after(violation.preparation, contract.specification)
            expected = dict(without_noise(engine.largest_amplitudes(qubits, _MOST_TERMS + 1)))
        if len(expected) > _MOST_TERMS:
            return None
        described = [describe_values(contract.inputs, state) for state in violation.inputs]
        if len(described) == 1:
            title = f"the input {described[0]}"
        else:
            title = f"a superposition of ({') and ('.join(described)})" if described else "a superposition"
        words = self.explanation(in_full=violation is self.proof.violation)
        failure = f"{words.message}: {words.found}" if words.found else words.message
        ending = contract.gates[len(self.subject.events) :]
        return Replay(title, failure, self.subject.span, tuple(violation.preparation), ending, tuple(qubits), expected)


def _explain(subject: Subject, violation: Violation | None, context: EngineContext) -> ContractExplanation:
    plain = ContractExplanation(f"{subject.title} does not do what the specification does")
    if violation is None:
        return plain
    explainer = _ViolationExplainer(subject, violation, context)
    if violation.inputs:
        plain.message += f", on {explainer.input_names}"
        with suppress(BeyondEngine):
            return explainer.wrong_phase() if len(violation.inputs) > 1 else explainer.wrong_state()
    elif violation.product:
        states = [f"{subject.qubits.name(qubit)} is |{state}>" for qubit, state in violation.product.items()]
        plain.notes.append(f"they differ on the input where {listed(states, most=12)}, and all other qubits are |0>")
    return plain


class _ViolationExplainer:
    """Runs the input that breaks a contract, and says how the result differs from the one that is wanted."""

    def __init__(self, subject: Subject, violation: Violation, context: EngineContext) -> None:
        self._subject, self._contract, self._violation, self._context = subject, subject.contract, violation, context
        self._trials = Trials(subject.contract, context)

    @property
    def input_names(self) -> str:
        return " and ".join(self._input(state) for state in self._violation.inputs)

    def _input(self, state: int) -> str:
        values = describe_values(self._contract.inputs, state) or "the input of all zeros"
        return f"({values})" if len(self._violation.inputs) > 1 else values

    @cached_property
    def _found(self) -> Engine:
        return self._trials.after(self._violation.preparation, self._contract.gates)

    @cached_property
    def _wanted(self) -> Engine:
        return self._trials.after(self._trials.making_wanted(self._violation.inputs))

    @cached_property
    def _wires(self) -> list[int]:
        return self._trials.involved(self._violation.inputs)

    @cached_property
    def _operands(self) -> list[Operand]:
        """The registers that the user named, and then the other qubits by their own registers."""
        table, wires = self._subject.qubits, set(self._wires)
        operands = [each for each in self._subject.operands if not wires.isdisjoint(each.qubits)]
        named = {qubit for each in operands for qubit in each.qubits}
        for register in table.registers:
            own = register.qubits.indices
            if named.isdisjoint(own) and not wires.isdisjoint(own):
                operands.append(Operand(register.name, tuple(own)))
            else:
                operands += [Operand(table.name(q), (q,)) for q in own if q in wires and q not in named]
        # Each call of a subroutine declares its qubits anew, under the same names.
        seen = Counter[str]()
        for index, operand in enumerate(operands):
            seen[operand.name] += 1
            if seen[operand.name] > 1:
                operands[index] = replace(operand, name=f"{operand.name}#{seen[operand.name]}")
        return operands

    def _name(self, qubit: int) -> str:
        """The qubit's name in the user's own registers, where those differ from the program's."""
        table = self._subject.qubits
        for operand in self._subject.operands:
            if qubit in operand.qubits and not operand.name.startswith(table.register_of(qubit).name):
                return (
                    f"bit {operand.qubits.index(qubit)} of {operand.name}" if len(operand.qubits) > 1 else operand.name
                )
        return table.name(qubit)

    def _terms(self, engine: Engine) -> State:
        terms = largest_first(without_noise(engine.largest_amplitudes(self._wires, _SHOWN_TERMS + 1)))
        states = patterns.spread([index for index, _ in terms], self._wires)
        return dict(with_first_positive([(state, each) for state, (_, each) in zip(states, terms, strict=True)]))

    def _describe(self, state: State) -> str:
        if len(state) == 1:
            return describe_values(self._operands, next(iter(state)))
        return ket_sum(list(state.items()), lambda each: describe_values(self._operands, each), _SHOWN_TERMS)

    def wrong_state(self) -> ContractExplanation:
        found, wanted = self._terms(self._found), self._terms(self._wanted)
        odds = {q: (self._found.probability({q: 1}), self._wanted.probability({q: 1})) for q in self._wires}
        wrong = [q for q, (one, other) in odds.items() if abs(math.sqrt(one) - math.sqrt(other)) > TOLERANCE]
        result = ContractExplanation(f"{self._subject.title} gives the wrong result for {self.input_names}")
        operands = [each for each in self._operands if not set(each.qubits).isdisjoint(wrong)]
        result.found = self._summary(operands, found, wanted)
        result.notes = [f"came out:  {self._describe(found)}", f"should be: {self._describe(wanted)}"]
        if wrong and len(wanted) == 1:
            result.notes.append(self._wrong_bits(wrong, odds))
        result.notes += self._scratch_note(wrong, odds) + self._order_note()
        lowest = [next(qubit for qubit in each.qubits if qubit in wrong) for each in operands]
        result.causes = self._merged([self._last_write(qubit) for qubit in lowest[:_SHOWN_WRITES]])
        result.cone = self._cone(wrong or self._wires)
        return result

    def _summary(self, operands: Sequence[Operand], found: State, wanted: State) -> str:
        if len(wanted) > 1:
            return ""
        if len(found) > 1:
            return "the result is a superposition, but should be one basis state"
        ours, theirs = (values_in(operands, next(iter(state))) for state in (found, wanted))
        return listed([f"{name} ends as {ours[name]}, not {theirs[name]}" for name in ours], most=3, last="; ")

    def _wrong_bits(self, wrong: list[int], odds: dict[int, tuple[float, float]]) -> str:
        names = listed([self._name(qubit) for qubit in wrong], most=_SHOWN_QUBITS)
        chance = max(abs(odds[qubit][0] - odds[qubit][1]) for qubit in wrong)
        how_often = "" if chance > 1 - TOLERANCE else f", with a probability of up to {rounded(chance, 3, noise=0)}"
        return f"{names} {'is' if len(wrong) == 1 else 'are'} wrong{how_often}"

    def _scratch_note(self, wrong: list[int], odds: dict[int, tuple[float, float]]) -> list[str]:
        if not wrong or any(q in self._contract.input_qubits or odds[q][1] > TOLERANCE for q in wrong):
            return []
        return ["a qubit that is not an input must return to |0>, unless the specification changes it"]

    def _order_note(self) -> list[str]:
        contract, operands = self._contract, self._operands
        if not isinstance(contract.specification, Rule):
            return []
        where = contract.where and _MirroredRule(contract.where, operands, is_condition=True)
        mirrored = replace(contract, specification=_MirroredRule(contract.specification, operands), where=where)
        # A rule may have no value on an input that is read the other way round.
        with suppress(QdebugError):
            if prove(mirrored, hurried(self._context, _HINT_SECONDS)).verdict == "pass":
                return ["it would hold with the bits of each register in the opposite order"]
        return []

    def _last_write(self, qubit: int) -> Cause:
        name, gates, events = self._name(qubit), self._contract.gates, self._subject.events
        for swap in reversed(gates[len(events) :]):
            if qubit in swap.targets:
                qubit = sum(swap.targets) - qubit
        for gate, event in zip(reversed(gates[: len(events)]), reversed(events), strict=True):
            if qubit in gate.targets and not gate.unitary.is_diagonal:
                return self._cause(event, [name], f"last writes {name}")
        return Cause("last-write", self._subject.span, [name], f"no gate writes {name}")

    def _cause(self, event: GateEvent, names: list[str], message: str) -> Cause:
        """A cause at the innermost statement that the user has written, with the call that leads to it."""
        spans = [*(site for _, site in event.frame.calls()), event.statement.span]
        own = [span for span in spans if not span.source.is_generated] or spans[:1]
        subject, span = self._subject.span, own[-1]
        calls = [each for each in own[:-1] if each.line != span.line and not _is_within(each, subject)]
        if calls and not _is_within(span, subject):
            message += f", called at {place_of(calls[-1], span)}"
        return Cause("last-write", span, names, message)

    def _merged(self, causes: list[Cause]) -> list[Cause]:
        """One mark for each statement."""
        return list(
            {cause.message if cause.span == self._subject.span else cause.span: cause for cause in causes}.values()
        )

    def _cone(self, qubits: Iterable[int]) -> Cone:
        gates, events = self._contract.gates, self._subject.events
        reached = set(map(id, light_cone(reversed(gates), qubits)))
        statements: set[Statement] = set()
        for event in (event for event, gate in zip(events, gates, strict=False) if id(gate) in reached):
            statements.add(event.statement)
            frame = event.frame
            while frame.caller and frame.site:
                statements.add(frame.site)
                frame = frame.caller
        if any(statement.span.source.is_generated for statement in statements):
            return Cone([], set())
        return Cone([], statements)

    def wrong_phase(self) -> ContractExplanation:
        first, second = self._violation.inputs
        phase = phase_text(self._phase_between(first, second))
        result = ContractExplanation(
            f"{self._subject.title} gives the right result for each input, but not the right phase"
        )
        result.found = f"{self._input(second)} gains a phase of {phase} against {self._input(first)}"
        result.notes.append("a relative phase shows only on a superposition of inputs, such as of these two")
        with suppress(BeyondEngine):
            if event := self._last_phase_change(first, second):
                result.causes = [self._cause(event, [], "last changes the phase between them")]
        return result

    def _phase_between(self, first: int, second: int) -> float:
        """The angle by which the second input is ahead of where the specification has it."""
        undoing = inverse_of(self._trials.making_wanted((first, second)))
        preparation = self._violation.preparation
        engine = self._trials.after(preparation, self._contract.gates, undoing, preparation)
        one, other = (engine.amplitude(self._wires, bits_at(state, self._wires)) for state in (first, second))
        return phase_of(other * one.conjugate())

    def _last_phase_change(self, first: int, second: int) -> GateEvent | None:
        """Follows both inputs as one variable that chooses between them."""
        logic = Logic(self._context)
        choice = logic.variable()
        starts = {qubit: TRUE if first >> qubit & 1 else FALSE for qubit in self._contract.input_qubits}
        for qubit in set_bits(first ^ second):
            starts[qubit] ^= choice
        wiring, last, before = Wiring(logic, starts), None, (0, 0.0)
        for gate, event in zip(self._contract.gates, self._subject.events, strict=False):
            wiring.apply(gate)
            now = wiring.phases.sign, round(wiring.phases.terms.get(choice, 0.0), 9)
            if now != before:
                last, before = event, now
        return last


class _MirroredRule(Rule):
    """A rule that reads and writes each register from its other end."""

    def __init__(self, rule: Rule, operands: Sequence[Operand], is_condition: bool = False) -> None:
        self._rule, self._is_condition, self.is_foreign = rule, is_condition, rule.is_foreign
        self._pairs = [(each, Operand(each.name, each.qubits[::-1])) for each in operands]

    def _turned(self, state: Integer) -> Integer:
        for operand, opposite in self._pairs:
            state = operand.written(state, opposite.read(state))
        return state

    def apply(self, state: Integer) -> PhasedBasisState:
        result = self._rule.apply(self._turned(state))
        return result if self._is_condition else result._replace(state=self._turned(result.state))


def _is_within(span: Span, outer: Span) -> bool:
    return span.source is outer.source and outer.start <= span.start < outer.end
