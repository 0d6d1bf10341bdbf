"""Edits of calls: the gate or function, its arguments and options, controls, inverses, and results that are lost."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import pairwise

from qdebug.language.gates.mistakes import CONFUSED_GATES, ReorderOperands, backwards, exchanges
from qdebug.language.source.python_syntax import Function, defaults_of, last_name, parameters_of, receiver
from qdebug.language.source.text import Span
from qdebug.repair.script.propose.edit import Rewrite, ScriptEdit, edited, rewritten
from qdebug.repair.script.propose.operands import (
    angle_count,
    is_operand,
    measurement_keys,
    measurement_maps,
    qubit_expressions,
)
from qdebug.repair.script.propose.values import without
from qdebug.repair.script.watched_file import WatchedFile
from qdebug.repair.script.watching import SPELLINGS, UNITARY, Sort
from qdebug.repair.text.edits import TextEdit
from qdebug.repair.text.python import ATOM, integer, is_operation
from qdebug.sdks.spelling import Spelling

# Options that people forget, by the function that takes them.
_OPTIONS = {"enumerate": {"start=1": 1.15}, "sorted": {"reverse=True": 1.3}, "linspace": {"endpoint=False": 1.3}}
# The variables that can stand for each blank in an SDK's `forgotten_options`.
_BLANKS = {"{qubits}": [Sort.QUBITS, Sort.INTS], "{pattern}": [Sort.BITS, Sort.INT]}
# Functions that people take for one another, in the form of `CONFUSED_GATES`.
_CONFUSED_FUNCTIONS = {
    1.0: "arcsin arccos, asin acos, sin cos, radians degrees, deg2rad rad2deg",
    1.15: "floor ceil, log log2, min max, any all",
    1.3: """int round, combinations permutations, zeros ones, real imag, keys values, arcsin arccos arctan,
        asin acos atan, sin cos tan, sin arcsin, cos arccos, sin asin, cos acos""",
}
_HARMLESS = ("name", "label", "annotated", "key", "dtype", "seed", "shots")
_ONLY_CONVERTS = ("list", "tuple", "float", "len", "range", "reversed", "enumerate")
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
        spelling = file.spelling_of(node)
        if last_name(node) in spelling.measuring_methods and (circuit := receiver(node)):
            method = f"{file.tree.text(circuit)}.{spelling.measure}"
            calls = ((0.95, f"{method}({each})") for each in measurement_maps(file, node))
            yield from rewritten(file, "change-measurement", node, calls)
    if isinstance(file.tree.parents[node], ast.Expr):
        yield from _lost_results(file, node)


def inverted(file: WatchedFile, node: ast.expr) -> str | None:
    """The inverse of a circuit, a gate or an operation, in its SDK's words."""
    tree, spelling = file.tree, file.spelling_of(node)
    if isinstance(node, ast.Call) and last_name(node) == spelling.inverse_name:
        return tree.text(node.args[0] if node.args else receiver(node) or node)
    if is_operation(node, ast.Pow) and integer(node.right) == -1:
        return tree.text(node.left)
    if _takes_power(file, node):
        return tree.joined(tree.text(node), "**", "-1")
    if spelling.inverts_sequences:
        return spelling.inverse(tree.text(node), file.imports.spell)
    if file.sort(node) in (Sort.OPERATIONS, Sort.ITERATOR):
        return None
    return spelling.inverse(tree.text(node, ATOM), file.imports.spell)


def _takes_power(file: WatchedFile, node: ast.expr) -> bool:
    """Whether `**` can follow it, and does not already."""
    is_gate = file.sort(node) in (Sort.GATE, Sort.OPERATION)
    return is_gate and file.spelling_of(node).has_power_operator and not isinstance(node, ast.BinOp)


@cache
def _rivals(name: str, spelling: Spelling) -> dict[str, float]:
    """The names that people take this one for, each with the cost of that slip."""
    groups = [(cost, list(filter(None, map(spelling.name_of, gates)))) for cost, gates in _groups(CONFUSED_GATES)]
    groups += [*_groups(spelling.confused_names), *_groups(_CONFUSED_FUNCTIONS)]
    found: dict[str, float] = {}
    for cost, group in sorted(groups, key=lambda row: row[0]):
        if name in group:
            found = dict.fromkeys(group, cost) | found
    found.pop(name, None)
    return found


def _groups(table: Mapping[float, str]) -> list[tuple[float, list[str]]]:
    return [(cost, group.split()) for cost, groups in table.items() for group in groups.split(",")]


def _renamed(file: WatchedFile, node: ast.expr, name: str) -> TextEdit | None:
    """Replaces a name. None for a variable of the script's own that only happens to have a gate's name."""
    span = file.tree.span(node)
    if isinstance(node, ast.Attribute):
        return TextEdit(Span(span.source, span.end - len(node.attr), span.end), name)
    if module := file.imports.module_of(last_name(node)):
        return TextEdit(span, file.imports.spell(name, module))
    return TextEdit(span, name) if name in ("int", "round", "min", "max", "any", "all") else None


