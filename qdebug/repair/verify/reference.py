"""The final state of a working version, which another program must reach too."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from qdebug.engines.equivalence.problem import Problem
from qdebug.engines.equivalence.proof import Prover
from qdebug.engines.equivalence.simulation import state_after
from qdebug.engines.interface import BeyondEngine, hurried
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program
from qdebug.language.program.values import Bits
from qdebug.language.qasm.assertions.grammar import ASSERTIONS
from qdebug.language.qasm.assertions.state import Preparation, Targets
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.text import Source, Span
from qdebug.repair.outline import Suspects
from qdebug.repair.refine.facts import StateFact, facts_of, run_until
from qdebug.repair.scope import qubit_names
from qdebug.repair.text.openqasm import parsed
from qdebug.repair.verify.final_states import (
    DIFFERENT,
    JOINT_QUBITS,
    mention_of,
    mentions_in,
    overlaps,
    signature,
    without_final_measurements,
)
from qdebug.repair.verify.verifier import Ruling, surveyed
from qdebug.runtime.backend import Recorder
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.options import Options
from qdebug.runtime.trace import Collapse, Frame, GateEvent

_DENSE_QUBITS, _TRIAL_SECONDS = 22, 2.0


class WorkingVersion:
    """A reference, as assertions and rulings on another program's state before its final measurements.

    Registers are matched by name, or else by position. Qubits whose state depends on the measurement path are
    compared for each value of the bits that both declare.
    """

    def __init__(self, working: Program, program: Program, options: Options) -> None:
        self._name = working.source.name
        self._span = Span(Source(self._name, ""), 0, 0)
        whole, working = working, without_final_measurements(working)
        good, own = run_until(working, options), run_until(without_final_measurements(program), options)
        names, own_names = self._matched_names(good, own), qubit_names(good)
        collapses = _collapses(good)
        # A measurement that the reference makes on the way stays in the program, even if nothing follows it there.
        on_the_way = {each.qubits[0] for each in collapses if not each.is_reset}
        final = {mention for each in set(whole.statements) - set(working.statements) for mention in mentions_in([each])}
        self._unmeasured = [
            mention_of(self._operand(name))
            for qubit, name in names.items()
            if qubit not in on_the_way or overlaps([mention_of(self._operand(own_names[qubit]))], final)
        ]
        self._varying: list[str] = []
        self._names, self._wide_gates = names, list[Gate]()
        if not collapses and len(names) == len(good.qubits):
            gates = [event.gate.with_target() for event in _gate_events(good)]
            if len(names) > _DENSE_QUBITS and not _has_simple_state(gates, options):
                self._wide_gates = gates
                self.statements: s.Body = ()
            else:
                self.statements = self._circuit(gates, names)
            return
        renamed = {own_names[qubit]: name for qubit, name in names.items()}
        facts = _common_states(good, options)
        self.statements = _assertions(replace(f, targets=tuple(renamed[name] for name in f.targets)) for f in facts)
        varying = [name for name in renamed if not any(name in fact.targets for fact in facts)]
        self._varying = [renamed[name] for name in varying]
        self._bits = sorted(name for name, _ in _global_bits(good) & _global_bits(own))
        self._signature = signature(working, options, varying, self._bits) if varying else None

    def added_to(self, program: Program) -> Program:
        """The program with assertions on the qubits that end in one pure state on every path."""
        kept = without_final_measurements(program, self._unmeasured)
        return replace(program, statements=kept.statements + self.statements)

    def rulings(self, prepared: Program, options: Options) -> list[Ruling]:
        """The verdicts on the other qubits of a program that `added_to` gave."""
        if self._wide_gates:
            return [self._by_cancelling(prepared, options)]
        if not self._varying:
            return []
        found = self._signature and signature(prepared, options, self._varying, self._bits)
        if not self._signature or not found:
            return [Ruling("undecided", f"not every measurement path could be compared with `{self._name}`")]
        distance = found.distance(self._signature)
        if distance > DIFFERENT:
            return [Ruling("fail", f"on some measurement path the state is not that of `{self._name}`", distance**2)]
        if len(self._varying) > JOINT_QUBITS:
            message = f"more than {JOINT_QUBITS} qubits of `{self._name}` end in a state that depends on the path"
            return [Ruling("undecided", message)]
        return [Ruling("pass")]

    def _by_cancelling(self, program: Program, options: Options) -> Ruling:
        """Rules on a reference whose state no engine holds: its gates must cancel the program's, as in `compare`."""
        run = Execution(program, options, Recorder()).finish_on_likeliest_path()
        if _collapses(run):
            return Ruling("undecided", f"the program measures on the way, and `{self._name}` is too wide to simulate")
        numbers = {name: qubit for qubit, name in qubit_names(run).items()}
        if not numbers.keys() >= set(self._names.values()):
            return Ruling("undecided", f"the program does not end with the qubits of `{self._name}`")
        order = {qubit: numbers[name] for qubit, name in self._names.items()}
        own = _gate_events(run)
        problem = Problem(self._wide_gates, [event.gate for event in own], order, order)
        prover = Prover(problem.from_zero(), options.context)
        distance = prover.distance()
        if distance is None:
            return Ruling(
                "undecided", f"the gates do not cancel those of `{self._name}`, which is too wide to simulate"
            )
        if not distance:
            return Ruling("pass")

        def suspects() -> Suspects:
            theirs, ours = prover.places()
            qubits = {order[qubit] for index in theirs.gates for qubit in self._wide_gates[index].qubits}
            gates = [own[index] for index in (*ours.gates, *ours.elsewhere)]
            if ours.edit or len(theirs.gates) != 1:
                qubits.update(qubit for event in gates for qubit in event.qubits)
            # A missing gate is tried just after the last one on its qubit.
            earlier = own[: min(ours.gates, default=len(own))]
            gates += {qubit: event for event in earlier for qubit in qubits.intersection(event.qubits)}.values()
            return Suspects({statement for event in gates for statement in _statements_behind(event)}, qubits)

        return Ruling(
            "fail", f"the gates do something else than those of `{self._name}`", distance**2, suspects=suspects
        )

    def _matched_names(self, good: Execution, own: Execution) -> dict[int, str]:
        """For each qubit of the reference, its name in the program."""
        theirs, ours = qubit_names(good), qubit_names(own)
        if set(theirs.values()) == set(ours.values()):
            return theirs
        if len(theirs) != len(ours):
            message = f"the reference `{self._name}` has {len(theirs)} qubits, but the program has {len(ours)}"
            raise InputError("reference-mismatch", message)
        return dict(zip(theirs, ours.values(), strict=True))

    def _circuit(self, gates: list[Gate], names: dict[int, str]) -> s.Body:
        """An `assert-eq` with these gates in its braces, and definitions for them that no program's can clash with."""
        span, operands = self._span, {qubit: self._operand(name) for qubit, name in names.items()}
        definitions: dict[Unitary, s.GateDefinition] = {}
        calls = []
        for gate in gates:
            if gate.unitary not in definitions:
                formals = tuple(s.Parameter(span, f"q{k}") for k in range(len(gate.targets)))
                name = f"reference gate {len(definitions)}"
                definitions[gate.unitary] = s.GateDefinition(span, name, span, (), formals, None, gate.unitary)
            modifiers = tuple(s.Modifier(span, "ctrl" if value else "negctrl") for value in gate.condition.values())
            qubits = tuple(operands[qubit] for qubit in gate.qubits)
            calls.append(s.GateCall(span, definitions[gate.unitary].name, span, (), qubits, modifiers))
        parts = Targets(span, tuple(operands.values())), Preparation(span, tuple(calls))
        assertion = s.Assertion(span, ASSERTIONS["assert-eq"], parts)
        return (assertion, *definitions.values())

    def _operand(self, text: str) -> e.Reference:
        name, _, index = text.rstrip("]").partition("[")
        return e.Reference(self._span, name, ((e.Literal(self._span, int(index)),),) if index else ())


