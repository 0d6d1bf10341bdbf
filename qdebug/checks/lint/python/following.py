"""Following values through Python's text: its assignments, branches, loops and calls of its own functions.

Nothing is run. What cannot be told is unknown, and no rule speaks of an unknown value.
"""

from __future__ import annotations

import ast
import math
from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from qdebug.checks.lint.python.values import (
    SPELLINGS,
    Known,
    KnownCircuit,
    KnownFunction,
    Scope,
    are_degrees,
    calculated,
    common,
    known_number,
    spelling_of,
)
from qdebug.language.source.python_syntax import Comprehension, imports_of, parameters_of

# The work is counted in expressions. Beyond this, each loop is followed once and no call is entered.
_MOST_WORK = 100_000
_MOST_TURNS, _MOST_DEPTH = 4, 5


@dataclass(slots=True)
class CallArguments:
    """The arguments of a call. A `*` or `**` makes them incomplete, and `positional` ends before the first `*`."""

    positional: list[Known] = field(default_factory=list)
    named: dict[str, Known] = field(default_factory=dict)
    is_complete: bool = True

    def at(self, index: int, name: str) -> Known | None:
        return self.positional[index] if index < len(self.positional) else self.named.get(name)

    def all(self) -> list[Known]:
        return [*self.positional, *self.named.values()]


