"""The rules that read a script's text, so that they work even if it cannot run."""

from __future__ import annotations

import ast
import re
from contextlib import suppress

from qdebug.checks.lint.python import knowledge as sdk
from qdebug.checks.lint.python import wording
from qdebug.checks.lint.python.following import CallArguments, ValueFollower
from qdebug.checks.lint.python.knowledge import Known, KnownCircuit, Taking
from qdebug.checks.lint.python.text import ScriptText
from qdebug.language.source.diagnostics import Diagnostic

# One CNOT from each of several qubits is the right way to take their parity, and then the code tends to say so.
_PARITY = re.compile(r"parity|xor|syndrome|stabili[sz]er|balanced|deutsch|bernstein|secret|dj_|bv_", re.IGNORECASE)
# How one qubit is written, where its value is not known: `q[k]`, `n - 1`, `target`.
_ONE_QUBIT = re.compile(r"(\[[^:\[\]]+\]|[-+] \d+|target|tgt|flag|qubit)$")
_DEVICE = re.compile(r"Fake[A-Z]\w*|GenericBackendV2|least_busy")
_LOOKING_METHODS = ("draw", "to_text_diagram", "depth", "size", "width", "count_ops", "barrier")


def mistakes_in(text: ScriptText) -> list[Diagnostic]:
    finder = _MistakeFinder(text)
    # What was found before an expression that is nested too deeply still holds.
    with suppress(RecursionError):
        finder.follow(text.trees)
        finder.conclude()
    return list(finder.found.values())


