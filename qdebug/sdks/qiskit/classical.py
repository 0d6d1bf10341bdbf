"""Qiskit's registers, parameters, variables and classical expressions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from qiskit import circuit as qk
from qiskit.circuit.classical import expr, types

from qdebug.sdks.markers.templates import CLASSICAL
from qdebug.sdks.reading.builder import Builder
from qdebug.sdks.reading.formulas import angle, formula, real
from qdebug.sdks.sdk import Unsupported

_Bits = Mapping[Any, str]
_UNARY = {"BIT_NOT": "~", "LOGIC_NOT": "!", "NEGATE": "-"}
_BINARY = {
    "BIT_AND": "&",
    "BIT_OR": "|",
    "BIT_XOR": "^",
    "LOGIC_AND": "&&",
    "LOGIC_OR": "||",
    "EQUAL": "==",
    "NOT_EQUAL": "!=",
    "LESS": "<",
    "LESS_EQUAL": "<=",
    "GREATER": ">",
    "GREATER_EQUAL": ">=",
    "SHIFT_LEFT": "<<",
    "SHIFT_RIGHT": ">>",
    "ADD": "+",
    "SUB": "-",
    "MUL": "*",
    "DIV": "/",
}


def declare_bits(builder: Builder, kind: str, bits: Sequence[Any], registers: Sequence[Any]) -> dict[Any, str]:
    """Keeps the circuit's order of bits. Those that no register holds side by side go into one named `q` or `c`."""
    starts = {register[0]: register for register in reversed(registers) if register.size}
    groups: list[tuple[str | None, list[Any]]] = []
    position, bits = 0, list(bits)
    while position < len(bits):
        register = starts.get(bits[position])
        if register is not None and list(register) == bits[position : position + register.size]:
            groups.append((builder.names.fresh(register.name), list(register)))
            position += register.size
            continue
        if not groups or groups[-1][0] is not None:
            groups.append((None, []))
        groups[-1][1].append(bits[position])
        position += 1
    named: dict[Any, str] = {}
    for given, members in groups:
        name = given or builder.names.fresh("q" if kind == "qubit" else "c")
        builder.declare(f"{kind}[{len(members)}] {name};")
        named |= {bit: f"{name}[{k}]" for k, bit in enumerate(members)}
    return named


def bit_names(circuit: Any) -> dict[Any, str]:
    """What an assertion calls each classical bit of the circuit that holds it. A barrier can have no bits itself."""
    return {
        bit: f"{bit._register.name}[{bit._index}]" if bit._register else f"[{index}]"
        for index, bit in enumerate(circuit.clbits)
    }