class ValueFollower(ABC):
    """Follows what Python itself does, and leaves what the SDKs' calls mean to a subclass."""

    def __init__(self) -> None:
        self.names = ChainMap[str, Known]()
        # The arms of the conditions round the current statement, and the functions that it is in.
        self.branches: tuple[object, ...] = ()
        self.functions: list[ast.FunctionDef] = []
        self.expects_error = False
        # The function that is being followed although no call of it was seen.
        self.uncalled: ast.FunctionDef | None = None
        self._work = 0
        self._starred: list[str] = []
        self._defined: dict[ast.FunctionDef, KnownFunction] = {}
        self._called: set[ast.FunctionDef] = set()
        self._returned: list[Known] = []

    @abstractmethod
    def call_function(self, node: ast.Call, path: str, arguments: CallArguments) -> Known:
        """A call of something imported or built in, whose dotted name is `path`."""

    @abstractmethod
    def call_method(self, node: ast.Call, owner: Known, name: str, arguments: CallArguments) -> Known: ...

    @abstractmethod
    def call_value(self, node: ast.Call, callee: Known, arguments: CallArguments) -> Known: ...

    @abstractmethod
    def attribute(self, owner: Known, name: str) -> Known: ...

    @abstractmethod
    def combine(self, node: ast.BinOp | ast.AugAssign, left: Known, right: Known) -> Known:
        """An operator between values that are not both numbers or lists."""

    @abstractmethod
    def use(self, value: Known, keeps: bool = False) -> None:
        """Something that is not followed reads the value, and perhaps `keeps` it."""

    @abstractmethod
    def discard(self, statement: ast.Expr, value: Known) -> None: ...

    @abstractmethod
    def test(self, node: ast.expr, value: Known, other: ast.expr | None) -> None:
        """A condition takes the truth of the value, or compares it with `other`."""

    @property
    def is_thorough(self) -> bool:
        return self._work < _MOST_WORK

    def follow(self, trees: Sequence[ast.Module]) -> None:
        for tree in trees:
            self._block(tree.body)
        while self._defined:
            definition, function = self._defined.popitem()
            if definition not in self._called:
                self._called.add(definition)
                self.uncalled = definition
                self._body(definition, function, {})

    # Statements

    def _block(self, body: Sequence[ast.stmt]) -> None:
        for statement in body:
            self._statement(statement)

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr(value):
                self.discard(node, self.value(value))
            case ast.Assign(targets, value):
                found = self.value(value)
                for target in targets:
                    self._bind(target, found)
            case ast.AnnAssign(target, _, value) if value:
                self._bind(target, self.value(value))
            case ast.AugAssign(target, _, value):
                left, right = self.value(target), self.value(value)
                if left.kind == "list":
                    left.forget_contents()
                self._bind(target, self.combine(node, left, right))
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.FunctionDef():
                function = KnownFunction("function", definition=node, closure=self.names.maps)
                self._defined[node] = function
                self.names[node.name] = Known() if node.decorator_list else function
            case ast.ClassDef():
                for method in node.body:
                    if isinstance(method, ast.FunctionDef):
                        self._defined[method] = KnownFunction(closure=self.names.maps)
                self.names[node.name] = Known()
            case ast.Return(value) if value:
                self._returned.append(self.value(value))
                self.use(self._returned[-1])
            case ast.If(test, body, orelse):
                self._condition(test)
                self._either([body, orelse])
            case ast.While(test, body):
                self._loop(node, [Known(), Known()])
            case ast.For():
                self._loop(node, _turns(self.value(node.iter)))
            case ast.With(items, body):
                with self._expecting_error(any("aises" in ast.unparse(item.context_expr) for item in items)):
                    self._parts(items)
                    self._block(body)
            case ast.Try(body, handlers, orelse, finalbody):
                # A `try` round one statement is there to see whether it raises.
                with self._expecting_error(len(body) == 1):
                    self._block(body)
                self._either([orelse, *(handler.body for handler in handlers)])
                self._block(finalbody)
            case ast.Match(subject, cases):
                self.use(self.value(subject))
                self._either([[], *(case.body for case in cases)])
            case _:
                self._parts(list(ast.iter_child_nodes(node)))

    def _parts(self, nodes: Sequence[ast.AST]) -> None:
        """For syntax that means nothing special here: its names are read, or get unknown values."""
        for node in nodes:
            if isinstance(node, ast.stmt):
                self._either([[node], []])
            elif isinstance(node, ast.expr) and isinstance(getattr(node, "ctx", None), (ast.Store, ast.Del)):
                self._bind(node, Known())
            elif isinstance(node, ast.expr):
                self.use(self.value(node), keeps=True)
            else:
                self._parts(list(ast.iter_child_nodes(node)))

    @contextmanager
    def _expecting_error(self, expects: bool) -> Iterator[None]:
        before, self.expects_error = self.expects_error, self.expects_error or expects
        yield
        self.expects_error = before

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for each in imports_of([node]):
            if each.name == "*":
                self._starred.append(each.module)
            else:
                self.names[each.variable] = _imported(each.variable_path)

    def _either(self, arms: Sequence[Sequence[ast.stmt]]) -> None:
        own, branches = self.names.maps[0], self.branches
        before, ends = dict(own), []
        for arm in arms:
            self.branches = (*branches, object())
            self._block(arm)
            ends.append(dict(own))
            own.clear()
            own.update(before)
        self.branches = branches
        for name in {name for end in ends for name, value in end.items() if value is not before.get(name)}:
            own[name] = common([end[name] for end in ends if name in end])

    def _loop(self, node: ast.For | ast.While, turns: list[Known]) -> None:
        """Follows a few turns, since a later one may read what the first leaves."""
        for element in turns if self.is_thorough else turns[:1]:
            if isinstance(node, ast.For):
                self._bind(node.target, element)
            else:
                self._condition(node.test)
            self._block(node.body)
        for inner in ast.walk(node):
            match inner:
                case ast.Name(name, ast.Store()) if self.names.get(name, Known()).kind == "number":
                    self.names[name] = Known("number")
        self._block(node.orelse)

    def _condition(self, node: ast.expr) -> None:
        match node:
            case ast.BoolOp(_, values):
                for value in values:
                    self._condition(value)
            case ast.UnaryOp(ast.Not(), operand):
                self._condition(operand)
            case ast.Compare(left, [ast.Eq() | ast.NotEq() | ast.Is()], [right]):
                self.test(left, self.value(left), right)
                self.test(right, self.value(right), left)
            case _:
                self.test(node, self.value(node), None)
        # The arms are written for different kinds of value, so none is followed with the kind that it has here.
        for inner in ast.walk(node):
            match inner:
                case ast.Call(ast.Name("isinstance" | "type" | "len" | "hasattr"), [ast.Name(name), *_]):
                    if self.names.get(name, Known()).kind in ("list", "register", "bit"):
                        self.names[name] = Known()

    def _bind(self, target: ast.expr, value: Known) -> None:
        if isinstance(target, ast.Name):
            self.names[target.id] = value
        elif isinstance(target, (ast.Tuple, ast.List)):
            is_matched = value.length == len(target.elts) and not any(type(e) is ast.Starred for e in target.elts)
            for index, element in enumerate(target.elts):
                self._bind(element, value.items[index] if value.items and is_matched else value.any_element())
        elif isinstance(target, ast.Starred):
            self._bind(target.value, Known("list"))
        elif isinstance(target, (ast.Attribute, ast.Subscript)):
            self.use(value, keeps=True)
            owner = self.value(target.value)
            if owner.kind == "list":
                owner.forget_contents()

    # Expressions

    def value(self, node: ast.expr) -> Known:
        self._work += 1
        match node:
            case ast.Constant(int(value) | float(value)) if abs(value) < 1e18:
                return known_number(value)
            case ast.Name(name):
                return self._variable(name)
            case ast.Attribute(owner, name):
                found = self.value(owner)
                return _imported(f"{found.path}.{name}") if found.kind == "import" else self.attribute(found, name)
            case ast.Call():
                return self._call(node)
            case ast.List(elements) | ast.Tuple(elements):
                items = [self.value(element) for element in elements]
                is_open = any(isinstance(element, ast.Starred) for element in elements)
                if is_open:
                    self.use(Known("list", items=items), keeps=True)
                return Known("list", items=None if is_open else items)
            case ast.Subscript(owner, index):
                return self._subscript(self.value(owner), index)
            case ast.UnaryOp(ast.USub(), operand):
                found = self.value(operand)
                return Known("number", found.number and -found.number, degrees=found.degrees)
            case ast.BinOp(left, _, right):
                return self._operation(node, self.value(left), self.value(right))
            case ast.IfExp(test, body, orelse):
                self._condition(test)
                return common([self.value(body), self.value(orelse)])
            case ast.Lambda():
                with self._scope({name: Known() for name in parameters_of(node)}):
                    self.use(self.value(node.body), keeps=True)
                return Known()
            case _ if isinstance(node, Comprehension):
                return self._comprehension(node)
        self._parts(list(ast.iter_child_nodes(node)))
        return Known()

    def _variable(self, name: str) -> Known:
        value = self.names.get(name) or self._undefined(name)
        if isinstance(value, KnownCircuit) and self.uncalled and value.made_in is not self.uncalled:
            # The function may be called at any time, so the order of what happens to an outer circuit is unknown.
            self.use(value, keeps=True)
        return value

    def _undefined(self, name: str) -> Known:
        """A built-in, or what a `*` imported."""
        if name == "pi":
            return _imported("math.pi")
        starred = [module for module in self._starred if spelling_of(module)]
        if name in ("list", "tuple", "range", "reversed", "enumerate", "zip", "len", "print") or not starred:
            return Known("import", path=name)
        gate_modules = [sdk.gate_module for sdk in SPELLINGS if sdk.gate_module in starred]
        module = gate_modules[0] if gate_modules and name.isupper() else starred[0].partition(".")[0]
        return Known("import", path=f"{module}.{name}")

    def _subscript(self, owner: Known, index: ast.expr) -> Known:
        place = self.value(index).number
        if owner.kind not in ("list", "register"):
            self.use(owner)
            return Known()
        if isinstance(index, ast.Slice):
            return Known("list", element=owner.any_element())
        if owner.items and isinstance(place, int) and -len(owner.items) <= place < len(owner.items):
            return owner.items[place]
        return owner.any_element()

    def _operation(self, node: ast.BinOp, left: Known, right: Known) -> Known:
        kinds = {left.kind, right.kind}
        if "list" in kinds:
            self.use(Known("list", items=[left, right]), keeps=True)
            return Known("list") if isinstance(node.op, ast.Add) else Known()
        if kinds <= {"number", "unknown"}:
            result = calculated(node, left, right)
            return result if kinds == {"number"} or result.degrees else Known()
        return self.combine(node, left, right)

    def _comprehension(self, node: Comprehension) -> Known:
        with self._scope({}):
            for generator in node.generators:
                self._bind(generator.target, self.value(generator.iter).any_element())
                for test in generator.ifs:
                    self._condition(test)
            element = self.value(node.value if isinstance(node, ast.DictComp) else node.elt)
        self.use(element, keeps=True)
        return Known("list", element=element) if isinstance(node, ast.ListComp) else Known()

    @contextmanager
    def _scope(self, own: Scope, closure: list[Scope] | None = None) -> Iterator[None]:
        before = self.names
        self.names = before.new_child(own) if closure is None else ChainMap(own, *closure)
        yield
        self.names = before

    # Calls

    def _call(self, node: ast.Call) -> Known:
        owner = self.value(node.func.value) if isinstance(node.func, ast.Attribute) else None
        arguments = self._arguments(node)
        if owner and isinstance(node.func, ast.Attribute):
            if owner.kind == "import":
                return self.call_function(node, f"{owner.path}.{node.func.attr}", arguments)
            if owner.kind == "list":
                self.use(owner, keeps=True)
                owner.forget_contents()
            return self.call_method(node, owner, node.func.attr, arguments)
        callee = self.value(node.func)
        if isinstance(callee, KnownFunction):
            return self._enter(callee, arguments)
        if callee.kind == "import":
            return _built_in(callee.path, arguments) or self.call_function(node, callee.path, arguments)
        return self.call_value(node, callee, arguments)

    def _arguments(self, node: ast.Call) -> CallArguments:
        arguments = CallArguments()
        for argument in node.args:
            value = self.value(argument)
            if isinstance(argument, ast.Starred) or not arguments.is_complete:
                arguments.is_complete = False
                self.use(value, keeps=True)
            else:
                arguments.positional.append(value)
        for keyword in node.keywords:
            arguments.named[keyword.arg or "**"] = self.value(keyword.value)
        arguments.is_complete = arguments.is_complete and "**" not in arguments.named
        return arguments

    def _enter(self, function: KnownFunction, arguments: CallArguments) -> Known:
        definition = function.definition
        assert definition is not None
        parameters = definition.args
        is_plain = arguments.is_complete and not (parameters.vararg or parameters.kwarg)
        if not (is_plain and self.is_thorough and len(self.functions) < _MOST_DEPTH) or definition in self.functions:
            self.use(Known("list", items=arguments.all()), keeps=True)
            self._called.discard(definition)
            return Known()
        self._called.add(definition)
        names = [each.arg for each in (*parameters.posonlyargs, *parameters.args)]
        given = dict(zip(names, arguments.positional, strict=False)) | arguments.named
        return self._body(
            definition, function, {name: value for name, value in given.items() if value.kind != "unknown"}
        )

    def _body(self, definition: ast.FunctionDef, function: KnownFunction, given: dict[str, Known]) -> Known:
        own = {name: _annotated(parameter) for name, parameter in parameters_of(definition).items()}
        returned, self._returned = self._returned, []
        self.functions.append(definition)
        with self._scope(own | given, function.closure):
            self._block(definition.body)
        self.functions.pop()
        result, self._returned = common(self._returned), returned
        for node in ast.walk(definition):
            for name in node.names if isinstance(node, (ast.Global, ast.Nonlocal)) else ():
                for scope in (scope for scope in function.closure if name in scope):
                    self.use(scope[name], keeps=True)
                    scope[name] = Known()
        return result


