"""What the condition of an `assert-that`, and a question in the debugger, add to OpenQASM's expressions."""

from __future__ import annotations

from typing import Any, NamedTuple

from qdebug.language.program import expressions as e
from qdebug.language.program.program import all_nodes

ABOUT = "~="
DEFAULT_TOLERANCE = 1e-9
ORDERINGS = ("<", "<=", ">", ">=")
COMPARISONS = ("==", "!=", ABOUT, *ORDERINGS)
# The comparison that says the same with its sides exchanged.
MIRRORED = {"==": "==", "!=": "!=", ABOUT: ABOUT, "<": ">", "<=": ">=", ">": "<", ">=": "<="}
LOGICAL = ("&&", "||")
PAULIS = ("X", "Y", "Z")


class StateFunction(NamedTuple):
    """`summary` is what editors show, and `usage` is the message for a call with the wrong arguments."""

    parameters: tuple[str, ...]
    summary: str
    usage: str


# Each gives a number about the quantum state, and changes nothing.
STATE_FUNCTIONS = {
    "prob": StateFunction(
        ("condition",),
        "probability that measuring would make the condition true, with qubits read as unsigned integers",
        "`prob` takes a condition on qubits, or qubits and perhaps the bits that they should read: "
        'prob(q == 5), prob(q[0]) or prob(q, "01")',
    ),
    "expval": StateFunction(
        ("observable",),
        "expectation of a sum of products of X, Y and Z",
        "`expval` takes a sum of products of X, Y and Z on qubits: expval(0.5 * Z(q[0]) * Z(q[1]) + X(q[2]))",
    ),
    "negativity": StateFunction(
        ("a", "b"),
        "entanglement between two groups of qubits: 0 if there is none, and 0.5 for a Bell pair",
        "`negativity` takes two groups of qubits: negativity(a, b) or negativity(q[0], q[1:2])",
    ),
}
# All that only a condition can call.
CONDITION_FUNCTIONS = (*STATE_FUNCTIONS, *PAULIS)


def compares(operator: str, gap: Any, slack: float) -> Any:
    """Whether two numbers that differ by `gap` compare so, if they count as equal within `slack`.

    The gap may be an array. Nothing holds for NaN.
    """
    if operator in ("==", ABOUT):
        return abs(gap) <= slack
    if operator == "!=":
        return abs(gap) > slack
    above = gap if operator[0] == ">" else -gap
    return above >= -slack if operator.endswith("=") else above > slack


def asks_state(root: e.Expression) -> bool:
    return any(isinstance(node, e.Call) and node.name in STATE_FUNCTIONS for node in all_nodes(root))


def is_classical(root: e.Expression) -> bool:
    """Whether it is plain OpenQASM."""
    return not any(
        (type(node) is e.Call and node.name in CONDITION_FUNCTIONS)
        or (type(node) is e.Binary and node.operator == ABOUT)
        for node in all_nodes(root)
    )


def use_real_division(root: e.Expression) -> None:
    """Makes `1/2` a half in an observable, and wherever it is compared by `~=` or with a number about the state."""
    for node in all_nodes(root):
        if isinstance(node, e.Call) and node.name == "expval":
            divide_as_reals(*node.arguments)
        elif (
            isinstance(node, e.Binary) and node.operator in COMPARISONS and (node.operator == ABOUT or asks_state(node))
        ):
            divide_as_reals(node.left, node.right)


def divide_as_reals(*roots: e.Expression) -> None:
    """Makes `1/2` a half in these expressions. Subscripts, casts and `%` want whole numbers, so they stay."""
    waiting = list(roots)
    while waiting:
        node = waiting.pop()
        if isinstance(node, e.Binary) and node.operator in ("+", "-", "*", "/", e.REAL_DIVISION, "**"):
            if node.operator == "/":
                node.operator = e.REAL_DIVISION
            waiting += node.left, node.right
        elif isinstance(node, e.Unary):
            waiting.append(node.operand)
        elif isinstance(node, e.Call) and node.name not in ("mod", "popcount", "rotl", "rotr", *STATE_FUNCTIONS):
            waiting += node.arguments
