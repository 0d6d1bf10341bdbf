"""Follows the straight-line Python of a recorded program. A call is looked up in a table of meanings, never made.

Every value is exact, and anything else makes the program unreadable. Lint's follower of Python does the opposite: it
takes both arms of each branch and goes on past what it does not know, so it could not give a circuit.
"""

from __future__ import annotations

import ast
import builtins
import math
import operator
from collections import ChainMap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from qdebug.campaigns.triage.circuits import RecordedCircuit
from qdebug.campaigns.triage.reader import cirq_calls, pyquil_calls, qiskit_calls, stand_ins
from qdebug.campaigns.triage.reader.stand_ins import (
    Calls,
    External,
    Faulty,
    Inert,
    PartialGate,
    ReadingState,
    StandIn,
    Unreadable,
    expect,
)
from qdebug.language.source.python_syntax import defaults_of, imports_of, parse_python

_MAX_TEXT = 10_000
_MAX_PARTS = 16
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
_CONSTANTS = {"math.pi": math.pi, "numpy.pi": math.pi}


def read_circuits(text: str) -> tuple[RecordedCircuit, ...]:
    """The circuits whose counts the program leaves in `RESULT`. Raises `Unreadable` rather than guess."""
    reader = _ProgramReader()
    try:
        reader.block(parse_python(text).body)
    except SyntaxError as error:
        raise Unreadable(f"it is not Python ({error.msg})", error.lineno or 0) from None
    except (RecursionError, MemoryError):
        raise Unreadable("it is nested too deeply", reader.context.line) from None
    except Unreadable as error:
        error.line = error.line or reader.context.line
        raise
    result = reader.names.get("RESULT")
    parts: list[Any] = result if isinstance(result, list) else [result]
    if not 0 < len(parts) <= _MAX_PARTS or not all(isinstance(part, RecordedCircuit) for part in parts):
        raise Faulty("it does not leave a circuit's counts in `RESULT`")
    return tuple(parts)


def _range(context: ReadingState, *bounds: int) -> list[int]:
    numbers = range(*bounds)
    context.spend(len(numbers))
    return list(numbers)


def _text(context: ReadingState, value: object) -> str:
    if not isinstance(value, str | int):
        raise Unreadable("expected text or a whole number here")
    return str(value)


def _counts(context: ReadingState, samples: object, keys: object = None) -> RecordedCircuit:
    if isinstance(samples, cirq_calls.CirqSamples):
        return samples.counts(context, keys)
    return expect(samples, RecordedCircuit, "the result of a run")


# By top-level package and last name, since SDKs offer one thing under several paths.
_CALLS: Calls = {
    **qiskit_calls.CALLS,
    **cirq_calls.CALLS,
    **pyquil_calls.CALLS,
    "bloqs.get_qiskit_like_output": _counts,
    "builtins.range": _range,
    "builtins.str": _text,
    "builtins.len": lambda context, items: len(expect(items, list, "a list")),
    "builtins.print": stand_ins.inert,
}


@dataclass(frozen=True)
class _KnownCall:
    name: str
    run: Callable[..., Any]


@dataclass(frozen=True)
class _DefinedFunction:
    node: ast.FunctionDef
    defaults: dict[str, Any]


class _Returned(Exception):
    def __init__(self, value: object) -> None:
        self.value = value


