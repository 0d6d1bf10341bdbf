"""Which assertions a script that was stopped might still have made or used.

It goes by names alone, and errs towards finding too many: a function counts if what is left to run names it, or if it
is passed around anywhere.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from qdebug.language.qasm.assertions.grammar import ASSERTIONS
from qdebug.language.qasm.assertions.lost import LostAssertion
from qdebug.language.source.python_syntax import Function, Import, imports_of, member_named, node_span
from qdebug.language.source.text import Source, Span
from qdebug.sdks.following.places import python_source
from qdebug.sdks.registry import SDKS
from qdebug.sdks.scripts.inventory import Inventory
from qdebug.sdks.scripts.notebooks import python_tree
from qdebug.sdks.scripts.results import ScriptRun

_LOOPS = ast.For, ast.AsyncFor, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp
_LITERALS = ast.Constant, ast.JoinedStr
_CALLS = [sdk.circuit_calls for sdk in SDKS.values() if sdk.circuit_calls]
_BUILDING = {name for each in _CALLS for name in each.building.split()}
_JOINING = {name for each in _CALLS for name in each.joining.split()}
_RUNNING = {name for each in _CALLS for name in each.running.split()}
_JOINING_OPERATORS = ast.Add, ast.BitAnd, ast.BitXor
_Node = tuple[Source, ast.AST]


class Remainder:
    """What is left of a script at `stack`. The `unread` sources are cells that have not started."""

    def __init__(self, stack: Iterable[Span], sources: Iterable[Source], unread: list[Source], folder: Path) -> None:
        self._folder, self._stack = folder, list(stack)
        self._trees: dict[Source, ast.Module] = {}
        self._bodies: dict[str, list[_Node]] = defaultdict(list)
        # The imports of qdebug in any file, since another file may take a name from there.
        self._ours: list[Import] = []
        self._passed: list[_Node] = []
        # A library that is installed from its clone also counts as the user's, and may have thousands of files.
        near = (each for each in sources if not each.path or each.path.is_relative_to(folder) or "qdebug" in each.text)
        self._started = {*near, *(place.source for place in self._stack)}
        for source in (*self._started, *unread):
            self._read(source)
        self._unread = unread

    def leave_undecided(self, run: ScriptRun, inventory: Inventory) -> None:
        """Adds to the run's missed assertions all whose verdict could depend on the rest."""
        reached = list(self._reached())
        calls = {node_span(source, node): name for source, node in reached if (name := self._assertion_named(node))}
        for span in sorted(calls, key=lambda each: (each.source.name, each.start)):
            keyword = calls[span].replace("_", "-")
            reason = "the script was stopped at a job, and might have made it afterwards"
            run.missed.append(LostAssertion(keyword if keyword in ASSERTIONS else "assert-that", reason, span=span))
        names = {_name(node) for _, node in reached}
        uncertain = []
        # Any call may build on a circuit of an SDK whose calls are not known.
        builds = names & _BUILDING or any(sdk.is_imported and not sdk.circuit_calls for sdk in SDKS.values())
        joined = {_name(operand) for _, node in reached for operand in _joined_by(node)}
        if (builds or joined) and not run.is_selected:
            # What was not run may be a building block, and would be wrong to judge alone.
            run.circuits = [circuit for circuit in run.circuits if circuit.run or not circuit.is_judged]
            uncertain = inventory.assertions() if builds else inventory.in_possible_blocks(joined)
        if self._is_in_loop() or names & _RUNNING:
            uncertain += inventory.varying()
        reason = "the script was stopped at a job, and might have used it in another circuit or with other values"
        lost = (replace(made.marker.lost(reason), span=made.place) for made in uncertain if made.place)
        run.missed += dict.fromkeys(lost)

    def _is_in_loop(self) -> bool:
        """Whether the stop is in a loop, or in a function that is passed around, as a cost is to an optimiser."""
        passed = {_name(node) for _, node in self._passed}
        around = [node for place in self._stack for node in self._around(place)]
        functions = {node.name for node in around if isinstance(node, Function)}
        return bool(functions & passed) or any(isinstance(node, (*_LOOPS, ast.Lambda)) for node in around)

    def _reached(self) -> Iterator[_Node]:
        waiting = [*self._passed, *(pair for place in self._stack for pair in self._after(place))]
        waiting += [(source, node) for source in self._unread for node in _own_nodes(self._trees[source])]
        followed: set[str] = set()
        while waiting:
            source, node = waiting.pop()
            yield source, node
            for name in set(_names(node)) - followed:
                followed.add(name)
                waiting += [(home, each) for home, body in self._bodies[name] for each in _own_nodes(body)]

    def _assertion_named(self, node: ast.AST) -> str | None:
        """The function of qdebug's that a node names, if that makes an assertion."""
        # A name without a place only stands for an import, and is no use of the function.
        name = member_named(node, "qdebug", self._ours) if hasattr(node, "lineno") else ""
        return name if name.startswith(("assert_", "verify")) else None

    def _read(self, source: Source) -> None:
        if source in self._trees:
            return
        tree = self._trees[source] = python_tree(source.text)
        nodes = list(ast.walk(tree))
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        called |= {node.value for node in nodes if isinstance(node, ast.Attribute)}
        for node in nodes:
            if isinstance(node, Function):
                self._bodies[node.name].append((source, node))
            elif isinstance(node, ast.ClassDef):
                special = [each for each in node.body if isinstance(each, Function) and each.name.startswith("__")]
                self._bodies[node.name] += [(source, each) for each in (*special, *map(ast.Expr, node.bases))]
            elif isinstance(node, ast.Lambda):
                self._passed += [(source, each) for each in ast.walk(node.body)]
            elif isinstance(node, (ast.Import, ast.ImportFrom)):
                self._read_import(source, node)
            elif isinstance(node, (ast.Name, ast.Attribute)) and isinstance(node.ctx, ast.Load) and node not in called:
                self._passed.append((source, node))

    def _read_import(self, source: Source, node: ast.Import | ast.ImportFrom) -> None:
        for each in imports_of([node]):
            if each.package == "qdebug":
                self._ours.append(each)
            elif each.alias:
                self._bodies[each.alias].append((source, ast.Expr(ast.Name(each.name))))
        for name in _names(node):
            base = self._folder.joinpath(*name.removeprefix("import ").split("."))
            for path in (base.with_name(f"{base.name}.py"), base / "__init__.py"):
                if path.is_file() and (module := python_source(str(path))):
                    self._read(module)
                    if module not in self._started:
                        self._bodies[name].append((module, self._trees[module]))

    def _around(self, place: Span) -> list[ast.AST]:
        """The nodes that hold a place, from its function or else its module inwards."""
        chain: list[ast.AST] = []
        level: list[ast.AST] = [self._trees[place.source]]
        while level:
            chain = [level[0]] if isinstance(level[0], Function) else [*chain, level[0]]
            level = [node for node in _placed_children(level[0]) if _holds(node_span(place.source, node), place)]
        return chain

    def _after(self, place: Span) -> Iterator[_Node]:
        chain, source = self._around(place), place.source
        for node in _own_nodes(chain[0]):
            if hasattr(node, "lineno") and node_span(source, node).start >= place.end:
                yield source, node
        for outer in chain:
            if isinstance(outer, _LOOPS):
                yield from ((source, node) for node in _own_nodes(outer))
            elif isinstance(outer, ast.IfExp):
                yield from ((source, node) for node in ast.walk(outer.body))
            elif isinstance(outer, ast.Call) and node_span(source, outer).end > place.end:
                yield source, outer.func