def _gate_events(run: Execution) -> list[GateEvent]:
    return [event for event in run.history.events() if isinstance(event, GateEvent) and event.qubits]


def _collapses(run: Execution) -> list[Collapse]:
    """The measurements and resets of qubits that something has acted on."""
    return [event for event in run.history.events() if isinstance(event, Collapse) and event.parents]


def _has_simple_state(gates: list[Gate], options: Options) -> bool:
    """Whether some engine can prepare the state quickly."""
    try:
        state_after(gates, hurried(options.context, _TRIAL_SECONDS)).probability({0: 0})
    except BeyondEngine:
        return False
    return True


def _statements_behind(event: GateEvent) -> Iterator[s.Statement]:
    """The gate's own statement, and the calls that lead to it."""
    yield event.statement
    frame: Frame | None = event.frame
    while frame and frame.site:
        yield frame.site
        frame = frame.caller


def _common_states(good: Execution, options: Options) -> list[StateFact]:
    """The states of the groups of qubits that end alike on every path."""
    facts = [fact for fact in facts_of(good, qubit_names(good)) if fact.kind == "eq"]
    claims = _assertions(facts)
    survey = surveyed(replace(good.program, statements=good.program.statements + claims), options)
    passed = {finding.assertion for finding in survey.findings if finding.verdict == "pass"}
    return [fact for fact, claim in zip(facts, claims, strict=True) if claim in passed]


def _assertions(facts: Iterable[StateFact]) -> s.Body:
    return tuple(filter(None, (parsed("\n".join(fact.lines({})), 3) for fact in facts)))


def _global_bits(run: Execution) -> set[tuple[str, int]]:
    """The name and the width of each global variable that holds bits."""
    return {(name, each.value.width) for name, each in run.global_variables.items() if isinstance(each.value, Bits)}