def _renamings(file: WatchedFile, node: ast.Name | ast.Attribute) -> Iterator[ScriptEdit]:
    name, parent = last_name(node), file.tree.parents[node]
    call = parent if isinstance(parent, ast.Call) and parent.func is node else None
    spelling = file.spelling_of(node)
    others = dict(_rivals(name, spelling))
    if isinstance(node, ast.Attribute) and last_name(node.value) == "self":
        others = {}
    if call and name in spelling.multi_controlled and any(file.seen(each).size > 1 for each in call.args):
        others[spelling.multi_controlled[name]] = 0.8
    if call:
        others |= {single: 1.4 for single, multiple in spelling.multi_controlled.items() if name == multiple}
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
    """Edits of a circuit, a gate or an operation where it is used as a value."""
    tree, sort, parent, spelling = file.tree, file.sort(node), file.tree.parents[node], file.spelling_of(node)
    passing_on = {spelling.control_method, *spelling.converting_methods, *spelling.placing_methods}
    is_receiver = isinstance(parent, ast.Attribute) and parent.attr not in passing_on
    is_called = isinstance(parent, ast.Call) and node is parent.func
    if is_receiver or is_called or isinstance(parent, (ast.Expr, ast.For, ast.comprehension)):
        return
    is_new = isinstance(node, ast.Call) and last_name(node) == spelling.circuit_class
    if is_new and isinstance(parent, ast.Assign):
        return
    if sort is Sort.ITERATOR and last_name(node) not in tree.functions:
        return
    text = tree.text(node, ATOM)
    if inverse := inverted(file, node):
        # What a function returns serves all its callers, so it is the caller that forgets to invert it.
        cost = 1.3 if isinstance(parent, (ast.Return, ast.Attribute)) else 0.95 if len(inverse) < len(text) else 1.0
        yield from rewritten(file, "invert", node, [(cost, inverse)])
    yield from rewritten(file, "change-modifier", node, _modified(file, node))
    if sort is Sort.OPERATION:
        controls = (name for name, each in qubit_expressions(file, node).items() if each.sort in (Sort.QUBIT, Sort.INT))
        controlled = ((1.75, f"{text}.{spelling.control_method}({name})") for name in controls)
        yield from rewritten(file, "add-control", node, controlled)
        if form := spelling.conditional_operation:
            conditioned = ((1.4, form.format(operation=text, bit=key)) for key in measurement_keys(file))
            yield from rewritten(file, "add-condition", node, conditioned)


def _modified(file: WatchedFile, node: ast.expr) -> Iterator[Rewrite]:
    """A copy of a circuit, a power of a gate, and the like."""
    tree, spelling, text = file.tree, file.spelling_of(node), file.tree.text(node, ATOM)
    if file.sort(node) is Sort.CIRCUIT:
        if not isinstance(node, ast.Call):
            yield 1.0 if isinstance(tree.parents[node], ast.Assign) else 1.3, f"{text}.copy()"
        yield from ((cost, f"{text}.{method}()") for method, cost in spelling.forgotten_methods.items())
    powers = [tree.joined("2", "**", name) for name in file.counters(node)]
    if spelling.power_method and file.seen(node).sdk:
        yield from ((1.5, f"{text}.{spelling.power_method}({power})") for power in powers)
    elif _takes_power(file, node):
        yield from ((1.5, tree.joined(text, "**", power)) for power in powers)
        yield from ((1.8, tree.joined(text, "**", power)) for power in ("0.5", "-0.5", "2"))
    if isinstance(node, ast.Call) and last_name(node) in spelling.power_gates and node.args:
        # Under a control, the phase by which a rotation differs from a power matters.
        gate = file.imports.spell(spelling.power_gates[last_name(node)], spelling.gate_module)
        yield 1.4, f"{gate}(exponent={tree.joined(tree.text(node.args[0]), '/', file.imports.maths('pi'))})"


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
    count, angles = len(values), angle_count(file, call)
    orders = dict.fromkeys(exchanges(count), 0.0)
    if count > 2:
        places = tuple(range(count))
        orders = dict.fromkeys([places[1:] + places[:1], places[-1:] + places[:-1], backwards(count)], 0.15) | orders
    is_gate = any(is_operand(file, each) for each in values)
    is_controlled = is_gate and last_name(call).lower().startswith(("c", "mc"))
    kind = "exchange-control" if is_controlled else "exchange-operands"
    for order, extra in orders.items():
        moves = [(old, new) for old, new in enumerate(order) if old != new]
        is_alike = all(_are_alike(sorts[old], sorts[new]) and (old < angles) == (new < angles) for old, new in moves)
        if is_alike or (last_name(call) == "zip" and count == 2):
            texts = ReorderOperands(order).operands(tuple(map(tree.text, values)))
            edits = (TextEdit(tree.span(values[old]), texts[old]) for old, _ in moves)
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
    """An argument more, or one fewer."""
    tree, name, spelling = file.tree, last_name(call), file.spelling_of(call)
    given = {each.arg for each in call.keywords}
    function = None if last_name(receiver(call)) == spelling.package else tree.functions.get(name)
    for option, cost in (_defaulted(file, call, function) if function else _forgotten(file, call)).items():
        if option.partition("=")[0] not in given:
            yield edited(file, "change-argument", cost, call, _with_argument(file, call, option))
    items: list[ast.AST] = [*call.args, *call.keywords]
    are_operations = all(file.sort(each) in UNITARY for each in call.args)
    can_lose_one = len(call.args) > 1 and (are_operations or name in (*spelling.calls_on_many_qubits, "enumerate"))
    for index, item in enumerate(items):
        is_option = isinstance(item, ast.keyword) and item.arg not in (*_HARMLESS, "inplace")
        if is_option or (can_lose_one and not isinstance(item, ast.keyword)):
            edit = without(tree, items, index) if len(items) > 1 else TextEdit(tree.span(item), "")
            yield edited(file, "change-argument", 1.2 if is_option else 1.4, call, edit)
    if name and name == spelling.binding_method and call.args and file.sort(call.args[0]) is Sort.REALS:
        pairs = (f"dict(zip({each}, {tree.text(call.args[0])}))" for each in file.expressions(call, [Sort.REALS]))
        yield from rewritten(file, "change-argument", call.args[0], ((1.1, each) for each in pairs))