class _MistakeFinder(ValueFollower):
    """Knows what the SDKs' calls do to circuits."""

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
        self._uses_qiskit = "qiskit" in text.sdks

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

    def _new(self, kind: sdk.Kind, made_by: ast.expr | None = None) -> KnownCircuit:
        self._circuits.append(KnownCircuit(kind, made_by=made_by, made_in=self.uncalled))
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
        """To draw a circuit after its run may be the point of a change. It does not help a stale transpiled copy."""
        if isinstance(value, KnownCircuit) and value.taken and value.unread and value.taken.verb == "run":
            self.use(value)

    def _take(self, value: Known, taking: Taking) -> None:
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
        if package.startswith(sdk.SDK_PACKAGES):
            self._check_angles(node, arguments, sdk.GATE_ANGLES.get(name, 0))
        if name in ("degrees", "rad2deg"):
            return Known("number", degrees=f"from `{name}`")
        if name in ("print", "display") or (package == "qdebug" and name.startswith("assert_")):
            for value in arguments.positional:
                self._look_at(value)
            return Known()
        if name in sdk.RUNNING_METHODS and arguments.positional:
            self._take(arguments.positional[0], Taking(node, "run", self.branches))
            return Known()
        found = None
        if package.startswith("qiskit") or path == "QuantumCircuit":
            found = self._call_qiskit(node, path, arguments)
        elif package == "cirq":
            found = self._call_cirq(node, path.split(".")[1:], arguments)
        elif package == "pyquil" and name == "Program":
            found = self._new("program")
        elif path.startswith("pyquil.gates."):
            found = Known("measurement" if name == "MEASURE" else "operation", made_by=node)
        if name not in ("transpile", "execute") or found is None:
            # A name straight below a package may be any that is not defined, after `from qiskit import *`.
            is_the_sdks = package.startswith(sdk.SDK_PACKAGES) and path.count(".") > 1
            self._use_all(arguments, keeps=found is None and not is_the_sdks)
        return found or Known()

    def _call_qiskit(self, node: ast.Call, path: str, arguments: CallArguments) -> Known | None:
        name = path.rpartition(".")[2]
        first = arguments.at(0, "size" if name.endswith("Register") else "circuits") or Known()
        if name == "QuantumCircuit":
            circuit, given = self._new("circuit"), arguments.positional
            counts_bits = len(given) == 2 and given[1].kind == "number" and given[1].number != 0
            counts_bits |= len(node.args) == 2 and ast.unparse(node.args[0]) == ast.unparse(node.args[1])
            circuit.has_bits = counts_bits or any(each.is_classical and each.size != 0 for each in given)
            return circuit
        if name in ("QuantumRegister", "AncillaRegister", "ClassicalRegister"):
            size = first.number if isinstance(first.number, int) else None
            return Known("register", size=size, is_classical=name == "ClassicalRegister")
        if name == "execute":
            self._take(first, Taking(node, "run", self.branches))
            return Known()
        if name == "transpile":
            return self._transpiled(node, first, _moves_qubits(arguments, 1))
        if name == "generate_preset_pass_manager":
            return Known("device" if _moves_qubits(arguments, 1) else "unknown", path=name)
        if _DEVICE.fullmatch(name):
            return Known("device")
        if name in ("Statevector", "DensityMatrix") or path.endswith(("Statevector.from_label", ".from_instruction")):
            return Known("state")
        return Known("gate") if ".circuit.library." in path else None

    def _transpiled(self, node: ast.Call, given: Known, is_laid_out: bool) -> Known:
        self._take(given, Taking(node, "transpiled", self.branches))
        if not isinstance(given, KnownCircuit):
            return Known(made_by=node)
        circuit = self._new("circuit", node)
        circuit.may_write_bits = True
        circuit.transpiled_by, circuit.is_laid_out = node, is_laid_out and not self._minds_layout
        return circuit

    def _call_cirq(self, node: ast.Call, names: list[str], arguments: CallArguments) -> Known | None:
        name, first = names[-1] if names else "", arguments.at(0, "circuit") or Known()
        if name == "Circuit":
            return self._new("cirq-circuit")
        if name in sdk.CIRQ_COPIERS:
            return self._new("cirq-circuit", node) if first.kind == "cirq-circuit" else Known(made_by=node)
        if name in sdk.CIRQ_QUBITS:
            return Known("bit")
        if name == "range" and names[0] in sdk.CIRQ_QUBITS:
            return Known("list", element=Known("bit"))
        if name in sdk.CIRQ_GATES | sdk.CIRQ_OPERATIONS or (name in ("on", "on_each") and names[0] in sdk.CIRQ_GATES):
            return Known("measurement" if name == "measure" else "operation", made_by=node)
        return Known("cirq-gate") if name in sdk.GATE_ANGLES or name.endswith("PowGate") else None

    def call_value(self, node: ast.Call, callee: Known, arguments: CallArguments) -> Known:
        self._use_all(arguments, keeps=True)
        return Known("operation", made_by=node) if callee.kind == "cirq-gate" else Known()

    def call_method(self, node: ast.Call, owner: Known, name: str, arguments: CallArguments) -> Known:
        if owner.kind == "unknown" and self._is_surely_a_circuit(node, name, arguments):
            owner = KnownCircuit("circuit", is_shared=True)
            if isinstance(node.func, ast.Attribute) and isinstance(node.func.value, ast.Name):
                self.names[node.func.value.id] = owner
        is_in_place = _is_in_place(name, arguments)
        if not is_in_place and (name in sdk.COPYING_METHODS.get(owner.kind, ()) or name in sdk.INPLACE_BY_DEFAULT):
            self.use(owner)
            self._use_all(arguments)
            if isinstance(owner, KnownCircuit):
                copy = self._new(owner.kind, node)
                copy.may_write_bits = owner.may_write_bits or name != "inverse"
                # The copy may be the one that writes them.
                owner.may_write_bits |= owner.has_bits
                return copy
            return Known(owner.kind, made_by=node)
        if isinstance(owner, KnownCircuit):
            return self._call_on_circuit(node, owner, name, arguments)
        if name in sdk.RUNNING_METHODS and (given := arguments.at(0, "program")):
            if owner.path == "generate_preset_pass_manager":
                return self._transpiled(node, given, owner.kind == "device")
            self._take(given, Taking(node, "run", self.branches))
        elif not name.startswith("get_"):
            # `get_counts(qc)` and its kin only look up the circuit's name.
            self._use_all(arguments, keeps=True)
        if (owner.kind, name) in (("cirq-gate", "on"), ("cirq-gate", "on_each")) or (
            owner.kind == "operation" and name in ("controlled_by", "with_classical_controls")
        ):
            return Known("operation", made_by=node)
        return Known("device") if name in ("backend", "least_busy") else Known()

    def _is_surely_a_circuit(self, node: ast.Call, name: str, arguments: CallArguments) -> bool:
        """Whether a value of unknown type is used as only Qiskit's circuits are, or as what copies just like them."""
        if not self._uses_qiskit or name in self._own_functions or "dag" in ast.unparse(node.func).lower():
            return False
        is_gate = name in sdk.QISKIT_GATES - {"measure", "reset", "initialize"} and bool(arguments.positional)
        return is_gate or name in ("compose", "assign_parameters", "bind_parameters")

    def _call_on_circuit(self, node: ast.Call, circuit: KnownCircuit, name: str, arguments: CallArguments) -> Known:
        self._use_all(arguments)
        # `initialize` checks its vector, which may be all that the call is for.
        if name in sdk.ADDING_METHODS[circuit.kind] and name != "initialize":
            self._add_to(circuit, node)
        elif name in _LOOKING_METHODS:
            self._look_at(circuit)
        else:
            self.use(circuit)
        if circuit.kind != "circuit":
            return Known("register", is_classical=True) if name == "declare" else Known()
        self._check_angles(node, arguments, sdk.QISKIT_ANGLES.get(name, 0))
        if name in ("cx", "cnot"):
            self._check_controls(node, arguments)
        if name in sdk.QISKIT_GATES and circuit.is_laid_out and circuit.transpiled_by:
            circuit.is_laid_out = False
            self._warn(node, wording.moved_qubits(self._text.span(node), self._text.span(circuit.transpiled_by)))
        add_bits = arguments.at(1, "add_bits")
        if name == "measure_all" and circuit.has_bits and arguments.is_complete and (not add_bits or add_bits.number):
            circuit.measure_all = node
        elif _may_write_bits(name, arguments):
            circuit.may_write_bits = True
        if name == "measure":
            return Known("measurement")
        return Known("gate") if name in ("to_gate", "to_instruction") else Known()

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
            return KnownCircuit(left.kind, made_by=node, may_write_bits=True)
        if isinstance(node.op, ast.Pow) and left.kind == "operation":
            return Known("operation", made_by=node)
        is_cirq_gate = left.kind == "cirq-gate" or left.path.removeprefix("cirq.") in sdk.CIRQ_GATES
        return Known("cirq-gate") if is_cirq_gate and isinstance(node.op, ast.Pow) else Known()

    # The rules that one statement decides

    def discard(self, statement: ast.Expr, value: Known) -> None:
        node = statement.value
        if value.made_by is not node or self.expects_error or self._text.is_shown(statement):
            self._look_at(value)
        elif value.kind in ("operation", "measurement"):
            self._warn(node, wording.unadded_operation(self._text.span(node)))
        elif _has_inplace(node) or not self._text.is_last(statement):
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
            self._warn(node, wording.python_condition(self._text.span(node), value, self._uses_qiskit))

    def _check_angles(self, node: ast.Call, arguments: CallArguments, count: int) -> None:
        given = list(zip(node.args, arguments.positional[:count], strict=False))
        named = [each for each in node.keywords if count and each.arg in sdk.ANGLE_KEYWORDS]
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


def _is_in_place(name: str, arguments: CallArguments) -> bool:
    """Also where that cannot be told."""
    given = arguments.at(sdk.INPLACE_POSITIONS.get(name, 0 if name in sdk.INPLACE_BY_DEFAULT else 99), "inplace")
    if given:
        return given.number != 0
    return name in sdk.INPLACE_BY_DEFAULT or (name in sdk.INPLACE_POSITIONS and not arguments.is_complete)


def _has_inplace(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in sdk.INPLACE_POSITIONS


def _may_write_bits(name: str, arguments: CallArguments) -> bool:
    if name == "compose":
        other = arguments.at(0, "other")
        return not isinstance(other, KnownCircuit) or other.may_write_bits or other.is_shared
    if name == "append":
        return len(arguments.all()) != 2
    return name == "measure" or name not in (*sdk.QISKIT_GATES, *_LOOKING_METHODS, "to_gate")


def _moves_qubits(arguments: CallArguments, backend_position: int) -> bool:
    backend = arguments.at(backend_position, "backend") or Known()
    return backend.kind == "device" or not arguments.named.keys().isdisjoint({"coupling_map", "initial_layout"})
