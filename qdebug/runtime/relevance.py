"""What the text alone shows about which outcomes can matter. It errs towards "it matters"."""

from __future__ import annotations

from collections.abc import Container, Hashable, Iterable, Mapping
from functools import cached_property

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.evaluation import FAILURES, Evaluator
from qdebug.language.program.program import Program, all_nodes, all_statements
from qdebug.language.program.values import CONSTANTS, Value, convert
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.state.correlations import DisjointSets

# A name with the index of one element, or with None for any of it. The markers below are no names.
Mention = tuple[str, int | None]
_ASSERTION: Mention = ("<assertion>", None)
_CALL: Mention = ("<call>", None)
_MEASURE: Mention = ("<measure>", None)
_END: Mention = ("<end>", None)
_MOST_TURNS = 1024


class _Subscripts(Evaluator):
    """Works subscripts out from literals and from the names in `known`, and from nothing else."""

    def __init__(self, known: Mapping[str, Value]) -> None:
        self._known = known

    def element(self, reference: e.Reference) -> int | None:
        """The one element that a reference names, or None if it could be any."""
        if len(reference.subscripts) != 1 or len(reference.subscripts[0]) != 1:
            return None
        try:
            index = self.integer(reference.subscripts[0][0])
        except InputError:
            return None
        return index if index >= 0 else None

    def named(self, reference: e.Reference) -> Value | None:
        return self._known.get(reference.name)

    def call(self, node: e.Call) -> Value:
        raise InputError("not-constant", "this may be one of the program's own subroutines", node.span)


def _subscripts_by_turn(run: Execution, loop: s.For, values: range) -> list[_Subscripts] | None:
    """An evaluator for each turn of a top-level loop; None if its variable could change in the body."""
    nodes = [node for statement in loop.body for node in all_nodes(statement)]
    unsure = {node.name for node in nodes if isinstance(node, (s.Named, s.Parameter))}
    unsure |= {node.target.name for node in nodes if isinstance(node, s.Assignment)}
    unsure |= {part.name for node in nodes if isinstance(node, s.Alias) for part in node.parts}
    name, spec = loop.variable.name, loop.variable.type
    if name in unsure:
        return None
    known = {key: each.value for key, each in run.global_variables.items() if each.constant and key not in unsure}
    try:
        kind = spec and run.global_reader.resolve_type(spec)
        return [_Subscripts(known | {name: convert(value, kind) if kind else value}) for value in values]
    except (InputError, *FAILURES):
        return None


_LITERAL_SUBSCRIPTS = _Subscripts({})


class _LastUses:
    """The last time, a statement's index or a loop's turn, at which each thing is mentioned."""

    def __init__(self, uses: Iterable[tuple[int, set[Mention]]]) -> None:
        self._of_mention: dict[Mention, int] = {}
        self._of_name: dict[str, int] = {}
        for time, mentions in sorted(uses, key=lambda use: use[0]):
            self._of_mention.update(dict.fromkeys(mentions, time))
            self._of_name.update((name, time) for name, _ in mentions)

    def of(self, name: str, element: int | None) -> int:
        """The last use of one element, or for None of any part. It is -1 if there is none."""
        if element is None:
            return self._of_name.get(name, -1)
        return max(self._of_mention.get((name, None), -1), self._of_mention.get((name, element), -1))