class _ProgramReader:
    """`_do_X` follows a statement of the `ast` class X, and `_value_X` gives the value of an expression."""

    def __init__(self) -> None:
        self.context = ReadingState()
        self.names: ChainMap[str, Any] = ChainMap({"np": External("numpy")})
        self._starred: str | None = None

    def block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self.context.line = statement.lineno
            self._visit("_do_", statement)

    def value(self, node: ast.expr) -> Any:
        return self._visit("_value_", node)

    def _visit(self, prefix: str, node: ast.AST) -> Any:
        self.context.spend(1)
        handler = getattr(self, prefix + type(node).__name__, None)
        if handler is None:
            raise _unsupported(node)
        return handler(node)

    @contextmanager
    def _scope(self, names: ChainMap[str, Any]) -> Iterator[None]:
        outer, self.names = self.names, names
        try:
            yield
        finally:
            self.names = outer

    def _bind(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Name):
            self.names[target.id] = value
        elif isinstance(target, ast.Tuple) and isinstance(value, list) and len(value) == len(target.elts):
            for inner, item in zip(target.elts, value, strict=True):
                self._bind(inner, item)
        else:
            raise _unsupported(target)

    def _do_Pass(self, node: ast.Pass) -> None:
        pass

    def _do_Expr(self, node: ast.Expr) -> None:
        self.value(node.value)

    def _do_Assert(self, node: ast.Assert) -> None:
        self.value(node.test)

    def _do_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        for each in imports_of([node]):
            if each.name == "*":
                self._starred = each.module
            else:
                self.names[each.variable] = _external(each.variable_path)

    _do_ImportFrom = _do_Import

    def _do_Assign(self, node: ast.Assign) -> None:
        value = self.value(node.value)
        for target in node.targets:
            self._bind(target, value)

    def _do_AugAssign(self, node: ast.AugAssign) -> None:
        extend = getattr(self.value(node.target), "call___iadd__", None)
        if extend is None or not isinstance(node.op, ast.Add):
            raise _unsupported(node)
        extend(self.context, self.value(node.value))

    def _do_If(self, node: ast.If) -> None:
        """The harness runs a program with `exec`, so its `__main__` block does not run."""
        match node.test:
            case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]):
                self.block(node.orelse)
            case _:
                raise _unsupported(node)

    def _do_For(self, node: ast.For) -> None:
        for item in expect(self.value(node.iter), list, "a list or a range"):
            self._bind(node.target, item)
            self.block(node.body)
        self.block(node.orelse)

    def _do_With(self, node: ast.With) -> None:
        for item in node.items:
            value = self.value(item.context_expr)
            if item.optional_vars:
                self._bind(item.optional_vars, value)
        self.block(node.body)

    def _do_FunctionDef(self, node: ast.FunctionDef) -> None:
        given = node.args
        if node.decorator_list or given.vararg or given.kwarg or given.kwonlyargs or given.posonlyargs:
            raise _unsupported(node)
        defaults = {name: self.value(default) for name, default in defaults_of(node).items()}
        self.names[node.name] = _DefinedFunction(node, defaults)

    def _do_Return(self, node: ast.Return) -> None:
        if len(self.names.maps) == 1:
            raise _unsupported(node)
        raise _Returned(self.value(node.value) if node.value else None)

    def _value_Constant(self, node: ast.Constant) -> object:
        if isinstance(node.value, int):
            stand_ins.number(min(node.value, 1 << 64))
        return node.value

    def _value_Name(self, node: ast.Name) -> Any:
        if node.id in self.names:
            return self.names[node.id]
        if hasattr(builtins, node.id):
            return External(f"builtins.{node.id}")
        if self._starred and node.id.lower() != node.id:
            return _external(f"{self._starred}.{node.id}")
        raise Faulty(f"the name `{node.id}` is not defined")

    def _value_List(self, node: ast.List | ast.Tuple) -> list[Any]:
        return [self.value(item) for item in node.elts]

    _value_Tuple = _value_List

    def _value_Dict(self, node: ast.Dict) -> dict[Any, Any]:
        keys = [self.value(key) if key else None for key in node.keys]
        if not all(isinstance(key, str | int | stand_ins.ParameterSymbol) for key in keys):
            raise _unsupported(node)
        return dict(zip(keys, map(self.value, node.values), strict=True))

    def _value_ListComp(self, node: ast.ListComp) -> list[Any]:
        loop, result = node.generators[0], []
        if len(node.generators) > 1 or loop.ifs:
            raise _unsupported(node)
        with self._scope(self.names.new_child()):
            for item in expect(self.value(loop.iter), list, "a list or a range"):
                self._bind(loop.target, item)
                result.append(self.value(node.elt))
        return result

    def _value_Lambda(self, node: ast.Lambda) -> Inert:
        return Inert()

    def _value_Compare(self, node: ast.Compare) -> Inert:
        for side in (node.left, *node.comparators):
            self.value(side)
        return Inert()

    def _value_JoinedStr(self, node: ast.JoinedStr) -> str:
        return _joined([_text(self.context, self.value(part)) for part in node.values])

    def _value_FormattedValue(self, node: ast.FormattedValue) -> Any:
        if node.format_spec or node.conversion != -1:
            raise _unsupported(node)
        return self.value(node.value)

    def _value_UnaryOp(self, node: ast.UnaryOp) -> Any:
        operand = self.value(node.operand)
        if not isinstance(operand, int | float) or not isinstance(node.op, ast.USub | ast.UAdd):
            raise _unsupported(node)
        return -operand if isinstance(node.op, ast.USub) else operand

    def _value_BinOp(self, node: ast.BinOp) -> Any:
        left, right = self.value(node.left), self.value(node.right)
        if isinstance(left, str) and isinstance(right, str) and isinstance(node.op, ast.Add):
            return _joined([left, right])
        if type(node.op) not in _ARITHMETIC or not (isinstance(left, int | float) and isinstance(right, int | float)):
            raise _unsupported(node)
        try:
            result = _ARITHMETIC[type(node.op)](left, right)
        except ZeroDivisionError:
            raise Faulty("it divides by zero") from None
        stand_ins.number(result)
        return result

    def _value_Subscript(self, node: ast.Subscript) -> Any:
        items, place = expect(self.value(node.value), list, "a register or a list"), self.value(node.slice)
        from_end = isinstance(place, int) and place < 0
        return items[stand_ins.index(place + len(items) if from_end else place, len(items))]

    def _value_Attribute(self, node: ast.Attribute) -> Any:
        owner = self.value(node.value)
        if isinstance(owner, External):
            return _external(_joined([owner.path, ".", node.attr]))
        if isinstance(owner, dict) and node.attr == "items":
            self.context.spend(len(owner))
            return _KnownCall("items", lambda context: [list(pair) for pair in owner.items()])
        if isinstance(owner, StandIn):
            if getter := getattr(owner, f"get_{node.attr}", None):
                return getter()
            if method := getattr(owner, f"call_{node.attr}", None):
                return _KnownCall(node.attr, method)
        raise Unreadable(f"it uses `.{node.attr}`, which triage does not know")

    def _value_Call(self, node: ast.Call) -> Any:
        callee = self.value(node.func)
        arguments = [self.value(argument) for argument in node.args]
        options: dict[str, Any] = {}
        for keyword in node.keywords:
            given = self.value(keyword.value)
            options |= {keyword.arg: given} if keyword.arg else expect(given, dict, "a dictionary")
            self.context.spend(len(options))
        if isinstance(callee, _DefinedFunction):
            return self._enter(callee, arguments, options)
        method = _meaning(callee)
        try:
            return method.run(self.context, *arguments, **options)
        except (TypeError, ValueError):
            raise Unreadable(f"it calls `{method.name}` with arguments that triage does not know") from None

    def _enter(self, function: _DefinedFunction, arguments: list[Any], options: dict[str, Any]) -> Any:
        parameters = [parameter.arg for parameter in function.node.args.args]
        self.context.spend(len(parameters))
        local = function.defaults | dict(zip(parameters, arguments, strict=False)) | options
        if len(arguments) > len(parameters) or set(local) != set(parameters):
            raise Faulty(f"`{function.node.name}` is given the wrong arguments")
        line, result = self.context.line, None
        with self._scope(ChainMap(local, self.names.maps[-1])):
            try:
                self.block(function.node.body)
            except _Returned as returned:
                result = returned.value
        self.context.line = line
        return result


