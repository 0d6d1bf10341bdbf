"""What a script's expressions and variables hold while it runs. Python's text alone does not tell an angle from a
qubit, so one run is made of a copy that reports each value.
"""

from __future__ import annotations

import ast
import builtins
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from numbers import Complex, Integral, Real
from types import GeneratorType, ModuleType
from typing import Any, TypeVar

import numpy as np

from qdebug.language.source.python_syntax import parse_python
from qdebug.repair.text.python import blocks_of, own_nodes
from qdebug.sdks.registry import spellings

_Value = TypeVar("_Value")
# A file's number, and a node's among `ScriptTree.nodes`.
NodeKey = tuple[int, int]
_WATCHER = "qdebug_watcher"
_MOST_SAMPLES = 24


class Sort(Enum):
    """An `OPERATION` is a gate with its qubits. `BITS` is a string of 0 and 1; a `CLBIT` is a circuit's own bit."""

    BOOL, INT, REAL, COMPLEX, BITS, TEXT = auto(), auto(), auto(), auto(), auto(), auto()
    QUBIT, CLBIT, CIRCUIT, GATE, OPERATION = auto(), auto(), auto(), auto(), auto()
    QUBITS, CLBITS, INTS, REALS, OPERATIONS, SEQUENCE = auto(), auto(), auto(), auto(), auto(), auto()
    MATRIX, ITERATOR, OTHER = auto(), auto(), auto()


SEQUENCES = {Sort.QUBITS, Sort.CLBITS, Sort.INTS, Sort.REALS, Sort.OPERATIONS, Sort.SEQUENCE, Sort.BITS, Sort.TEXT}
UNITARY = {Sort.CIRCUIT, Sort.GATE, Sort.OPERATION, Sort.OPERATIONS}
_PLURALS = {
    Sort.QUBIT: Sort.QUBITS,
    Sort.CLBIT: Sort.CLBITS,
    Sort.INT: Sort.INTS,
    Sort.REAL: Sort.REALS,
    Sort.OPERATION: Sort.OPERATIONS,
    Sort.OPERATIONS: Sort.OPERATIONS,
}
SPELLINGS = spellings()
# A value's sort and its SDK, by the package and the name of its class or of a base class.
_SORTS = {
    (spelling.package, name): (Sort[kind.upper()], sdk)
    for sdk, spelling in SPELLINGS.items()
    for name, kind in spelling.classes.items()
} | {("sympy", "Expr"): (Sort.REAL, "")}


@dataclass(slots=True)
class SeenValues:
    """The first few values of an expression: `numbers` has those that are real, and `size` is the greatest length."""

    sort: Sort = Sort.OTHER
    sdk: str = ""
    numbers: list[float] = field(default_factory=list)
    size: int = 0
    count: int = 0

    def add(self, value: Any) -> None:
        self.count += 1
        if self.count > _MOST_SAMPLES:
            return
        sort, sdk = _sort_of(value)
        if self.sort in (Sort.OTHER, Sort.SEQUENCE) or (self.sort, sort) == (Sort.INT, Sort.REAL):
            self.sort, self.sdk = sort, sdk
        if isinstance(value, Real):
            with suppress(OverflowError):
                self.numbers.append(float(value))
        elif sort in SEQUENCES and hasattr(value, "__len__"):
            self.size = max(self.size, len(value))
        elif sort is Sort.CIRCUIT and (attribute := SPELLINGS[sdk].width_attribute):
            self.size = max(self.size, getattr(value, attribute))


def _sort_of(value: Any, depth: int = 2) -> tuple[Sort, str]:
    for kind in type(value).__mro__:
        package = str(kind.__module__).partition(".")[0]
        if known := _SORTS.get((package, kind.__name__)):
            return known
    for kinds, sort in ((bool, np.bool_), Sort.BOOL), (Integral, Sort.INT), (Real, Sort.REAL), (Complex, Sort.COMPLEX):
        if isinstance(value, kinds):
            return sort, ""
    if isinstance(value, str):
        return Sort.BITS if value and not value.strip("01") else Sort.TEXT, ""
    if isinstance(value, np.ndarray) and value.ndim != 1:
        return Sort.MATRIX, ""
    if isinstance(value, (list, tuple, range, np.ndarray)):
        sort, sdk = _sort_of(value[-1], depth - 1) if len(value) and depth else (Sort.OTHER, "")
        return _PLURALS.get(sort, Sort.SEQUENCE), sdk
    return Sort.ITERATOR if isinstance(value, (GeneratorType, Iterator)) else Sort.OTHER, ""


@dataclass(slots=True)
class ValueWatcher:
    """`before` and `after` have the variables on either side of a statement, the first time that it ran."""

    values: dict[NodeKey, SeenValues] = field(default_factory=dict)
    before: dict[NodeKey, dict[str, SeenValues]] = field(default_factory=dict)
    after: dict[NodeKey, dict[str, SeenValues]] = field(default_factory=dict)

    def saw(self, key: NodeKey, value: _Value) -> _Value:
        if key not in self.values:
            self.values[key] = SeenValues()
        self.values[key].add(value)
        return value

    def passed(self, key: NodeKey, is_after: bool) -> None:
        scopes = self.after if is_after else self.before
        if key in scopes:
            return
        frame, scopes[key] = sys._getframe(1), {}
        for name, value in {**frame.f_globals, **frame.f_locals}.items():
            if not name.startswith("__") and not isinstance(value, ModuleType):
                scopes[key][name] = SeenValues()
                scopes[key][name].add(value)


@contextmanager
def watching() -> Iterator[ValueWatcher]:
    """Texts from `reporting` can run while the block lasts."""
    watcher = ValueWatcher()
    setattr(builtins, _WATCHER, watcher)
    try:
        yield watcher
    finally:
        delattr(builtins, _WATCHER)


def reporting(text: str, file: int) -> str:
    """A text that does the same, and tells the watcher."""
    module = parse_python(text)
    nodes = list(ast.walk(module))
    keys = {node: (file, number) for number, node in enumerate(nodes)}
    code = [node for node in nodes if isinstance(node, ast.stmt) and not _is_docstring(node)]
    watched = {each for statement in code for each in own_nodes(statement) if _has_value(each)}

    def report(method: str, node: ast.AST, argument: ast.expr) -> ast.Call:
        function = ast.Attribute(ast.Name(_WATCHER, ast.Load()), method, ast.Load())
        return ast.Call(function, [ast.parse(repr(keys[node]), mode="eval").body, argument], [])

    def wrapped(child: Any) -> Any:
        return report("saw", child, child) if isinstance(child, ast.expr) and child in watched else child

    for node in nodes:
        for name, value in ast.iter_fields(node):
            setattr(node, name, [wrapped(each) for each in value] if isinstance(value, list) else wrapped(value))
        for block in blocks_of(node):
            statements, block[:] = list(block), []
            for each in statements:
                is_preamble = isinstance(each, ast.ImportFrom) or _is_docstring(each)
                before, after = (ast.Expr(report("passed", each, ast.Constant(side))) for side in (False, True))
                block += [each] if is_preamble else [before, each, after]
    return ast.unparse(ast.fix_missing_locations(module))


def _has_value(node: ast.AST) -> bool:
    if not isinstance(node, ast.expr) or isinstance(node, (ast.Starred, ast.Slice, ast.Yield, ast.YieldFrom)):
        return False
    if isinstance(node, ast.Tuple) and any(isinstance(each, ast.Slice) for each in node.elts):
        return False
    return isinstance(getattr(node, "ctx", ast.Load()), ast.Load)


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
