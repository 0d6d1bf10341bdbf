"""Edits of calls: the gate or function, its arguments and options, controls, inverses, and results that are lost."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import pairwise

from qdebug.language.gates.mistakes import ReorderOperands, backwards, exchanges
from qdebug.language.source.text import Span
from qdebug.repair.script.context import WatchedFile, parameters_of
from qdebug.repair.script.propose.edit import Rewrite, ScriptEdit, edited, rewritten
from qdebug.repair.script.propose.names import ANGLES, CONTROLLED, MULTI_CONTROLLED, rivals
from qdebug.repair.script.propose.numbers import is_operand
from qdebug.repair.script.propose.values import without
from qdebug.repair.script.tree import ATOM, Function, integer, is_operation, last_name, own_nodes, receiver
from qdebug.repair.script.watching import UNITARY, SeenValues, Sort
from qdebug.repair.text.edits import TextEdit

# Options that people forget, by the function that takes them.
_OPTIONS = {
    "compose": {"front=True": 1.6},
    "measure_all": {"add_bits=False": 1.0},
    "QFT": {"inverse=True": 1.05, "do_swaps=False": 1.2},
    "synth_qft_full": {"inverse=True": 1.05, "do_swaps=False": 1.2},
    "qft": {"inverse=True": 1.05, "without_reverse=True": 1.2},
    "enumerate": {"start=1": 1.15},
    "sorted": {"reverse=True": 1.3},
    "linspace": {"endpoint=False": 1.3},
    "control": {"ctrl_state=0": 1.5},
    **{name: {"ctrl_state=0": 1.6} for name in ("cx", "ccx", "mcx", "cz", "cry")},
    **{name: {"control_values=[0]": 1.6} for name in ("controlled", "controlled_by")},
}
_IN_PLACE = ("compose", "assign_parameters", "tensor", "measure_all", "measure_active", "remove_final_measurements")
_HARMLESS = ("name", "label", "annotated", "key", "dtype", "seed", "shots")
_ONLY_CONVERTS = ("list", "tuple", "float", "len", "range", "reversed", "enumerate", "to_gate", "to_instruction")
_INVERTING = ("inverse", "dagger")
_MOST_ARGUMENTS = 6
_ALIKE = [{Sort.INT, Sort.REAL}, {Sort.INT, Sort.QUBIT, Sort.QUBITS, Sort.INTS}, UNITARY, {Sort.BITS, Sort.TEXT}]


def call_edits(file: WatchedFile, node: ast.expr) -> Iterator[ScriptEdit]:
    if isinstance(node, (ast.Name, ast.Attribute)):
        yield from _renamings(file, node)
    if file.sort(node) in UNITARY or file.sort(node) is Sort.ITERATOR:
        yield from _operation_edits(file, node)
    if isinstance(node, ast.Call):
        yield from _argument_orders(file, node)
        yield from _option_edits(file, node)
        yield from _control_edits(file, node)
        yield from _unwrappings(file, node)
        if last_name(node) in ("measure_all", "measure_active") and (circuit := receiver(node)):
            calls = ((0.95, f"{file.tree.text(circuit)}.measure({each})") for each in measurement_maps(file, node))
            yield from rewritten(file, "change-measurement", node, calls)
    if isinstance(file.tree.parents[node], ast.Expr):
        yield from _lost_results(file, node)


def inverted(file: WatchedFile, node: ast.expr) -> str | None:
    """The inverse of a circuit, a gate or an operation, in its SDK's words."""
    tree, seen = file.tree, file.seen(node)
    if isinstance(node, ast.Call) and last_name(node) in _INVERTING:
        return tree.text(node.args[0] if node.args else receiver(node) or node)
    if is_operation(node, ast.Pow) and integer(node.right) == -1:
        return tree.text(node.left)
    sdk = seen.sdk or file.sdk
    if sdk == "cirq":
        if seen.sort in (Sort.GATE, Sort.OPERATION) and not isinstance(node, ast.BinOp):
            return tree.joined(tree.text(node), "**", "-1")
        return f"{file.imports.spell('inverse', 'cirq')}({tree.text(node)})"
    if seen.sort in (Sort.OPERATIONS, Sort.ITERATOR):
        return None
    return f"{tree.text(node, ATOM)}.{'inverse' if sdk == 'qiskit' else 'dagger'}()"


