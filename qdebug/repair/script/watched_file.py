"""One file of a script as it ran: what its expressions held, and which statements had a part in its circuits."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice

from qdebug.language.program.program import reachable
from qdebug.language.source.python_syntax import (
    Function,
    free_names,
    last_name,
    member_named,
    names_in,
    parameters_of,
    receiver,
)
from qdebug.repair.script.watching import SPELLINGS, UNITARY, SeenValues, Sort, ValueWatcher
from qdebug.repair.text.python import Imports, ScriptTree, blocks_of, own_nodes
from qdebug.sdks.spelling import Spelling

_NOTHING = SeenValues()
_CHECKS = ("verify", "check", "compare")
_OUTPUT = frozenset({"print", "display", "pprint", "draw", "show", "savefig", "barrier"})
_INERT = (ast.Import, ast.ImportFrom, ast.ClassDef, ast.Assert, ast.Raise, ast.Pass, ast.Global, ast.Nonlocal, ast.Try)
# A variable, by the function that has it.
_Variable = tuple[Function | None, str]


class WatchedFile:
    """A file's tree with what the watcher saw of it. `file` is its number, which is 0 for the script itself."""

    def __init__(self, tree: ScriptTree, watcher: ValueWatcher, file: int) -> None:
        self.tree, self.imports = tree, Imports(tree)
        self._values = {tree.nodes[k]: seen for (own, k), seen in watcher.values.items() if own == file}
        self._before = {tree.nodes[k]: scope for (own, k), scope in watcher.before.items() if own == file}
        self._after = {tree.nodes[k]: scope for (own, k), scope in watcher.after.items() if own == file}
        self._is_imported = file > 0

    def seen(self, node: ast.AST | None) -> SeenValues:
        return self._values.get(node, _NOTHING) if node else _NOTHING

    def sort(self, node: ast.AST | None) -> Sort:
        return self.seen(node).sort

    def has_run(self, statement: ast.stmt) -> bool:
        return statement in self._before

    @cached_property
    def spelling(self) -> Spelling:
        """The spelling of the SDK that the file uses most. Any will do for a file that only computes numbers."""
        counts = Counter(seen.sdk for seen in self._values.values() if seen.sort in UNITARY)
        return SPELLINGS[max(SPELLINGS, key=counts.__getitem__)]

    def spelling_of(self, node: ast.AST) -> Spelling:
        """The spelling of the SDK that a value, a call or a called name belongs to. A file may use several."""
        parent = self.tree.parents[node]
        call = parent if isinstance(parent, ast.Call) and node is parent.func else node
        sdk = self.seen(call).sdk or self.seen(receiver(call)).sdk
        return SPELLINGS[sdk] if sdk else self.spelling

    def scope(self, node: ast.AST, is_after: bool = False) -> dict[str, SeenValues]:
        """The variables that an expression there can use. What is left over from a finished loop is not among them."""
        statement = self.tree.statement_of(node)
        found = dict((self._after if is_after else self._before).get(statement, {}))
        own = self.tree.loop_variables(node)
        for name in self._loop_variables - own:
            if not self._is_assigned(name, statement):
                found.pop(name, None)
        if node is not statement:
            inner = (each for each in own_nodes(statement) if isinstance(each, ast.Name) and each.id in own)
            found |= {each.id: self.seen(each) for each in inner if each in self._values}
        return found

    def expressions(self, node: ast.AST, sorts: Collection[Sort], is_after: bool = False) -> dict[str, SeenValues]:
        """The variables of those sorts, and the file's own ways to name such a value that work at this place too."""
        scope, function = self.scope(node, is_after), self.tree.function_of(node)
        found = {name: seen for name, seen in scope.items() if seen.sort in sorts and self._is_offered(name, function)}
        for each, names in self._references:
            is_local = self.tree.function_of(each) is function or "self" in names
            if is_local and self.sort(each) in sorts and names <= scope.keys():
                found.setdefault(self.tree.text(each), self.seen(each))
        return found

    def counters(self, node: ast.AST) -> list[str]:
        """The integer variables of the loops round a node."""
        return sorted(self.tree.loop_variables(node) & self.expressions(node, [Sort.INT]).keys())

    def sizes(self, node: ast.AST, is_after: bool = False) -> dict[str, int]:
        """Expressions that may be a register's length, with their values."""
        counters = self.tree.loop_variables(node)
        found = {}
        for text, seen in self.expressions(node, [Sort.INT], is_after).items():
            if text not in counters and "[" not in text and seen.numbers and seen.numbers[0] > 1:
                found[text] = int(seen.numbers[0])
        for name, seen in self.scope(node, is_after).items():
            is_sized = seen.sort in (Sort.QUBITS, Sort.INTS, Sort.BITS, Sort.REALS, Sort.CIRCUIT) and seen.size > 1
            if is_sized and seen.size not in found.values() and self._is_offered(name, self.tree.function_of(node)):
                is_circuit = seen.sort is Sort.CIRCUIT
                found[f"{name}.{SPELLINGS[seen.sdk].width_attribute}" if is_circuit else f"len({name})"] = seen.size
        return found

    def calls(self, function: Function) -> list[ast.Call]:
        """The file's calls of one of its functions, whether they ran or not."""
        names = {function.name, *(name for name, each in self.tree.functions.items() if each is function)}
        return [each for each in self.tree.nodes if isinstance(each, ast.Call) and last_name(each) in names]

    def leading_to(self, node: ast.AST) -> set[Function]:
        """The function that holds the node, and those that call it, directly or through others."""

        def holders(nodes: Iterable[ast.AST]) -> Iterator[Function]:
            return filter(None, map(self.tree.function_of, nodes))

        return set(reachable(holders([node]), lambda function: holders(self.calls(function))))

    def uses(self, name: str, node: ast.AST) -> int:
        """How often the statements that build circuits read a variable."""
        return self._uses[self._variable(name, node)]

    def definitions(self, name: ast.Name) -> list[ast.stmt]:
        return self._writers.get(self._variable(name.id, name), [])

    def holds_claim(self, node: ast.AST) -> bool:
        """Whether an assertion is made in it, or in a function that it calls."""
        return node in self._claiming

    @cached_property
    def _claiming(self) -> set[ast.AST]:
        return self._around(filter(self._is_claim, self.tree.nodes))

    def is_quantum(self, statement: ast.stmt) -> bool:
        """Whether it, a statement in it, or a function that it calls handles gates or circuits."""
        return statement in self._quantum

    @cached_property
    def _quantum(self) -> set[ast.AST]:
        return self._around(node for node, seen in self._values.items() if seen.sort in UNITARY)

    def applies_gates(self, statement: ast.stmt) -> bool:
        """Whether it adds gates to a circuit, and makes no assertion."""
        is_effect = isinstance(statement, (ast.Expr, ast.AugAssign, ast.For, ast.With, ast.If))
        if isinstance(statement, ast.Assign):
            is_effect = last_name(statement.targets[0]) in free_names(statement.value)
        return is_effect and self.is_quantum(statement) and not self.holds_claim(statement)

    def _around(self, nodes: Iterable[ast.AST]) -> set[ast.AST]:
        """These nodes, with all that holds one of them or calls a function that does."""

        def outer(node: ast.AST) -> Iterable[ast.AST]:
            return self.calls(node) if isinstance(node, Function) else islice(self.tree.ancestors(node), 1)

        return set(reachable(nodes, outer)) - {self.tree.module}

    @cached_property
    def building(self) -> list[ast.stmt]:
        """The statements that ran and handle circuits, with all that feed or steer them. Only these are edited."""
        known = set(reachable(filter(self._is_seed, self._editable), self.feeding))
        known -= set(reachable(self._specifications(), self.feeding))
        return [each for each in self._editable if each in known]

    def narrow(self, lines: Sequence[int], most: int) -> None:
        """Leaves in `building` the statements nearest to these lines, of which the first count most."""

        def distance(statement: ast.stmt) -> int:
            return min(abs(statement.lineno - line) + rank for rank, line in enumerate(lines))

        kept = set(sorted(self.building, key=distance)[:most])
        self.building = [each for each in self.building if each in kept]

    def _specifications(self) -> Iterator[ast.stmt]:
        """The statements that make what `verify` compares a circuit with."""
        names = (each for given in self._specifying for each in ast.walk(given) if isinstance(each, ast.Name))
        for name in names:
            yield from self.definitions(name)
            if function := self.tree.functions.get(name.id):
                yield from (each for each in ast.walk(function) if isinstance(each, ast.stmt) and each is not function)

    @cached_property
    def _specifying(self) -> set[ast.expr]:
        """The arguments that give a specification: to qdebug, or to a function of the file that passes it on."""
        given = []
        for call in self.tree.nodes:
            if isinstance(call, ast.Call) and self._qdebug_function(call) in ("verify", "compare"):
                given += [*call.args[1:], *(each.value for each in call.keywords if each.arg != "circuit")]
        return set(reachable(given, self._passed_as))

    def _passed_as(self, node: ast.expr) -> Iterator[ast.expr]:
        """If the node is a parameter of its function, the arguments that the file's calls give for that."""
        if isinstance(node, ast.Name) and (function := self._variable(node.id, node)[0]):
            names = [each.arg for each in (*function.args.posonlyargs, *function.args.args) if each.arg != "self"]
            for call in self.calls(function):
                yield from (value for name, value in zip(names, call.args, strict=False) if name == node.id)
                yield from (each.value for each in call.keywords if each.arg == node.id)

    def feeding(self, statement: ast.stmt) -> Iterator[ast.stmt]:
        """The assignments, loop headers, calls and returns whose values a statement uses."""
        found = [each for each in self.tree.ancestors(statement) if isinstance(each, ast.stmt)]
        if isinstance(statement, (ast.For, ast.While)):
            found += (each for each in ast.walk(statement) if isinstance(each, (ast.Break, ast.Continue)))
        if isinstance(statement, Function):
            found += (each for each in self._editable if statement in self._callees(each))
        for node in own_nodes(statement):
            if isinstance(node, ast.Name) and self.sort(node) is not Sort.CIRCUIT:
                found += self.definitions(node)
            elif isinstance(node, ast.Attribute):
                found += self._writers.get((None, f".{node.attr}"), [])
        for function in self._callees(statement):
            results = (each for each in ast.walk(function) if isinstance(each, (ast.Return, ast.Yield, ast.YieldFrom)))
            found += map(self.tree.statement_of, results)
        return (each for each in found if each in self._editable)

    def _is_seed(self, statement: ast.stmt) -> bool:
        """What an imported file returns may feed any circuit of the script."""
        if self._is_imported and isinstance(statement, (ast.Return, ast.Assign)):
            return True
        if isinstance(statement, (ast.If, ast.For, ast.While)):
            # A wrong condition or range may be the reason why its gates never run.
            skipped = (each for block in blocks_of(statement) for each in block if not self.has_run(each))
            if any(not isinstance(each, _INERT) and not self.holds_claim(each) for each in skipped):
                return True
        return any(node in self._quantum for node in own_nodes(statement))

    def _callees(self, statement: ast.stmt) -> list[Function]:
        names = (last_name(each) for each in own_nodes(statement) if isinstance(each, (ast.Name, ast.Attribute)))
        return [self.tree.functions[name] for name in names if name in self.tree.functions]

    @cached_property
    def _editable(self) -> dict[ast.stmt, None]:
        found: dict[ast.stmt, None] = {}
        for statement in self.tree.statements:
            is_output = isinstance(statement, ast.Expr) and last_name(statement.value) in _OUTPUT
            is_claim = any(map(self._is_claim, own_nodes(statement)))
            is_main_guard = isinstance(statement, ast.If) and "__name__" in names_in(statement.test)
            if self.has_run(statement) and not (
                isinstance(statement, _INERT) or is_output or is_claim or is_main_guard
            ):
                found[statement] = None
        return found

    def _is_claim(self, node: ast.AST) -> bool:
        if not isinstance(node, ast.Call):
            return isinstance(node, ast.Assert)
        if not self._specifying.isdisjoint([*node.args, *(each.value for each in node.keywords)]):
            return True
        own = self._qdebug_function(node)
        return last_name(node).startswith("assert_") or own.startswith("assert_") or own in _CHECKS

    def _qdebug_function(self, call: ast.Call) -> str:
        return member_named(call.func, "qdebug", self.imports.all)

    def _variable(self, name: str, node: ast.AST) -> _Variable:
        function = self.tree.function_of(node)
        while function and name not in self._locals[function]:
            function = self.tree.function_of(function)
        return function, name

    @cached_property
    def _locals(self) -> dict[Function, set[str]]:
        functions = (each for each in self.tree.nodes if isinstance(each, Function))
        return {each: names_in(each, ast.Store) | parameters_of(each).keys() for each in functions}

    @cached_property
    def _writers(self) -> dict[_Variable, list[ast.stmt]]:
        """The statements that set each variable or change it in place. An attribute's name starts with a dot."""
        found: dict[_Variable, list[ast.stmt]] = {}
        for statement in self.tree.statements:
            changed = [each for each in own_nodes(statement) if isinstance(getattr(each, "ctx", None), ast.Store)]
            if isinstance(statement, ast.Expr) and (owner := receiver(statement.value)):
                changed.append(owner)
            for node in changed:
                while isinstance(node, ast.Subscript):
                    node = node.value
                if isinstance(node, ast.Name):
                    found.setdefault(self._variable(node.id, statement), []).append(statement)
                elif isinstance(node, ast.Attribute):
                    found.setdefault((None, f".{node.attr}"), []).append(statement)
        return found

    @cached_property
    def _uses(self) -> Counter[_Variable]:
        names = (each for statement in self.building for each in own_nodes(statement) if isinstance(each, ast.Name))
        return Counter(self._variable(each.id, each) for each in names if isinstance(each.ctx, ast.Load))

    @cached_property
    def _loop_variables(self) -> set[str]:
        loops = (each for each in self.tree.nodes if isinstance(each, ast.For))
        return {name for loop in loops for name in names_in(loop.target, ast.Store)}

    def _is_assigned(self, name: str, statement: ast.stmt) -> bool:
        variable = function, _ = self._variable(name, statement)
        is_parameter = function is not None and name in parameters_of(function)
        return is_parameter or any(not blocks_of(each) for each in self._writers.get(variable, []))

    def _is_offered(self, name: str, function: Function | None) -> bool:
        """A function that takes its values as arguments would not reach for a global variable instead."""
        if name == "_" or not (self._writers.get((None, name)) or function):
            return False
        return function is None or name in self._locals[function] | names_in(function) or name.isupper()

    @cached_property
    def _references(self) -> list[tuple[ast.expr, set[str]]]:
        found = []
        for node in (each for statement in self.building for each in own_nodes(statement) if each in self._values):
            is_call = isinstance(node, ast.Call) and last_name(node) in ("len", "range")
            if isinstance(node, ast.expr) and (isinstance(node, (ast.Attribute, ast.Subscript)) or is_call):
                found.append((node, free_names(node) - {"len", "range"}))
        return found
