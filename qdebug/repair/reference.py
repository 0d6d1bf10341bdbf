"""The final state of a working version, as assertions to add to another program."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program, all_nodes
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.text import Source, Span
from qdebug.repair.outline import Outline
from qdebug.repair.recording import parsed
from qdebug.repair.refine.facts import facts_of, run_until, visible_qubits
from qdebug.repair.verify import surveyed
from qdebug.runtime.interpreter import Execution
from qdebug.runtime.options import Options
from qdebug.runtime.trace import Collapse, GateEvent

# A name, and the index that follows it if that is a literal.
_Mention = tuple[str, str | None]


class Reference:
    """The state is the one before the final measurements. Registers are matched by name, or else by position."""

    def __init__(self, working: Program, program: Program, options: Options) -> None:
        self._name = working.source.name
        self._span = Span(Source(self._name, ""), 0, 0)
        working = without_final_measurements(working)
        good, own = run_until(working, options), run_until(without_final_measurements(program), options)
        names = self._matched_names(good, own)
        events = good.history.events()
        if any(isinstance(event, Collapse) and event.parents for event in events) or len(names) < len(good.qubits):
            self._statements = self._common_states(good, names, options)
        else:
            gates = [event.gate.with_target() for event in events if isinstance(event, GateEvent) and event.qubits]
            self._statements = self._circuit(gates, names)

    def added_to(self, program: Program) -> Program:
        # A measurement of other qubits stays: its bit may be what a missing correction needs.
        claimed = (each for claim in self._statements if isinstance(claim, s.Assertion) for each in claim.targets)
        kept = without_final_measurements(program, {(each.name, _element(each)) for each in claimed})
        return replace(program, statements=kept.statements + self._statements)

    def _matched_names(self, good: Execution, own: Execution) -> dict[int, str]:
        """For each qubit of the reference, its name in the program."""
        theirs, ours = visible_qubits(good)[0], visible_qubits(own)[0]
        if set(theirs.values()) == set(ours.values()):
            return theirs
        if len(theirs) != len(ours):
            message = f"the reference `{self._name}` has {len(theirs)} qubits, but the program has {len(ours)}"
            raise InputError("reference-mismatch", message)
        return dict(zip(theirs, ours.values(), strict=True))

    def _common_states(self, good: Execution, names: dict[int, str], options: Options) -> s.Body:
        """Of a reference that measures on the way: the states of the qubits that end alike on every path."""
        own = visible_qubits(good)[0]
        renamed = {own[qubit]: name for qubit, name in names.items()}
        facts = [fact for fact in facts_of(good, own) if fact.kind == "eq"]
        claims = tuple(filter(None, (parsed("\n".join(fact.lines({})), 3) for fact in facts)))
        survey = surveyed(replace(good.program, statements=good.program.statements + claims), options)
        passed = {finding.assertion for finding in survey.findings if finding.verdict == "pass"}
        kept = [fact for fact, claim in zip(facts, claims, strict=True) if claim in passed]
        if not kept:
            message = f"the reference `{self._name}` ends in a different state on each measurement path"
            raise InputError("reference-mismatch", message, help="write assertions on what should hold instead")
        moved = (replace(fact, targets=tuple(renamed[name] for name in fact.targets)) for fact in kept)
        return tuple(filter(None, (parsed("\n".join(fact.lines({})), 3) for fact in moved)))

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
        assertion = s.Assertion(span, "eq", tuple(operands.values()), None, s.Preparation(span, tuple(calls)))
        return (assertion, *definitions.values())

    def _operand(self, text: str) -> e.Reference:
        name, _, index = text.rstrip("]").partition("[")
        return e.Reference(self._span, name, ((e.Literal(self._span, int(index)),),) if index else ())


def without_final_measurements(program: Program, of: Collection[_Mention] | None = None) -> Program:
    """Without the measurements after the last assertion whose qubits and bits nothing else uses afterwards.

    With `of`, only those of these qubits are left out.
    """
    outline = Outline(program)
    aliased = any(isinstance(statement, s.Alias) for statement in program.statements)
    used: dict[str, set[str | None]] = {}
    dropped = set()
    for statement in reversed(program.statements):
        if isinstance(statement, (s.Idle, s.GateDefinition, s.Subroutine)):
            continue
        nodes = [node for root in (statement, *outline.callees(statement)) for node in all_nodes(root)]
        if any(isinstance(node, s.Assertion) for node in nodes):
            break
        mentions = [(node.name, _element(node)) for node in nodes if isinstance(node, e.Reference)]
        mentions += [(statement.name, None)] if isinstance(statement, s.Named) else []
        is_used = any(name in used and (index is None or used[name] & {index, None}) for name, index in mentions)
        is_chosen = of is None or any(
            name == other and index in (None, k) for name, index in mentions for other, k in of
        )
        if _only_measures(statement) and is_chosen and not is_used:
            dropped.add(statement)
        elif aliased:
            break
        else:
            for name, index in mentions:
                used.setdefault(name, set()).add(index)
    return replace(program, statements=tuple(each for each in program.statements if each not in dropped))


def _only_measures(statement: s.Statement) -> bool:
    if isinstance(statement, (s.For, s.Block)):
        return bool(statement.body) and all(map(_only_measures, statement.body))
    is_simple = isinstance(statement, (s.Assignment, s.ExpressionStatement, s.Declaration))
    return is_simple and isinstance(getattr(statement, "value", None), e.Measure)


def _element(reference: e.Reference) -> str | None:
    entries = [entry for subscript in reference.subscripts for entry in subscript]
    return str(entries[0].value) if len(entries) == 1 and isinstance(entries[0], e.Literal) else None