def qubit_expressions(file: WatchedFile, node: ast.AST, is_after: bool = False) -> dict[str, SeenValues]:
    """The ways to name qubits at a place: variables, and the operands that the function's gates have."""
    tree, scope = file.tree, file.scope(node, is_after)
    found = file.expressions(node, [Sort.QUBIT, Sort.QUBITS], is_after)
    function = tree.function_of(node)
    for statement in (each for each in file.building if tree.function_of(each) is function or "self" in scope):
        for each in own_nodes(statement):
            is_named = file.sort(each) in (Sort.INT, Sort.INTS, Sort.QUBIT, Sort.QUBITS) and is_operand(file, each)
            if is_named and not isinstance(tree.parents[each], ast.Subscript) and not _is_bit(file, each):
                names = {name.id for name in ast.walk(each) if isinstance(name, ast.Name)}
                is_visible = tree.function_of(statement) is function or "self" in names
                if is_visible and names - {"range", "len", "list"} <= scope.keys():
                    found.setdefault(tree.text(each), file.seen(each))
    return found


def measurement_maps(file: WatchedFile, node: ast.AST, is_after: bool = False) -> Iterator[str]:
    """Arguments for Qiskit's `measure`: qubits, and as many bits."""
    registers = file.expressions(node, [Sort.QUBITS, Sort.INTS], is_after)
    for bits, seen in file.expressions(node, [Sort.CLBITS], is_after).items():
        yield from (f"{qubits}, {bits}" for qubits, each in registers.items() if each.size == seen.size)
    for size, length in file.sizes(node, is_after).items():
        yield f"range({size}), range({size})"
        yield from (f"{qubits}, range({size})" for qubits, each in registers.items() if each.size == length)
    for call in (each for statement in file.building for each in own_nodes(statement) if isinstance(each, ast.Call)):
        if last_name(call) == "QuantumCircuit" and len(call.args) == 2 and file.sort(call.args[1]) is Sort.INT:
            yield f"range({file.tree.text(call.args[1])}), range({file.tree.text(call.args[1])})"


def _is_bit(file: WatchedFile, node: ast.AST) -> bool:
    call = next(each for each in file.tree.ancestors(node) if isinstance(each, ast.Call))
    if last_name(call) == "measure" and file.sort(receiver(call)) is Sort.CIRCUIT:
        return not call.args or node not in ast.walk(call.args[0])
    return last_name(call) in ("if_test", "c_if", "declare", "while_loop")


def _renamed(file: WatchedFile, node: ast.expr, name: str) -> TextEdit | None:
    """None for a variable of the script's own that only happens to have a gate's name."""
    span = file.tree.span(node)
    if isinstance(node, ast.Attribute):
        return TextEdit(Span(span.source, span.end - len(node.attr), span.end), name)
    if module := file.imports.module_of(last_name(node)):
        return TextEdit(span, file.imports.spell(name, module))
    return TextEdit(span, name) if name in ("int", "round", "min", "max", "any", "all") else None


def _renamings(file: WatchedFile, node: ast.Name | ast.Attribute) -> Iterator[ScriptEdit]:
    name, parent = last_name(node), file.tree.parents[node]
    call = parent if isinstance(parent, ast.Call) and parent.func is node else None
    others = dict(rivals(name))
    if isinstance(node, ast.Attribute) and last_name(node.value) == "self":
        others = {}
    if call and name in MULTI_CONTROLLED and any(file.seen(each).size > 1 for each in call.args):
        others[MULTI_CONTROLLED[name]] = 0.8
    if call:
        others |= {single: 1.4 for single, multiple in MULTI_CONTROLLED.items() if name == multiple}
    is_gate = file.sort(node) in UNITARY or file.sort(call) in UNITARY or file.sort(receiver(call)) is Sort.CIRCUIT
    for other, cost in others.items():
        if edit := _renamed(file, node, other):
            yield edited(file, "replace-gate" if is_gate else "replace-function", cost, node, edit)
    if call and (function := file.tree.functions.get(name)):
        span = file.tree.span(node)
        for other, rival in file.tree.functions.items():
            is_alike = len(parameters_of(rival)) == len(parameters_of(function))
            if is_alike and rival not in (function, file.tree.function_of(node)):
                edit = TextEdit(Span(span.source, span.end - len(name), span.end), other)
                yield edited(file, "replace-function", 1.6 if file.has_run(rival.body[-1]) else 1.1, node, edit)