def _imported(path: str) -> Known:
    return Known("number", math.pi) if path.endswith(".pi") else Known("import", path=path)


def _annotated(parameter: ast.arg) -> Known:
    """A bare class name counts only where no other library is likely to have it, as for `QuantumCircuit`."""
    written = ast.unparse(parameter.annotation) if parameter.annotation else ""
    for sdk in SPELLINGS:
        if written == f"{sdk.package}.{sdk.circuit_class}" or (written == sdk.circuit_class and sdk.gate_methods):
            return KnownCircuit("circuit", sdk=sdk, is_shared=True)
    return Known()


def _turns(sequence: Known) -> list[Known]:
    """The values with which a loop is followed: at least two, since the second turn may read what the first made."""
    items, typical = sequence.items or [], sequence.any_element()
    if not items[1:]:
        return [typical, typical]
    # A sweep such as 0, 10, 20, 30 is not in degrees just because one of its numbers might be.
    numbers = [item.number for item in items if item.number is not None]
    return [typical, typical] if numbers and not are_degrees(numbers) else items[:_MOST_TURNS]


def _built_in(name: str, arguments: CallArguments) -> Known | None:
    values = arguments.positional
    if not values or not arguments.is_complete:
        return None
    if name == "range":
        numbers = [value.number for value in values]
        ends = [int(number) for number in numbers if number is not None and abs(number) < 1e9]
        is_known = len(ends) == len(values) <= 3 and ends[2:] != [0]
        return Known("list", element=Known("number"), size=len(range(*ends)) if is_known else None)
    if name == "len":
        return Known("number", values[0].length)
    if name in ("list", "tuple", "reversed"):
        return Known("list", element=values[0].any_element(), size=values[0].length)
    if name == "enumerate":
        return Known("list", element=Known("list", items=[Known("number"), values[0].any_element()]))
    if name == "zip":
        return Known("list", element=Known("list", items=[value.any_element() for value in values]))
    return None