def _external(path: str) -> object:
    package, name = path.partition(".")[0], path.rpartition(".")[2]
    if package in ("qiskit", "bloqs") and name.endswith("Gate"):
        return PartialGate(name.removesuffix("Gate"))
    return _CONSTANTS.get(path, External(path))


def _meaning(callee: object) -> _KnownCall:
    if isinstance(callee, _KnownCall):
        return callee
    if isinstance(callee, PartialGate):
        return _KnownCall(f"{callee.kind}Gate", callee.call_on)
    path = expect(callee, External, "something that can be called").path
    known = _CALLS.get(f"{path.partition('.')[0]}.{path.rpartition('.')[2]}")
    if known is None and path.startswith("qiskit.transpiler.passes."):
        known = stand_ins.inert
    if known is None:
        raise Unreadable(
            f"it calls `{path.removeprefix('builtins.')}`, which is no known way to build or run a circuit"
        )
    return _KnownCall(path.removeprefix("builtins."), known)


def _joined(parts: list[str]) -> str:
    if sum(map(len, parts)) > _MAX_TEXT:
        raise Unreadable("it builds a huge string")
    return "".join(parts)


def _unsupported(node: ast.AST) -> Unreadable:
    what = "a `while` loop" if isinstance(node, ast.While) else f"Python's `{type(node).__name__}` in this form"
    return Unreadable(f"it uses {what}, and triage follows only straight-line programs")