def _joined_by(node: ast.AST) -> list[ast.expr]:
    """What could be circuits that a node puts into another."""
    operands: list[ast.expr] = []
    if isinstance(node, ast.Call) and _name(node.func) in _JOINING:
        operands = [*node.args, *(keyword.value for keyword in node.keywords)]
    elif isinstance(node, (ast.BinOp, ast.AugAssign)) and isinstance(node.op, _JOINING_OPERATORS):
        operands = [node.left, node.right] if isinstance(node, ast.BinOp) else [node.value]
    if isinstance(node, (ast.BinOp, ast.AugAssign)) and any(isinstance(each, _LITERALS) for each in operands):
        return []
    return [each for each in operands if not isinstance(each, _LITERALS)]


def _own_nodes(root: ast.AST) -> Iterator[ast.AST]:
    """All below it but the bodies of functions, which run only when they are called."""
    waiting = list(ast.iter_child_nodes(root))
    while waiting:
        yield (node := waiting.pop())
        if not isinstance(node, Function):
            waiting += ast.iter_child_nodes(node)


def _placed_children(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if hasattr(child, "lineno"):
            yield child
        else:
            yield from _placed_children(child)


def _name(node: ast.AST) -> str | None:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else None


def _names(node: ast.AST) -> list[str]:
    """What a node refers to. Modules have names apart, since `import` runs one and its mere name does not."""
    if name := _name(node):
        return [name]
    modules = (module.lstrip(".") for each in imports_of([node]) for module in (each.module, each.path))
    return [f"import {module}" for module in dict.fromkeys(modules) if module]


def _holds(outer: Span, inner: Span) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end