class Relevance:
    """Says which outcomes and variables can still matter to an assertion.

    It works on top-level statements, by index. A statement mentions all that the definitions which it calls do.

    `targets` are top-level statements that count as the assertions, in place of the program's own.
    """

    def __init__(self, program: Program, targets: Container[s.Statement] | None = None) -> None:
        self._program, self._targets = program, targets
        self._definitions: dict[s.Statement, tuple[set[Mention], set[s.Statement]]] = {}
        self._turns: dict[tuple[s.For, range], _LastUses | None] = {}
        declared = (each for each in program.statements if isinstance(each, s.Declaration))
        constant = {each.name for each in declared if each.qualifier == "const" or self._is_fixed_input(each)}
        self._constants = constant | (CONSTANTS.keys() - self._global_names)

    def _is_fixed_input(self, declaration: s.Declaration) -> bool:
        """Whether this is an input that never changes. Bits and arrays could be changed under other names."""
        is_number = declaration.qualifier == "input" and declaration.type.kind not in ("bit", "array")
        return is_number and declaration.name not in self._assigned

    @cached_property
    def _assigned(self) -> set[str]:
        return {each.target.name for each in all_statements(self._program.statements) if isinstance(each, s.Assignment)}

    @cached_property
    def last_assertion(self) -> int:
        """The last statement that can reach an assertion, or -1."""
        statements = self._program.statements
        return next((k for k in reversed(range(len(statements))) if _ASSERTION in self._mentioned(statements[k])), -1)

    def matters(self, index: int) -> bool:
        """Whether an outcome that this statement needs can change an assertion in it or after it."""
        if index > self.last_assertion:
            return False
        sets, last_needed = self._groups
        return last_needed.get(sets.find(index), -1) >= index

    def is_dead(self, name: str, element: int | None, run: Execution) -> bool:
        """Whether nothing from here to the last assertion mentions that element of a global, or for None any of it."""
        if self._targets is None and name in self._tallies:
            return True
        last = self._last_mentions.of(name, element)
        if last != run.top_index:
            return last < run.top_index
        if (under_way := run.top_loop) is None:
            return False
        loop, values, begun = under_way
        turns = self._last_turns(run, loop, values)
        # The last turn that has begun may not have ended.
        return turns is not None and turns.of(name, element) < max(0, begun - 1)

    @cached_property
    def _tallies(self) -> set[str]:
        return tallies(self._program, self.last_assertion)

    def _last_turns(self, run: Execution, loop: s.For, values: range) -> _LastUses | None:
        """The last turn of a top-level loop that mentions each thing. None if that cannot be told."""
        if (loop, values) not in self._turns:
            turns = _subscripts_by_turn(run, loop, values) if len(values) <= _MOST_TURNS else None
            uses = _LastUses((k, self._mentioned(loop, each)) for k, each in enumerate(turns)) if turns else None
            self._turns[loop, values] = uses
        return self._turns[loop, values]

    @cached_property
    def _mentions(self) -> list[set[Mention]]:
        return [self._mentioned(statement) for statement in self._program.statements[: self.last_assertion + 1]]

    @cached_property
    def _last_mentions(self) -> _LastUses:
        # What an alias covers may be used under its name at any time.
        statements, never = self._program.statements, self.last_assertion + 1
        return _LastUses(
            (never if isinstance(statements[index], s.Alias) else index, mentions)
            for index, mentions in enumerate(self._mentions)
        )

    @cached_property
    def _groups(self) -> tuple[DisjointSets, dict[Hashable, int]]:
        """Statements that share a qubit or a variable, and the last assertion that each such group can change."""
        sets = DisjointSets()
        linking = [k for k, mentions in enumerate(self._mentions) if self._links(self._program.statements[k], mentions)]
        whole = {name for k in linking for name, element in self._mentions[k] if element is None}
        for index in linking:
            for name, element in self._mentions[index] - {_ASSERTION, _CALL, _MEASURE, _END}:
                sets.join(index, name if name in whole else (name, element))
        last_needed: dict[Hashable, int] = {}
        for index in linking:
            if _ASSERTION in self._mentions[index] or _END in self._mentions[index]:
                until = self.last_assertion if _END in self._mentions[index] else index
                last_needed[sets.find(index)] = max(until, last_needed.get(sets.find(index), -1))
        return sets, last_needed

    def _links(self, statement: s.Statement, mentions: set[Mention]) -> bool:
        """Whether a statement joins what it mentions. A barrier, or a built-in gate on one register, does not."""
        if _CALL in mentions or _MEASURE in mentions:
            return True
        if isinstance(statement, s.GateCall):
            return len(mentions) > 1 or len(statement.operands) > 1 or statement.name in self._program.gates
        return not isinstance(statement, s.Idle) and not (isinstance(statement, s.Reset) and len(mentions) == 1)

    def _mentioned(self, statement: s.Statement, indices: _Subscripts = _LITERAL_SUBSCRIPTS) -> set[Mention]:
        if isinstance(statement, (s.GateDefinition, s.Subroutine)):
            return {_ASSERTION} if statement in (self._targets or ()) else set()
        found, callees = self._scan([statement], indices)
        if isinstance(statement, s.Alias) or (isinstance(statement, s.Declaration) and statement.value):
            found.add((statement.name, None))
        waiting = list(callees)
        while waiting:
            inner, more = self._of_definition(waiting.pop())
            found |= inner
            waiting += more - callees
            callees |= more
        if self._targets is not None:
            return found | {_ASSERTION} if statement in self._targets else found - {_ASSERTION}
        return found

    def _of_definition(self, definition: s.Statement) -> tuple[set[Mention], set[s.Statement]]:
        assert isinstance(definition, (s.GateDefinition, s.Subroutine))
        if definition not in self._definitions:
            own = definition.parameters + (definition.qubits if isinstance(definition, s.GateDefinition) else ())
            found, callees = self._scan(definition.body or (), _LITERAL_SUBSCRIPTS)
            names = {parameter.name for parameter in own}
            self._definitions[definition] = {mention for mention in found if mention[0] not in names}, callees
        return self._definitions[definition]

    def _scan(self, statements: Iterable[s.Statement], indices: _Subscripts) -> tuple[set[Mention], set[s.Statement]]:
        found: set[Mention] = set()
        callees: set[s.Statement] = set()
        for statement in statements:
            counters = set()
            plain = statement.plain if type(statement) is s.GateCall else None
            for node in (statement, *plain.operands) if plain else all_nodes(statement):
                if isinstance(node, e.Reference) and node.name not in self._constants:
                    found.add((node.name, indices.element(node)))
                elif isinstance(node, s.GateCall) and node.name in self._program.gates:
                    callees.add(self._program.gates[node.name])
                elif isinstance(node, e.Call) and node.name in self._program.subroutines:
                    callees.add(self._program.subroutines[node.name])
                    found.add(_CALL)
                elif isinstance(node, e.Measure):
                    found.add(_MEASURE)
                elif isinstance(node, s.For):
                    counters.add(node.variable.name)
                elif isinstance(node, s.Assertion):
                    found.add(_ASSERTION)
                elif isinstance(node, s.Jump) and node.kind == "end":
                    found.add(_END)
            # Two loops that both count with `i` share nothing, unless `i` is a global too.
            found -= {(name, None) for name in counters - self._global_names}
        return found, callees

    @cached_property
    def _global_names(self) -> set[str]:
        return {each.name for each in self._program.statements if isinstance(each, s.Named)}


def tallies(program: Program, last: int) -> set[str]:
    """Global numbers that, up to the top-level statement `last`, go only into their own next value.

    A count of attempts is one. It would keep the turns of a loop apart, though it changes nothing that they do.
    """
    statements = program.statements
    declared = (each for each in statements if isinstance(each, s.Declaration) and each.qualifier != "const")
    names = {each.name for each in declared if each.type.kind in ("int", "uint", "float")}
    definitions = (each for each in statements if isinstance(each, (s.GateDefinition, s.Subroutine)))
    for top in (*statements[: last + 1], *definitions):
        if not names:
            break
        own: set[e.Node] = set()
        for node in all_nodes(top):
            if isinstance(node, s.Assignment):
                inner = list(all_nodes(node))
                if not any(isinstance(each, (e.Call, e.Measure)) for each in inner):
                    own.update(
                        each for each in inner if isinstance(each, e.Reference) and each.name == node.target.name
                    )
            elif isinstance(node, e.Reference) and node not in own:
                names.discard(node.name)
    return names