def _operation_edits(file: WatchedFile, node: ast.expr) -> Iterator[ScriptEdit]:
    tree, seen, parent = file.tree, file.seen(node), file.tree.parents[node]
    text = tree.text(node, ATOM)
    is_receiver = isinstance(parent, ast.Attribute) and parent.attr not in (
        "control",
        "to_gate",
        "to_instruction",
        "on",
    )
    is_called = isinstance(parent, ast.Call) and node is parent.func
    if is_receiver or is_called or isinstance(parent, (ast.Expr, ast.For, ast.comprehension)):
        return
    is_empty = isinstance(node, ast.Call) and last_name(node) in ("QuantumCircuit", "Circuit", "Program")
    if is_empty and isinstance(parent, ast.Assign):
        return
    if seen.sort is Sort.ITERATOR and last_name(node) not in tree.functions:
        return
    if inverse := inverted(file, node):
        # What a function returns serves all its callers, so it is the caller that forgets to invert it.
        cost = 1.3 if isinstance(parent, (ast.Return, ast.Attribute)) else 0.95 if len(inverse) < len(text) else 1.0
        yield from rewritten(file, "invert", node, [(cost, inverse)])
    rewrites: list[Rewrite] = []
    if seen.sort is Sort.CIRCUIT and not isinstance(node, ast.Call):
        rewrites.append((1.0 if isinstance(parent, ast.Assign) else 1.3, f"{text}.copy()"))
    if seen.sort is Sort.CIRCUIT and seen.sdk == "qiskit":
        rewrites.append((1.5, f"{text}.reverse_bits()"))
    powers = [
        tree.joined("2", "**", name)
        for name in sorted(tree.loop_variables(node) & file.expressions(node, [Sort.INT]).keys())
    ]
    if seen.sdk == "qiskit":
        rewrites += [(1.5, f"{text}.power({power})") for power in powers]
    elif seen.sdk == "cirq" and seen.sort in (Sort.GATE, Sort.OPERATION) and not isinstance(node, ast.BinOp):
        rewrites += [(1.5, tree.joined(text, "**", power)) for power in powers]
        rewrites += [(1.8, tree.joined(text, "**", power)) for power in ("0.5", "-0.5", "2")]
    if isinstance(node, ast.Call) and seen.sdk == "cirq" and last_name(node) in ("rx", "ry", "rz") and node.args:
        # Under a control, the phase by which a rotation differs from a power matters.
        gate = file.imports.spell(f"{last_name(node)[1].upper()}PowGate", "cirq")
        rewrites.append(
            (1.4, f"{gate}(exponent={tree.joined(tree.text(node.args[0]), '/', file.imports.maths('pi'))})")
        )
    yield from rewritten(file, "change-modifier", node, rewrites)
    if seen.sort is Sort.OPERATION:
        method = "controlled_by" if seen.sdk == "cirq" else "controlled"
        controls = (name for name, each in qubit_expressions(file, node).items() if each.sort in (Sort.QUBIT, Sort.INT))
        yield from rewritten(file, "add-control", node, ((1.75, f"{text}.{method}({name})") for name in controls))
        if seen.sdk == "cirq":
            conditions = ((1.4, f"{text}.with_classical_controls({key})") for key in measurement_keys(file))
            yield from rewritten(file, "add-condition", node, conditions)


def measurement_keys(file: WatchedFile) -> list[str]:
    keywords = (each for statement in file.building for each in own_nodes(statement) if isinstance(each, ast.keyword))
    return list(dict.fromkeys(file.tree.text(each.value) for each in keywords if each.arg == "key"))


def _argument_orders(file: WatchedFile, call: ast.Call) -> Iterator[ScriptEdit]:
    tree = file.tree
    values = [*call.args, *(each.value for each in call.keywords if each.arg and each.arg not in _HARMLESS)]
    sorts = [file.sort(each.value if isinstance(each, ast.Starred) else each) for each in values]
    if last_name(call) == "range":
        return
    if len(values) > _MOST_ARGUMENTS or (values and all(sort in UNITARY for sort in sorts)):
        for first, second in pairwise(values):
            yield edited(file, "exchange-operands", 1.2, call, *tree.exchange(first, second))
        return
    count, angles = len(values), ANGLES.get(last_name(call), 0)
    orders = dict.fromkeys(exchanges(count), 0.0)
    if count > 2:
        places = tuple(range(count))
        orders = dict.fromkeys([places[1:] + places[:1], places[-1:] + places[:-1], backwards(count)], 0.15) | orders
    is_gate = any(is_operand(file, each) for each in values)
    for order, extra in orders.items():
        moves = [(old, new) for old, new in enumerate(order) if old != new]
        is_alike = all(_are_alike(sorts[old], sorts[new]) and (old < angles) == (new < angles) for old, new in moves)
        if is_alike or (last_name(call) == "zip" and count == 2):
            texts = ReorderOperands(order).operands(tuple(map(tree.text, values)))
            edits = (TextEdit(tree.span(values[old]), texts[old]) for old, _ in moves)
            kind = (
                "exchange-control"
                if is_gate and last_name(call).lower().startswith(("c", "mc"))
                else "exchange-operands"
            )
            yield edited(file, kind, (0.95 if is_gate else 1.1) + extra, call, *edits)


