"""Which of a script's expressions are angles, qubits and measured bits, and the ways to name those at a place."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from qdebug.language.source.python_syntax import last_name, receiver
from qdebug.repair.script.watched_file import WatchedFile
from qdebug.repair.script.watching import UNITARY, SeenValues, Sort
from qdebug.repair.text.python import is_operation, own_nodes

# The script's own functions use these names too.
_ANGLE_KEYWORDS = ("exponent", "rads", "theta", "phi", "lam", "angle", "time")


def angle_count(file: WatchedFile, call: ast.AST) -> int:
    """How many of a call's first arguments are angles."""
    return file.spelling_of(call).angles.get(last_name(call), 0)


def is_angle(file: WatchedFile, node: ast.expr) -> bool:
    parent = file.tree.parents[node]
    if isinstance(parent, ast.keyword):
        return parent.arg in _ANGLE_KEYWORDS
    if is_operation(parent, ast.Pow):
        return node is parent.right and file.sort(parent.left) in UNITARY
    return isinstance(parent, ast.Call) and node in parent.args[: angle_count(file, parent)]


def is_operand(file: WatchedFile, node: ast.AST) -> bool:
    """Whether it is given to a gate, or picks a qubit or a bit, alone or in a list."""
    parent = file.tree.parents[node]
    if isinstance(parent, (ast.List, ast.Tuple, ast.Starred)) or (isinstance(parent, ast.keyword) and parent.arg):
        return is_operand(file, parent)
    if isinstance(parent, ast.Subscript):
        return node is parent.slice and file.sort(parent.value) in (Sort.QUBITS, Sort.CLBITS, Sort.CLBIT, Sort.INTS)
    if not isinstance(parent, ast.Call) or node is parent.func or (isinstance(node, ast.expr) and is_angle(file, node)):
        return False
    is_count = last_name(parent) in file.spelling_of(parent).counting_methods
    return (file.sort(receiver(parent)) is Sort.CIRCUIT and not is_count) or file.sort(parent) is Sort.OPERATION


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


def _is_bit(file: WatchedFile, node: ast.AST) -> bool:
    call = next(each for each in file.tree.ancestors(node) if isinstance(each, ast.Call))
    if last_name(call) == "measure" and file.sort(receiver(call)) is Sort.CIRCUIT:
        return not call.args or node not in ast.walk(call.args[0])
    return last_name(call) in file.spelling_of(call).bit_methods


def measurement_maps(file: WatchedFile, node: ast.AST, is_after: bool = False) -> Iterator[str]:
    """Arguments for a measurement of whole registers: qubits, and as many bits."""
    registers = file.expressions(node, [Sort.QUBITS, Sort.INTS], is_after)
    for bits, seen in file.expressions(node, [Sort.CLBITS], is_after).items():
        yield from (f"{qubits}, {bits}" for qubits, each in registers.items() if each.size == seen.size)
    for size, length in file.sizes(node, is_after).items():
        yield f"range({size}), range({size})"
        yield from (f"{qubits}, range({size})" for qubits, each in registers.items() if each.size == length)
    for call in (each for statement in file.building for each in own_nodes(statement) if isinstance(each, ast.Call)):
        is_circuit = last_name(call) == file.spelling.circuit_class
        if is_circuit and len(call.args) == 2 and file.sort(call.args[1]) is Sort.INT:
            yield f"range({file.tree.text(call.args[1])}), range({file.tree.text(call.args[1])})"


def measurement_keys(file: WatchedFile) -> list[str]:
    keywords = (each for statement in file.building for each in own_nodes(statement) if isinstance(each, ast.keyword))
    return list(dict.fromkeys(file.tree.text(each.value) for each in keywords if each.arg == "key"))


def measured_bits(file: WatchedFile, statement: ast.stmt) -> list[str]:
    """The bits that earlier statements of the same function measure into."""
    tree = file.tree
    found: list[str] = []
    for earlier in file.building:
        if earlier.lineno > statement.lineno or tree.function_of(earlier) is not tree.function_of(statement):
            continue
        for call in (each for each in ast.walk(earlier) if isinstance(each, ast.Call) and len(each.args) == 2):
            if last_name(call).lower() == "measure" and not file.spelling_of(call).has_keys:
                bits, size = call.args[1], file.seen(call.args[1]).size
                if isinstance(bits, (ast.List, ast.Tuple)):
                    found += map(tree.text, bits.elts)
                else:
                    found += [f"{tree.text(bits)}[{k}]" for k in range(min(size, 4))] or [tree.text(bits)]
    return list(dict.fromkeys(found))
