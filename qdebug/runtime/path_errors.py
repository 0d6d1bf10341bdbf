"""Finding a run-time error that only some outcomes lead to, without following every path.

First the program runs unsimulated, with every outcome possible and with both sides of each branch that no error
depends on. That takes few paths at any width, and meets every error that a real run could. Only if it meets one is
the program simulated, to learn whether the outcomes that lead there can happen.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import fields, replace

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program, all_nodes, bodies, reachable
from qdebug.language.source.diagnostics import LimitError, QdebugError
from qdebug.runtime.backend import Fingerprint, Recorder
from qdebug.runtime.explorer import NEGLIGIBLE, Explorer, Gap, Path
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.options import Options
from qdebug.runtime.relevance import Relevance

_CHANCE, _ERROR = "<chance>", "<error>"
_RISKY_ON_THE_RIGHT = frozenset({"/", e.REAL_DIVISION, "%", "<<", ">>"})
_SAFE_FUNCTIONS = frozenset(
    {"sin", "cos", "tan", "arctan", "atan", "abs", "floor", "ceiling", "real", "imag", "popcount", "rotl", "rotr"}
)
_SAFE_EXPONENTS = range(17)


def errors_on_any_path(program: Program, options: Options) -> list[QdebugError]:
    """The errors that some path stops at; or a `LimitError` that says why it could not be settled.

    A loop that never ends, and a float that grows to infinity, are not looked for.
    """
    harmless = _harmless_statements(program)
    unsimulated = _UnsimulatedSearch(program, options, harmless)
    unsimulated.explore()
    doubts = unsimulated.unfollowed_before(len(program.statements))
    if not doubts:
        return []
    suspects = [gap for gap in doubts if gap.error and not isinstance(gap.error, LimitError)]
    if suspects and (errors := _SimulatedSearch(program, options, {gap.top_index for gap in suspects}).real_errors()):
        return errors
    # An unsimulated path ended at each doubt, so it has vouched for nothing after the first.
    rest = range(min(gap.top_index for gap in doubts), len(program.statements))
    search = _SimulatedSearch(program, options, {index for index in rest if program.statements[index] not in harmless})
    if errors := search.real_errors():
        return errors
    return [] if search.covered >= 1 - NEGLIGIBLE else [_unsettled(search, suspects or doubts, bool(suspects))]


def _unsettled(search: _SimulatedSearch, doubts: list[Gap], is_suspected: bool) -> QdebugError:
    first = min(doubts, key=lambda gap: gap.time)
    what, span = "cannot tell whether every path runs without an error", search.program.statements[first.top_index].span
    if is_suspected and first.error:
        error = first.error.diagnostics[0]
        what, span = f"cannot tell whether any path gets this error ({error.message})", error.span or span
    if search.errors:
        limit = search.errors[0].diagnostics[0]
        return LimitError(limit.code, f"{what}: {limit.message}", span)
    return search.options.limits.exceeded("max_paths", f"{what}: there are too many paths", span)


class _SimulatedSearch(Explorer):
    """Simulates, and follows the outcomes that can affect the top-level statements at `targets`."""

    def __init__(self, program: Program, options: Options, targets: set[int]) -> None:
        super().__init__(program, options)
        self.stops_at_error = True
        self._relevance = Relevance(program, {program.statements[index] for index in targets})

    def matters(self, execution: Execution) -> bool:
        return self._relevance.matters(execution.top_index)

    def is_dead(self, name: str, element: int | None, execution: Execution) -> bool:
        return self._relevance.is_dead(name, element, execution)

    def follow(self, path: Path) -> None:
        run = path.execution
        while run.statement is not None and run.top_index <= self._relevance.last_assertion:
            run.step()

    def real_errors(self) -> list[QdebugError]:
        self.explore()
        return [error for error in self.errors if not isinstance(error, LimitError)]


class _StatelessRecorder(Recorder):
    """No error depends on the state except through an outcome, and all outcomes that wait are alike."""

    def fingerprint(self, ignored: frozenset[int]) -> Fingerprint:
        return Fingerprint(None, lambda _: None)


class _UnsimulatedSearch(Explorer):
    """Runs the widened program, unsimulated, and follows only the outcomes that an error may depend on."""

    def __init__(self, program: Program, options: Options, harmless: set[s.Statement]) -> None:
        dependencies = _Dependencies(program, harmless)
        statements = tuple(
            _nothing(top) if top in harmless else dependencies.widened(top) for top in program.statements
        )
        widened = replace(program, statements=statements, entry=None)
        super().__init__(widened, options, Execution(widened, options, _StatelessRecorder()))
        self._dependencies, self._relevance = dependencies, Relevance(widened, set(statements[-1:]))

    def matters(self, execution: Execution) -> bool:
        return execution.statement is None or self._dependencies.may_decide_an_error(execution.statement)

    def is_dead(self, name: str, element: int | None, execution: Execution) -> bool:
        return name not in self._dependencies.decisive or self._relevance.is_dead(name, element, execution)


class _Dependencies:
    """What depends on what, by name, whatever the scope and the order. It errs towards "it depends".

    A node is a variable's name, a subroutine's name for its result, or a statement with blocks for whether those run.
    `by_chance` are the nodes that depend on a measurement, and `decisive` those on which an error may depend.
    """

    def __init__(self, program: Program, harmless: set[s.Statement]) -> None:
        self._program = program
        self._edges: list[tuple[Hashable, Hashable]] = []
        self._heads: dict[s.Statement, set[Hashable]] = defaultdict(set)
        self._loop_of: dict[s.Statement, s.Statement] = {}
        self._decides: dict[s.Statement, bool] = {}
        for statement in program.statements:
            if statement not in harmless:
                self._add(statement, None, None)
        self.by_chance = _reached(_CHANCE, self._edges)
        self.decisive = _reached(_ERROR, ((sink, source) for source, sink in self._edges))

    def may_decide_an_error(self, statement: s.Statement) -> bool:
        """Whether a statement reads, outside its blocks, anything on which an error may depend."""
        if statement not in self._decides:
            sources = {source for part in _expressions(statement) for source in _sources(part)} - {_CHANCE}
            self._decides[statement] = not self.decisive.isdisjoint(sources) or self._measures_decisively(statement)
        return self._decides[statement]

    def _measures_decisively(self, statement: s.Statement) -> bool:
        """Whether a statement measures inside an expression, and an error may depend on some measurement."""
        return _CHANCE in self.decisive and any(_CHANCE in _sources(part) for part in _expressions(statement))

    def widened(self, statement: s.Statement) -> s.Statement:
        """The same, except that every block runs where chance chooses among them and no error depends on which."""
        if statement in self._loop_of:
            return _nothing(statement) if self._is_free(self._loop_of[statement]) else statement
        if not bodies(statement):
            return statement
        blocks = [tuple(map(self.widened, body)) for body in bodies(statement)]
        if isinstance(statement, (s.If, s.Switch, s.While)) and self._is_free(statement):
            subject = statement.subject if isinstance(statement, s.Switch) else statement.condition
            head = s.ExpressionStatement(statement.span, subject)
            return s.Block(statement.span, (head, *(s.Block(statement.span, block) for block in blocks)))
        if isinstance(statement, s.If):
            return replace(statement, body=blocks[0], otherwise=blocks[1])
        if isinstance(statement, s.Switch):
            cases = (replace(case, body=block) for case, block in zip(statement.cases, blocks, strict=True))
            return replace(statement, cases=tuple(cases))
        assert isinstance(statement, (s.Block, s.For, s.While, s.GateDefinition, s.Subroutine))
        return replace(statement, body=blocks[0])

    def _is_free(self, statement: s.Statement) -> bool:
        return statement not in self.decisive and not self.by_chance.isdisjoint(self._heads[statement])

    def _join(self, sources: Iterable[Hashable], sink: Hashable) -> None:
        self._edges += [(source, sink) for source in sources if source is not None]

    def _add(self, statement: s.Statement, guard: s.Statement | None, loop: s.Statement | None) -> None:
        """Adds a statement's dependencies. `guard` is the innermost branch, loop or definition round it."""
        parts = _expressions(statement)
        sources = {source for part in parts for source in _sources(part)}
        for node in (node for part in parts for node in all_nodes(part)):
            self._join((source for risky in self._risky_parts(node) for source in _sources(risky)), _ERROR)
            if isinstance(node, e.Call) and node.name in self._program.subroutines:
                self._add_call(self._program.subroutines[node.name], node.arguments, guard)
        if isinstance(statement, s.GateCall) and statement.name in self._program.gates:
            self._add_call(self._program.gates[statement.name], statement.arguments, guard)
        elif isinstance(statement, s.Assignment):
            self._join([*sources, guard], statement.target.name)
            if statement.operator in _RISKY_ON_THE_RIGHT or statement.operator == "**":
                self._join(sources, _ERROR)
        elif isinstance(statement, (s.Declaration, s.Alias)):
            self._join(sources, statement.name)
            if isinstance(statement, s.Alias):
                for part in statement.parts:
                    self._join([statement.name], part.name)
        elif isinstance(statement, s.For):
            self._join(sources, statement.variable.name)
        elif isinstance(statement, s.QubitDeclaration):
            self._join(sources, _ERROR)
        elif isinstance(statement, s.Jump):
            self._add_jump(statement, guard, loop)
        self._add_blocks(statement, sources, guard, loop)

    def _add_call(self, callee: s.Definition, arguments: tuple[e.Expression, ...], guard: s.Statement | None) -> None:
        self._join([guard], callee)
        for parameter, argument in zip(callee.parameters, arguments, strict=False):
            self._join(_sources(argument), parameter.name)
            if parameter.type and parameter.type.mutable and isinstance(argument, e.Reference):
                self._join([parameter.name], argument.name)

    def _add_jump(self, jump: s.Jump, guard: s.Statement | None, loop: s.Statement | None) -> None:
        """A `break` that chance decides may be left out, as going on only adds to what runs. An `end` stays."""
        if jump.kind == "end" or loop is None:
            self._join([guard], _ERROR)
            return
        self._loop_of[jump] = loop
        self._heads[loop].add(guard)
        self._join([guard], loop)

    def _add_blocks(
        self, statement: s.Statement, sources: set[Hashable], guard: s.Statement | None, loop: s.Statement | None
    ) -> None:
        if isinstance(statement, s.Subroutine):
            self._add_returns(statement)
        elif isinstance(statement, (s.If, s.Switch, s.While, s.For)):
            self._heads[statement] |= sources
            self._join([*sources, guard], statement)
        inner_guard = guard if isinstance(statement, s.Block) else statement
        inner_loop = statement if isinstance(statement, (s.For, s.While)) else loop
        for body in bodies(statement):
            for inner in body:
                self._add(inner, inner_guard, inner_loop)

    def _add_returns(self, definition: s.Subroutine) -> None:
        """A `return` inside a branch is never widened: going on after it could end the call without a value."""
        for top in definition.body or ():
            for inner in all_nodes(top):
                if isinstance(inner, s.Return):
                    self._join(_sources(inner.value) if inner.value else (), definition.name)
                elif isinstance(inner, s.Statement) and any(isinstance(each, s.Return) for each in all_nodes(inner)):
                    for sink in (definition, definition.name, _ERROR):
                        self._join([inner], sink)

    def _risky_parts(self, node: e.Node) -> Iterator[e.Node]:
        """The expressions directly inside a node whose values can make it fail."""
        if isinstance(node, e.Reference):
            yield from (entry for subscript in node.subscripts for entry in subscript)
        elif isinstance(node, e.Subscripted):
            yield from node.subscript
        elif isinstance(node, (e.Range, e.TypeSpec, s.Modifier)):
            yield node
        elif isinstance(node, e.Call) and node.name not in self._program.subroutines:
            yield from _risky_arguments(node)
        elif isinstance(node, e.Binary):
            if node.operator == "**" and not _is_small_power(node):
                yield node
            elif node.operator in _RISKY_ON_THE_RIGHT:
                yield node.right
            elif node.operator in ("&&", "||") and self._may_fail(node.right):
                yield node.left

    def _may_fail(self, root: e.Node) -> bool:
        """Whether evaluating this may fail. A literal subscript cannot, since the checker has seen it."""
        for node in all_nodes(root):
            if isinstance(node, e.Call) and node.name in self._program.subroutines:
                return True
            if any(not isinstance(part, e.Literal) for part in self._risky_parts(node)):
                return True
        return False


