"""How `qdebug morph` changes one SDK's circuits in ways that must keep their state.

An SDK that takes part has a `morphing.py` with its `Morphing`, and a `morph_steps.py` with the functions that the
code of its ways calls. `campaigns/morph/cases.py` lists the relations.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Way:
    """One way in which an SDK does a relation.

    `code` is an expression of `circuit`, in which `{seed}`, `{block}` and `{values}` are filled in. For a relation that
    builds the circuit, it is the language from which the SDK imports it.
    """

    code: str = ""
    # The route of the lane that it tests, and the modules that it needs besides the SDK.
    route: str = ""
    needs: tuple[str, ...] = ()
    # Whether it works on a circuit whose parameters have no values yet.
    takes_symbols: bool = True
    # Whether its cost grows with the square of the state's size.
    holds_matrix: bool = False
    # Whether the code is only an argument of the SDK's `compile_call`.
    is_option: bool = False
    # Another relation, which a reduction tries in its place.
    plainer: str | None = None


@dataclass(frozen=True, slots=True)
class Morphing:
    # For each relation that the SDK has, its ways by name, the plainest first.
    ways: Mapping[str, Mapping[str, Way]]
    # The errors by which the SDK says on purpose that it does not do something. Each is a pair of patterns: one for
    # the step that raised, and one for the exception's type and message.
    refusals: tuple[tuple[str, str], ...] = ()
    # The other distributions whose versions matter, each under a word that a script's imports have if it uses them.
    companions: Mapping[str, str] = field(default_factory=dict)
    # The one call that takes all the `{options}`, and the option that it gets for a relation that is not applied.
    compile_call: str = ""
    default_options: Mapping[str, str] = field(default_factory=dict)
    # Whether the SDK can run all that qdebug writes for a control on 0 in the language that it imports.
    imports_negated_controls: bool = True


def only(code: str = "") -> dict[str, Way]:
    """The ways of a relation that has just one."""
    return {"": Way(code)}


def simulation(code: str, route: str = "", holds_matrix: bool = False) -> Way:
    return Way(code, route, takes_symbols=False, holds_matrix=holds_matrix)


# These need only steps that every SDK's `morph_steps.py` has.
COMMON_WAYS = {
    "qubit-order": only(),
    "partitions": only(),
    "injected-parameters": {"bound-first": Way(), "bound-last": Way()},
    "added-register": {"one": Way("with_register(circuit, 1)"), "two": Way("with_register(circuit, 2)")},
    "reset": only("reset_and_repeated(circuit)"),
}
COPIES = {"copy": Way("circuit.copy()"), "deepcopy": Way("deep_copied(circuit)"), "pickle": Way("pickled(circuit)")}
NULL_EFFECTS = {
    "inline": Way("with_null_effect(circuit, {block}, boxed=False)"),
    "boxed": Way("with_null_effect(circuit, {block}, boxed=True)"),
}
MATRIX_SIMULATIONS = {
    "density": simulation("density_state(circuit)", holds_matrix=True),
    "operator": simulation("operator_state(circuit)", holds_matrix=True),
}
# The coupling maps that the step `edges` makes.
SHAPES = ("line", "ring", "tree")