class Classical:
    """Writes a circuit's parameters and classical expressions as OpenQASM, and declares what they read."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._registers: dict[tuple[str, ...], str] = {}
        self._inputs: set[Any] = set()
        self._counters: list[Any] = []
        # By id. Each entry keeps its circuit alive.
        self._named_bits: dict[int, tuple[Any, dict[str, Any]]] = {}

    def declare_inputs(self, circuit: Any) -> None:
        # Older versions of Qiskit list a loop's variable among the parameters.
        counters = list(_loop_variables(circuit))
        for parameter in circuit.parameters:
            if parameter not in counters:
                self._declare_input(parameter)
        for variable in circuit.iter_input_vars():
            self._builder.declare_input(_type(variable.type), self._name(variable), variable.name)

    def declare_clbits(self, circuit: Any) -> dict[Any, str]:
        named = declare_bits(self._builder, "bit", circuit.clbits, circuit.cregs)
        members: dict[str, list[str]] = {}
        for reference in named.values():
            members.setdefault(reference.partition("[")[0], []).append(reference)
        self._registers = {tuple(references): name for name, references in members.items()}
        return named

    def declare_variables(self, circuit: Any) -> None:
        for variable in circuit.iter_declared_vars():
            self._builder.add(f"{_type(variable.type)} {self._name(variable)};", unitary=False)

    def _name(self, symbol: Any) -> str:
        return self._builder.names.of(symbol, symbol.name)

    def _declare_input(self, parameter: Any) -> None:
        if parameter not in self._inputs:
            self._inputs.add(parameter)
            self._builder.declare_input("float", self._name(parameter), parameter.name)

    def parameter(self, value: Any) -> str:
        if not isinstance(value, qk.ParameterExpression):
            return angle(value)
        if not value.parameters:
            return angle(value.numeric())
        if isinstance(value, qk.Parameter):
            return self._symbol(value)
        # A parameter's own name may be any text, even that of a formula.
        plain = {p: qk.Parameter(f"qdebug_{k}") for k, p in enumerate(sorted(value.parameters, key=str))}
        return formula(_printed(value.subs(plain)), {new.name: self._symbol(old) for old, new in plain.items()})

    def _symbol(self, parameter: Any) -> str:
        is_counter = parameter in self._counters
        if not is_counter:
            self._declare_input(parameter)
        self._builder.use(name := self._name(parameter))
        return f"float({name})" if is_counter else name

    @contextmanager
    def loop(self, variable: Any, values: Any) -> Iterator[str]:
        """The header of a `for`; while this lasts, its variable is no input."""
        name = self._builder.names.fresh("turn") if variable is None else self._name(variable)
        kind = _type(variable.type) if isinstance(variable, expr.Var) else "int"
        if isinstance(values, expr.Expr):
            raise Unsupported("a loop over a range that is computed while the circuit runs is not supported")
        if isinstance(values, range) and values:
            step = "" if values.step == 1 else f"{values.step}:"
            written = f"[{values[0]}:{step}{values[-1]}]"
        else:
            written = f"{{{', '.join(str(int(value)) for value in values)}}}" if len(values) else "[1:0]"
        self._counters.append(variable)
        yield f"for {kind} {name} in {written}"
        self._counters.pop()

    def condition(self, condition: Any, bits: _Bits) -> str:
        if isinstance(condition, expr.Expr):
            return self._expression(condition, bits)
        target, value = condition
        if isinstance(target, qk.Clbit):
            return self._bit(target, bits) if value else f"!{self._bit(target, bits)}"
        return f"{self._register(target, bits)} == {int(value)}"

    def integer(self, subject: Any, bits: _Bits) -> str:
        node = expr.lift(subject)
        text = self._expression(node, bits)
        return text if node.type.kind is types.Uint else f"uint[1]({text})"

    def store(self, store: Any, bits: _Bits) -> str:
        target, value = store.lvalue, self._expression(store.rvalue, bits)
        if isinstance(target, expr.Var) and isinstance(target.var, qk.ClassicalRegister):
            value = f"bit[{target.var.size}]({value})"
        return f"{self._reference(target, bits)} = {value};"

    def resolved(self, name: str, circuit: Any, bits: _Bits) -> str:
        """The listing's text for a name in an assertion that `circuit` holds."""
        if not name.startswith(CLASSICAL):
            known = (each for each in (*reversed(self._counters), *self._inputs) if isinstance(each, qk.Parameter))
            return self._symbol(next((each for each in known if each.name == name), None) or qk.Parameter(name))
        name = name.removeprefix(CLASSICAL)
        if name.startswith("var ") and circuit.has_var(name[4:]):
            return self._name(circuit.get_var(name[4:]))
        if id(circuit) not in self._named_bits:
            self._named_bits[id(circuit)] = circuit, {own: bit for bit, own in bit_names(circuit).items()}
        if (bit := self._named_bits[id(circuit)][1].get(name)) is None:
            raise Unsupported(f"its circuit no longer has `{name.removeprefix('var ')}`")
        return bits[bit]

    def _bit(self, bit: Any, bits: _Bits) -> str:
        return bits[bit]

    def _register(self, register: Any, bits: _Bits) -> str:
        """Names a register. One that overlaps others, or lies over scattered bits, is declared as an alias."""
        members = tuple(bits[bit] for bit in register)
        if members not in self._registers:
            name = self._registers[members] = self._builder.names.fresh(register.name)
            self._builder.declare(f"let {name} = {' ++ '.join(members)};")
        return self._registers[members]

    def _reference(self, node: Any, bits: _Bits) -> str:
        if isinstance(node, expr.Index):
            base = (self._reference if isinstance(node.target, expr.Var) else self._operand)(node.target, bits)
            if isinstance(node.target, expr.Value):
                base = f"{_type(node.target.type)}({base})"
            return f"{base}[{self._expression(node.index, bits)}]"
        if isinstance(node.var, qk.Clbit):
            return self._bit(node.var, bits)
        return self._register(node.var, bits) if isinstance(node.var, qk.ClassicalRegister) else self._name(node)

    def _expression(self, node: Any, bits: _Bits) -> str:
        kind = _type(node.type)
        if isinstance(node, expr.Value):
            return (
                real(node.value) if kind == "float" else str(bool(node.value) if kind == "bool" else node.value).lower()
            )
        if isinstance(node, (expr.Var, expr.Index)):
            is_register = isinstance(node, expr.Var) and isinstance(node.var, qk.ClassicalRegister)
            return f"{kind}({self._reference(node, bits)})" if is_register else self._reference(node, bits)
        if isinstance(node, expr.Cast):
            return f"{kind}({self._expression(node.operand, bits)})"
        if isinstance(node, expr.Unary):
            text = _UNARY[node.op.name] + self._operand(node.operand, bits)
        elif isinstance(node, expr.Binary):
            text = f"{self._operand(node.left, bits)} {_BINARY[node.op.name]} {self._operand(node.right, bits)}"
        else:
            raise Unsupported(f"`{type(node).__name__}` is a classical expression that qdebug does not know")
        # Qiskit's integers wrap to their width after every operation.
        return f"{kind}({text})" if node.type.kind is types.Uint else text

    def _operand(self, node: Any, bits: _Bits) -> str:
        text = self._expression(node, bits)
        is_bare = isinstance(node, (expr.Unary, expr.Binary)) and node.type.kind is not types.Uint
        return f"({text})" if is_bare or text[0] == "-" else text


def _printed(value: Any) -> str:
    """Qiskit prints `a / -(b * c)` as `a/-b*c`, so such a formula is taken from SymPy."""
    text = str(value)
    if "/-" not in text:
        return text
    try:
        return str(value.sympify())
    except ImportError:
        message = "a parameter divides by a negated formula, which only SymPy can show exactly"
        raise Unsupported(message, "install sympy, or bind the parameters") from None


def _type(kind: Any) -> str:
    if kind.kind is types.Uint:
        return f"uint[{kind.width}]"
    if kind.kind in (types.Bool, types.Float):
        return "bool" if kind.kind is types.Bool else "float"
    raise Unsupported("only a device can compute with durations")


def _loop_variables(circuit: Any) -> Iterator[Any]:
    for instruction in circuit.data if circuit.has_control_flow_op() else ():
        if instruction.is_control_flow():
            if isinstance(instruction.operation, qk.ForLoopOp):
                yield instruction.operation.params[1]
            for block in instruction.operation.blocks:
                yield from _loop_variables(block)