def _risky_arguments(call: e.Call) -> tuple[e.Expression, ...]:
    if call.name == "mod":
        return call.arguments[1:]
    if call.name in _SAFE_FUNCTIONS or (call.name == "sqrt" and all(map(_is_never_negative, call.arguments))):
        return ()
    return call.arguments


def _is_never_negative(node: e.Expression) -> bool:
    if isinstance(node, e.Cast):
        return node.type.kind == "uint"
    return isinstance(node, e.Call) and node.name in ("abs", "popcount")


def _is_small_power(power: e.Binary) -> bool:
    exponent = power.right
    return isinstance(exponent, e.Literal) and type(exponent.value) is int and exponent.value in _SAFE_EXPONENTS


def _harmless_statements(program: Program) -> set[s.Statement]:
    """Top-level built-in gates on literals, alone or under a plain `if`. The checker has seen all that they do."""
    declared = (each for each in program.statements if isinstance(each, (s.QubitDeclaration, s.Declaration)))
    sizes = {each.name: each.size if isinstance(each, s.QubitDeclaration) else each.type.size for each in declared}
    checked = {name for name, size in sizes.items() if size is None or type(size) is e.Literal}
    checked -= {each.name for each in program.statements if isinstance(each, s.Declaration) and each.type.element}
    own_gates = {*program.gates, *(each.name for each in program.statements if isinstance(each, s.Directive))}

    def is_plain(node: e.Node) -> bool:
        if isinstance(node, e.Reference):
            entries = (entry for subscript in node.subscripts for entry in subscript)
            return node.name in checked and all(type(entry) is e.Literal for entry in entries)
        if isinstance(node, s.GateCall):
            is_fixed = not node.modifiers and all(type(argument) is e.Literal for argument in node.arguments)
            return is_fixed and node.name not in own_gates and all(map(is_plain, node.operands))
        if isinstance(node, s.If):
            return all(map(is_plain, (node.condition, *node.body, *node.otherwise)))
        if isinstance(node, e.Binary):
            is_test = node.operator in ("==", "!=") and type(node.right) is e.Literal
            return is_test and type(node.left) is e.Reference and is_plain(node.left)
        return type(node) is e.Literal

    return set(filter(is_plain, program.statements))


def _nothing(statement: s.Statement) -> s.Statement:
    return s.Directive(statement.span, "pragma")


def _expressions(statement: s.Statement) -> list[e.Node]:
    """What a statement evaluates itself, outside its blocks. An assertion does nothing when it is stepped over."""
    if isinstance(statement, (s.Assertion, s.GateDefinition, s.Subroutine)):
        return []
    values = (getattr(statement, field.name) for field in fields(statement))
    parts = (part for value in values for part in (value if isinstance(value, tuple) else (value,)))
    return [part for part in parts if isinstance(part, (e.Expression, e.TypeSpec, s.Modifier))]


def _sources(root: e.Node) -> set[Hashable]:
    found: set[Hashable] = set()
    for node in all_nodes(root):
        if isinstance(node, (e.Reference, e.Call)):
            found.add(node.name)
        elif isinstance(node, e.Measure):
            found.add(_CHANCE)
    return found


def _reached(start: Hashable, edges: Iterable[tuple[Hashable, Hashable]]) -> set[Hashable]:
    following: dict[Hashable, list[Hashable]] = defaultdict(list)
    for source, sink in edges:
        following[source].append(sink)
    return set(reachable([start], following.__getitem__))