def _are_alike(first: Sort, second: Sort) -> bool:
    return first is second or any({first, second} <= group for group in _ALIKE)


def _with_argument(file: WatchedFile, call: ast.Call, text: str) -> TextEdit:
    given = sorted((file.tree.span(each) for each in (*call.args, *call.keywords)), key=lambda span: span.start)
    source, closing = file.tree.source, file.tree.span(call).end - 1
    if not given:
        return TextEdit(Span(source, closing, closing), text)
    # The last argument may be in brackets of its own.
    end = given[-1].end + source.text[given[-1].end : closing].rfind(")") + 1
    return TextEdit(Span(source, end, end), f", {text}")


def _option_edits(file: WatchedFile, call: ast.Call) -> Iterator[ScriptEdit]:
    tree, name = file.tree, last_name(call)
    given = {each.arg for each in call.keywords}
    function = (
        tree.functions.get(name) if isinstance(call.func, ast.Name) or last_name(receiver(call)) != "cirq" else None
    )
    options = _defaulted(file, call, function) if function else dict(_OPTIONS.get(name, {}))
    if name == "compose" and len(call.args) == 1:
        options |= {f"qubits={each}": 1.2 for each in file.expressions(call, [Sort.QUBITS, Sort.INTS])}
    if name == "control":
        options |= {f"ctrl_state={each}": 1.4 for each in file.expressions(call, [Sort.BITS, Sort.INT])}
    for option, cost in options.items():
        if option.partition("=")[0] not in given:
            yield edited(file, "change-argument", cost, call, _with_argument(file, call, option))
    items: list[ast.AST] = [*call.args, *call.keywords]
    is_sequence = all(file.sort(each) in UNITARY for each in call.args) or name in ("controlled_by", "measure")
    for index, item in enumerate(items):
        is_option = isinstance(item, ast.keyword) and item.arg not in (*_HARMLESS, "inplace")
        if is_option or (
            len(call.args) > 1 and not isinstance(item, ast.keyword) and (is_sequence or name == "enumerate")
        ):
            edit = without(tree, items, index) if len(items) > 1 else TextEdit(tree.span(item), "")
            yield edited(file, "change-argument", 1.2 if is_option else 1.4, call, edit)
    if name == "assign_parameters" and call.args and file.sort(call.args[0]) is Sort.REALS:
        # A list is bound in the alphabetical order of the parameters' names.
        pairs = (f"dict(zip({each}, {tree.text(call.args[0])}))" for each in file.expressions(call, [Sort.REALS]))
        yield from rewritten(file, "change-argument", call.args[0], ((1.1, each) for each in pairs))


def _defaulted(file: WatchedFile, call: ast.Call, function: Function) -> dict[str, float]:
    """Values for the parameters of the script's own function that a call leaves at their defaults."""
    signature = function.args
    names = [each.arg for each in signature.args if each.arg != "self"]
    defaults = dict(zip(names[::-1], signature.defaults[::-1], strict=False))
    defaults |= {
        each.arg: value for each, value in zip(signature.kwonlyargs, signature.kw_defaults, strict=True) if value
    }
    found = {}
    for name, default in defaults.items():
        if name in names[: len(call.args)]:
            continue
        if isinstance(default, ast.Constant) and isinstance(default.value, bool):
            found[f"{name}={not default.value}"] = 1.05
        elif integer(default) == 1:
            found[f"{name}=-1"] = 1.3
        found |= {f"{name}={each}": 1.6 for each in file.expressions(call, [file.sort(default)])}
        if name in file.scope(call):
            found[f"{name}={name}"] = 1.0
    return found


