"""The rules that read a script's text, so that they work even if it cannot run."""

from __future__ import annotations

import ast
import re
from contextlib import suppress

from qdebug.checks.lint.python import wording
from qdebug.checks.lint.python.following import CallArguments, ValueFollower
from qdebug.checks.lint.python.text import ScriptText
from qdebug.checks.lint.python.values import (
    INPLACE_BY_DEFAULT,
    INPLACE_POSITIONS,
    RUNNING_METHODS,
    SPELLINGS,
    CircuitUse,
    Known,
    KnownCircuit,
    spelling_of,
)
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.language.source.python_syntax import last_name, receiver
from qdebug.sdks.spelling import Role, Spelling

# One CNOT from each of several qubits is the right way to take their parity, and then the code tends to say so.
_PARITY = re.compile(r"parity|xor|syndrome|stabili[sz]er|balanced|deutsch|bernstein|secret|dj_|bv_", re.IGNORECASE)
# How one qubit is written, where its value is not known: `q[k]`, `n - 1`, `target`.
_ONE_QUBIT = re.compile(r"(\[[^:\[\]]+\]|[-+] \d+|target|tgt|flag|qubit)$")
_LOOKING_METHODS = ("draw", "to_text_diagram", "depth", "size", "width", "count_ops", "barrier")


def mistakes_in(text: ScriptText) -> list[Diagnostic]:
    finder = _MistakeFinder(text)
    # What was found before an expression that is nested too deeply still holds.
    with suppress(RecursionError):
        finder.follow(text.trees)
        finder.conclude()
    return list(finder.found.values())