def _forgotten(file: WatchedFile, call: ast.Call) -> dict[str, float]:
    """The options that people forget in a call of a library's function, with their costs."""
    found, name = {}, last_name(call)
    for option, cost in (_OPTIONS.get(name) or file.spelling_of(call).forgotten_options.get(name, {})).items():
        keyword, _, value = option.partition("=")
        if value not in _BLANKS:
            found[option] = cost
        # A second argument may be this very option.
        elif len(call.args) < 2:
            found |= {f"{keyword}={each}": cost for each in file.expressions(call, _BLANKS[value])}
    return found


def _defaulted(file: WatchedFile, call: ast.Call, function: Function) -> dict[str, float]:
    """Values for the parameters of the script's own function that a call leaves at their defaults."""
    names = [each.arg for each in function.args.args if each.arg != "self"]
    found = {}
    for name, default in defaults_of(function).items():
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
    tree, name, spelling = file.tree, last_name(call), file.spelling_of(call)
    first = angle_count(file, call)
    operands = call.args[first:]
    if not operands or not is_operand(file, operands[0]):
        return
    if name == spelling.control_method and name in spelling.calls_on_many_qubits:
        for control, seen in qubit_expressions(file, call).items():
            added = control if seen.sort is Sort.QUBIT else f"*{control}"
            yield edited(
                file, "add-control", 1.4, call, TextEdit(tree.span(operands[0]), f"{added}, {tree.text(operands[0])}")
            )
    if (controlled := spelling.with_controls(name, 1)) and (rename := _renamed(file, call.func, controlled)):
        for control, seen in qubit_expressions(file, call).items():
            if seen.sort in (Sort.INT, Sort.QUBIT) and control not in map(tree.text, operands):
                edit = TextEdit(tree.span(operands[0]), f"{control}, {tree.text(operands[0])}")
                yield edited(file, "add-control", 1.5, call, rename, edit)
    if (plain := spelling.with_controls(name, -1)) and (rename := _renamed(file, call.func, plain)):
        for index in range(len(operands) - 1):
            yield edited(file, "drop-control", 1.7, call, rename, without(tree, call.args, first + index))
    # A phase flip under several controls has no name of its own, so people reach for a gate that has one.
    cz, cx, cp = (spelling.name_of(gate) or "" for gate in ("cz", "cx", "cp"))
    wide = spelling.multi_controlled
    if cp in wide and name in (cz, wide.get(cx)) and len(operands) == 2 and (circuit := receiver(call)):
        arguments = ", ".join([file.imports.maths("pi"), *map(tree.text, operands)])
        cost = 1.0 if name == cz and file.seen(operands[0]).size > 1 else 1.5
        yield from rewritten(file, "replace-gate", call, [(cost, f"{tree.text(circuit)}.{wide[cp]}({arguments})")])


def _unwrappings(file: WatchedFile, call: ast.Call) -> Iterator[ScriptEdit]:
    """A function or a method that should not have been applied."""
    tree, owner, spelling = file.tree, receiver(call), file.spelling_of(call)
    is_needed = last_name(call) in (*_ONLY_CONVERTS, *spelling.converting_methods, spelling.inverse_name)
    if is_needed or isinstance(tree.parents[call], ast.Expr):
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
    if isinstance(node, ast.Call) and seen.sdk and last_name(node) in SPELLINGS[seen.sdk].inplace_positions:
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
    for circuit, each in file.expressions(node, [Sort.CIRCUIT]).items():
        added = SPELLINGS[each.sdk].adding_form.format(circuit=circuit, part=text)
        yield edited(file, kind, 0.9 + 0.1 / (1 + file.uses(circuit, node)), node, TextEdit(span, added))
    function = tree.function_of(node)
    if function and any(isinstance(each, (ast.Yield, ast.YieldFrom)) for each in ast.walk(function)):
        yield edited(
            file, kind, 0.8, node, TextEdit(span, f"yield {'from ' if seen.sort is Sort.ITERATOR else ''}{text}")
        )