def _control_edits(file: WatchedFile, call: ast.Call) -> Iterator[ScriptEdit]:
    tree, name = file.tree, last_name(call)
    first = ANGLES.get(name, 0)
    operands = call.args[first:]
    if not operands or not is_operand(file, operands[0]):
        return
    if name == "controlled_by":
        for control, seen in qubit_expressions(file, call).items():
            added = control if seen.sort is Sort.QUBIT else f"*{control}"
            yield edited(
                file, "add-control", 1.4, call, TextEdit(tree.span(operands[0]), f"{added}, {tree.text(operands[0])}")
            )
    if name in CONTROLLED and (rename := _renamed(file, call.func, CONTROLLED[name])):
        for control, seen in qubit_expressions(file, call).items():
            if seen.sort in (Sort.INT, Sort.QUBIT) and control not in map(tree.text, operands):
                edit = TextEdit(tree.span(operands[0]), f"{control}, {tree.text(operands[0])}")
                yield edited(file, "add-control", 1.5, call, rename, edit)
    plain = next((plain for plain, each in CONTROLLED.items() if each == name.replace("TOFFOLI", "CCNOT")), None)
    if plain and (rename := _renamed(file, call.func, plain)):
        for index in range(len(operands) - 1):
            yield edited(file, "drop-control", 1.7, call, rename, without(tree, call.args, first + index))
    if name in ("cz", "mcx") and len(operands) == 2 and (circuit := receiver(call)):
        arguments = ", ".join([file.imports.maths("pi"), *map(tree.text, operands)])
        cost = 1.0 if name == "cz" and file.seen(operands[0]).size > 1 else 1.5
        yield from rewritten(file, "replace-gate", call, [(cost, f"{tree.text(circuit)}.mcp({arguments})")])


def _unwrappings(file: WatchedFile, call: ast.Call) -> Iterator[ScriptEdit]:
    """A function or a method that should not have been applied."""
    tree, owner = file.tree, receiver(call)
    if last_name(call) in (*_ONLY_CONVERTS, *_INVERTING) or isinstance(tree.parents[call], ast.Expr):
        return
    if len(call.args) == 1 and _are_alike(file.sort(call.args[0]), file.sort(call)):
        cost = 1.1 if last_name(call) in ("radians", "deg2rad", "degrees", "int", "round", "abs", "sorted") else 1.4
        yield from rewritten(file, "change-value", call, [(cost, tree.text(call.args[0]))])
    if owner and file.sort(owner) is file.sort(call) is not Sort.OTHER:
        yield from rewritten(file, "change-modifier", call, [(1.15 if not call.args else 1.5, tree.text(owner))])


def _lost_results(file: WatchedFile, node: ast.expr) -> Iterator[ScriptEdit]:
    """A statement that makes something new and drops it."""
    tree, seen, kind = file.tree, file.seen(node), "keep-result"
    text, span = tree.text(node), tree.span(node)
    if seen.sort is Sort.OTHER or isinstance(node, (ast.Constant, ast.Name)):
        return
    if isinstance(node, ast.Call) and last_name(node) in _IN_PLACE and seen.sdk == "qiskit":
        given = next((each.value for each in node.keywords if each.arg == "inplace"), None)
        edit = tree.replacement(given, "True") if given else _with_argument(file, node, "inplace=True")
        yield edited(file, kind, 0.7, node, edit)
    subjects = [node.left] if isinstance(node, ast.BinOp) else [receiver(node), *getattr(node, "args", [])[:1]]
    for subject in subjects:
        if isinstance(subject, (ast.Name, ast.Attribute)) and file.sort(subject) is seen.sort:
            yield edited(file, kind, 0.8, node, TextEdit(span, f"{tree.text(subject)} = {text}"))
    if is_operation(node, ast.Add):
        yield edited(file, kind, 0.75, node, TextEdit(span, f"{tree.text(node.left)} += {tree.text(node.right)}"))
    if seen.sort not in UNITARY and seen.sort is not Sort.ITERATOR:
        return
    forms = {"qiskit": "{}.compose({}, inplace=True)", "cirq": "{}.append({})", "pyquil": "{} += {}"}
    for circuit, each in file.expressions(node, [Sort.CIRCUIT]).items():
        yield edited(
            file,
            kind,
            0.9 + 0.1 / (1 + file.uses(circuit, node)),
            node,
            TextEdit(span, forms[each.sdk].format(circuit, text)),
        )
    function = tree.function_of(node)
    if function and any(isinstance(each, (ast.Yield, ast.YieldFrom)) for each in ast.walk(function)):
        yield edited(
            file, kind, 0.8, node, TextEdit(span, f"yield {'from ' if seen.sort is Sort.ITERATOR else ''}{text}")
        )