class _MistakeFinder(ValueFollower):
    """Follows what the SDKs' calls do to circuits, as each SDK's `Spelling` tells it."""

    def __init__(self, text: ScriptText) -> None:
        super().__init__()
        self.found: dict[tuple[str, ast.AST], Diagnostic] = {}
        self._text = text
        self._circuits: list[KnownCircuit] = []
        # The changes that something read on some turn of a loop, or in some call.
        self._read: set[ast.AST] = set()
        nodes = list(text.nodes())
        self._own_functions = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        self._minds_layout = any(isinstance(node, ast.Attribute) and "layout" in node.attr for node in nodes)
        # Where gates are methods, as in Qiskit, a call such as `x.cx(0, 1)` shows that `x` is a circuit.
        self._method_sdk = next((sdk for sdk in SPELLINGS if sdk.gate_methods and sdk.package in text.sdks), None)

    def conclude(self) -> None:
        """The rules that need to know what became of a circuit."""
        for circuit in self._circuits if self.is_thorough else ():
            if circuit.measure_all and not circuit.may_write_bits:
                self._warn(circuit.measure_all, wording.second_register(self._text.span(circuit.measure_all)))
            unread = [node for node in circuit.unread if node not in self._read]
            if unread and circuit.taken and not circuit.is_shared:
                span, taken = self._text.span(unread[0]), self._text.span(circuit.taken.call)
                self._warn(unread[0], wording.late_gate(span, circuit.taken.verb, taken))

    def _warn(self, node: ast.AST, warning: Diagnostic) -> None:
        self.found.setdefault((warning.code, node), warning)

    # What happens to a circuit

    def _new(self, sdk: Spelling | None, made_by: ast.expr | None = None) -> KnownCircuit:
        self._circuits.append(KnownCircuit("circuit", sdk=sdk, made_by=made_by, made_in=self.uncalled))
        return self._circuits[-1]

    def use(self, value: Known, keeps: bool = False) -> None:
        for item in value.items or ():
            self.use(item, keeps)
        if isinstance(value, KnownCircuit):
            self._read.update(value.unread)
            value.unread, value.taken = [], None
            if keeps:
                value.is_shared = value.may_write_bits = True

    def _use_all(self, arguments: CallArguments, keeps: bool = False) -> None:
        for value in arguments.all():
            self.use(value, keeps)

    def _look_at(self, value: Known) -> None:
        """A gate added after a run may be meant only for a drawing. That is no excuse for a stale transpiled copy."""
        if isinstance(value, KnownCircuit) and value.taken and value.unread and value.taken.verb == "run":
            self.use(value)

    def _take(self, value: Known, taking: CircuitUse) -> None:
        for item in value.items or ():
            self._take(item, taking)
        if isinstance(value, KnownCircuit):
            self.use(value)
            value.taken = taking

    def _add_to(self, circuit: KnownCircuit, node: ast.AST) -> None:
        taken = circuit.taken
        if taken and taken.branches == self.branches[: len(taken.branches)]:
            circuit.unread.append(node)

    # Calls

    def call_function(self, node: ast.Call, path: str, arguments: CallArguments) -> Known:
        package, name = path.partition(".")[0], path.rpartition(".")[2]
        # A cell of a notebook may use `QuantumCircuit` without the cell that imports it.
        sdk = spelling_of(path) or next((s for s in SPELLINGS if s.gate_methods and path == s.circuit_class), None)
        if sdk:
            self._check_angles(node, arguments, sdk, name)
        if name in ("degrees", "rad2deg"):
            return Known("number", degrees=f"from `{name}`")
        if name in ("print", "display") or (package == "qdebug" and name.startswith("assert_")):
            for value in arguments.positional:
                self._look_at(value)
            return Known()
        if name in RUNNING_METHODS and arguments.positional:
            self._take(arguments.positional[0], CircuitUse(node, "run", self.branches))
            return Known()
        role = sdk.role_of(path) if sdk else None
        if sdk is None or role is None:
            # A name straight below a package may be any that is not defined, after `from qiskit import *`.
            self._use_all(arguments, keeps=sdk is None or path.count(".") < 2)
            return Known()
        if role not in ("run", "transpile"):
            self._use_all(arguments)
        return self._made_by(node, sdk, role, arguments)

    def _made_by(self, node: ast.Call, sdk: Spelling, role: Role, arguments: CallArguments) -> Known:
        match role:
            case "circuit":
                circuit = self._new(sdk)
                circuit.has_bits = _declares_bits(node, arguments)
                return circuit
            case "copy":
                is_circuit = isinstance(arguments.at(0, "circuit"), KnownCircuit)
                return self._new(sdk, node) if is_circuit else Known(made_by=node)
            case "operation" | "measurement":
                return Known(role, sdk=sdk, made_by=node)
            case "gate" | "state":
                return Known(role, sdk=sdk)
            case "qubit":
                return Known("bit")
            case "qubit list":
                return Known("list", element=Known("bit"))
            case "qubit register" | "bit register":
                size = (arguments.at(0, "size") or Known()).number
                return Known(
                    "register", size=size if isinstance(size, int) else None, is_classical=role == "bit register"
                )
            case "device":
                return Known("device")
            case "pass manager":
                return Known("routing pass manager" if _moves_qubits(arguments) else "pass manager")
            case "transpile":
                return self._transpiled(node, arguments.at(0, "circuits") or Known(), _moves_qubits(arguments))
            case "run":
                self._take(arguments.at(0, "circuits") or Known(), CircuitUse(node, "run", self.branches))
                return Known()

    def _transpiled(self, node: ast.Call, given: Known, is_laid_out: bool) -> Known:
        self._take(given, CircuitUse(node, "transpiled", self.branches))
        if not isinstance(given, KnownCircuit):
            return Known(made_by=node)
        circuit = self._new(given.sdk, node)
        circuit.may_write_bits = True
        circuit.transpiled_by, circuit.is_laid_out = node, is_laid_out and not self._minds_layout
        return circuit

    def call_value(self, node: ast.Call, callee: Known, arguments: CallArguments) -> Known:
        self._use_all(arguments, keeps=True)
        return Known("operation", sdk=callee.sdk, made_by=node) if _placing_methods(callee) else Known()

    def call_method(self, node: ast.Call, owner: Known, name: str, arguments: CallArguments) -> Known:
        if owner.kind == "unknown" and self._is_surely_a_circuit(node, name, arguments):
            owner = KnownCircuit("circuit", sdk=self._method_sdk, is_shared=True)
            if isinstance(variable := receiver(node), ast.Name):
                self.names[variable.id] = owner
        copying = owner.sdk.copying_methods.get(owner.kind, ()) if owner.sdk else ()
        if (name in copying or name in INPLACE_BY_DEFAULT) and not _is_in_place(name, arguments):
            self.use(owner)
            self._use_all(arguments)
            if isinstance(owner, KnownCircuit):
                copy = self._new(owner.sdk, node)
                copy.may_write_bits = owner.may_write_bits or name != "inverse"
                # The copy may be the one that writes them.
                owner.may_write_bits |= owner.has_bits
                return copy
            return Known(owner.kind, sdk=owner.sdk, made_by=node)
        if isinstance(owner, KnownCircuit) and owner.sdk:
            return self._call_on_circuit(node, owner, owner.sdk, name, arguments)
        if name in RUNNING_METHODS and (given := arguments.at(0, "program")):
            if owner.kind in ("pass manager", "routing pass manager"):
                return self._transpiled(node, given, owner.kind == "routing pass manager")
            self._take(given, CircuitUse(node, "run", self.branches))
        elif not name.startswith("get_"):
            # `get_counts(qc)` and its kin only look up the circuit's name.
            self._use_all(arguments, keeps=True)
        if name in _placing_methods(owner):
            return Known("operation", sdk=owner.sdk, made_by=node)
        return Known("device") if name in ("backend", "least_busy") else Known()

    def _is_surely_a_circuit(self, node: ast.Call, name: str, arguments: CallArguments) -> bool:
        """Whether a value of unknown type is used as only a circuit is, or as something that copies just like one."""
        sdk = self._method_sdk
        if sdk is None or name in self._own_functions or "dag" in ast.unparse(node.func).lower():
            return False
        is_gate = name in sdk.gate_methods - {sdk.measure, sdk.reset, "initialize"} and bool(arguments.positional)
        return is_gate or name in ("compose", "assign_parameters", "bind_parameters")

    def _call_on_circuit(
        self, node: ast.Call, circuit: KnownCircuit, sdk: Spelling, name: str, arguments: CallArguments
    ) -> Known:
        self._use_all(arguments)
        # `initialize` checks its vector, which may be all that the call is for.
        if (name in sdk.gate_methods or name in sdk.adding_methods) and name != "initialize":
            self._add_to(circuit, node)
        elif name in _LOOKING_METHODS:
            self._look_at(circuit)
        else:
            self.use(circuit)
        if not sdk.gate_methods:
            return Known("register", is_classical=True) if name == "declare" else Known()
        self._check_angles(node, arguments, sdk, name)
        if sdk.broadcasts and sdk.gate_named(name) == ("x", 1):
            self._check_controls(node, arguments)
        if name in sdk.gate_methods and circuit.is_laid_out and circuit.transpiled_by:
            circuit.is_laid_out = False
            self._warn(node, wording.moved_qubits(self._text.span(node), self._text.span(circuit.transpiled_by)))
        add_bits = arguments.at(1, "add_bits")
        if name == "measure_all" and circuit.has_bits and arguments.is_complete and (not add_bits or add_bits.number):
            circuit.measure_all = node
        elif _may_write_bits(sdk, name, arguments):
            circuit.may_write_bits = True
        if name == sdk.measure:
            return Known("measurement")
        return Known("gate", sdk=sdk) if name in sdk.converting_methods else Known()

    def attribute(self, owner: Known, name: str) -> Known:
        if owner.kind == "circuit" and name in ("qubits", "clbits"):
            return Known("list", element=Known("bit", is_classical=name == "clbits"))
        if name not in ("num_qubits", "name"):
            self.use(owner, keeps=name == "data")
        return Known("number") if name == "num_qubits" else Known()

    def combine(self, node: ast.BinOp | ast.AugAssign, left: Known, right: Known) -> Known:
        self.use(right)
        if isinstance(node, ast.AugAssign):
            if not isinstance(left, KnownCircuit):
                return Known(left.kind if left.kind in ("list", "number") else "unknown")
            left.may_write_bits = True
            self._add_to(left, node)
            return left
        self.use(left)
        if isinstance(left, KnownCircuit):
            left.may_write_bits = True
            return KnownCircuit("circuit", sdk=left.sdk, made_by=node, may_write_bits=True)
        if not isinstance(node.op, ast.Pow):
            return Known()
        if left.kind == "operation":
            return Known("operation", sdk=left.sdk, made_by=node)
        if _placing_methods(left):
            return Known("gate", sdk=left.sdk)
        owners = (sdk for sdk in SPELLINGS if left.path.removeprefix(f"{sdk.package}.") in sdk.constant_gates)
        return next((Known("gate", sdk=sdk) for sdk in owners), Known())

    # The rules that one statement decides

    def discard(self, statement: ast.Expr, value: Known) -> None:
        node = statement.value
        if value.made_by is not node or self.expects_error or self._text.is_shown(statement):
            self._look_at(value)
        elif value.kind in ("operation", "measurement"):
            self._warn(node, wording.unadded_operation(self._text.span(node)))
        elif _lacks_inplace(node) or not self._text.is_last(statement):
            # A script may end with such a call only to see whether it raises.
            self._warn(node, wording.discarded_copy(self._text.span(node), node))

    def test(self, node: ast.expr, value: Known, other: ast.expr | None) -> None:
        if other is None:
            # A name may stand for an optional argument, and a register is true if it has bits.
            is_wrong = value.kind == "measurement" or (value.kind == "bit" and isinstance(node, ast.Subscript))
        else:
            is_outcome = isinstance(other, ast.Constant) and re.fullmatch(r"\d+|True|False", str(other.value))
            is_wrong = bool(is_outcome) and value.kind in ("bit", "register", "measurement")
        if is_wrong:
            self._warn(node, wording.python_condition(self._text.span(node), value, self._method_sdk))

    def _check_angles(self, node: ast.Call, arguments: CallArguments, sdk: Spelling, name: str) -> None:
        count = sdk.angles.get(name, 0)
        given = list(zip(node.args, arguments.positional[:count], strict=False))
        named = [each for each in node.keywords if count and each.arg in sdk.angle_keywords]
        for argument, value in [*given, *((each.value, arguments.named[str(each.arg)]) for each in named)]:
            if value.degrees:
                shown = value.degrees if value.number is None else f"{value.number:g}"
                self._warn(node, wording.degrees(self._text.span(argument), shown))

    def _check_controls(self, node: ast.Call, arguments: CallArguments) -> None:
        controls, target = arguments.at(0, "control_qubit"), arguments.at(1, "target_qubit")
        if controls is None or target is None or len(node.args) < 2:
            return
        is_several = controls.kind == "list" and controls.length not in (0, 1)
        is_several |= controls.kind == "register" and (controls.length or 0) > 1
        is_one = target.kind in ("number", "bit") or target.length == 1
        if target.kind == "unknown":
            is_one = bool(_ONE_QUBIT.search(ast.unparse(node.args[1])))
        span = self._text.span(node)
        nearby = [span.source.line_text(line) for line in range(max(span.line - 1, 1), span.line + 1)]
        if is_several and is_one and not _PARITY.search(" ".join([*nearby, *(f.name for f in self.functions)])):
            self._warn(node, wording.control_list(span, node))


def _placing_methods(value: Known) -> frozenset[str]:
    """The methods that put a gate on qubits. They are there only if a call of the gate does that too, as in Cirq."""
    return value.sdk.placing_methods if value.kind == "gate" and value.sdk else frozenset()


def _declares_bits(node: ast.Call, arguments: CallArguments) -> bool:
    """Whether a new circuit gets classical bits: as a register, or by their number after that of the qubits."""
    given = arguments.positional
    if len(given) == 2 and given[1].kind == "number" and given[1].number != 0:
        return True
    if len(node.args) == 2 and ast.unparse(node.args[0]) == ast.unparse(node.args[1]):
        return True
    return any(each.is_classical and each.size != 0 for each in given)


def _is_in_place(name: str, arguments: CallArguments) -> bool:
    """Whether a method changes its own object. Where that cannot be told, it is taken to."""
    given = arguments.at(INPLACE_POSITIONS.get(name, len(arguments.positional)), "inplace")
    if given:
        return given.number != 0
    return name in INPLACE_BY_DEFAULT or (name in INPLACE_POSITIONS and not arguments.is_complete)


def _lacks_inplace(node: ast.expr) -> bool:
    """Whether it calls a method that changes its own object only with `inplace=True`."""
    name = last_name(node) if isinstance(node, ast.Call) else ""
    return name in INPLACE_POSITIONS and name not in INPLACE_BY_DEFAULT


def _may_write_bits(sdk: Spelling, name: str, arguments: CallArguments) -> bool:
    if name == "compose":
        other = arguments.at(0, "other")
        return not isinstance(other, KnownCircuit) or other.may_write_bits or other.is_shared
    if name == "append":
        return len(arguments.all()) != 2
    return name == sdk.measure or name not in (*sdk.gate_methods, *_LOOKING_METHODS, "to_gate")


def _moves_qubits(arguments: CallArguments) -> bool:
    """Whether a compiler is given a device, or the shape of one."""
    backend = arguments.at(1, "backend") or Known()
    return backend.kind == "device" or not arguments.named.keys().isdisjoint({"coupling_map", "initial_layout"})
