"""The automatic engine's first choice: wide reversible logic is kept as formulas, and no amplitudes are worked out."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from operator import methodcaller
from typing import TYPE_CHECKING, Any, Self

from qdebug.engines.auto.engine import AutoEngine
from qdebug.engines.auto.history import History, events_of, extended, gates_in, may_entangle
from qdebug.engines.auto.product import ProductState
from qdebug.engines.interface import BeyondEngine, EngineContext, ProbabilityRange
from qdebug.language.gates.gate import Gate

if TYPE_CHECKING:
    from qdebug.engines.reversible.engine import ReversibleEngine

# Other engines are as quick, and answer every question, unless more than this many qubits ever leave the basis. Those
# that do so only inside a Toffoli count too, as long as more than the second number are inputs.
_FEW_SUPERPOSED, _FEW_INPUTS = 16, 6
# With up to this many Toffolis, another engine may well count what formulas cannot.
_FEW_PRODUCTS = 32


def _asks_logic_first(name: str) -> Callable[..., Any]:
    def ask(self: LogicFirstEngine, *arguments: Any) -> Any:
        if self._logic and self._waiting:
            with suppress(BeyondEngine):
                return methodcaller(name, *arguments)(self._logic)
        return getattr(AutoEngine, name)(self, *arguments)

    return ask


class LogicFirstEngine(AutoEngine):
    """While formulas hold the state, gates are `_waiting`: the product gets them only for a question that it must take.

    `_log` has all gates so far, for as long as they may yet turn out to be such logic.
    """

    _product: ProductState

    def __init__(self, context: EngineContext) -> None:
        self._logic: ReversibleEngine | None = None
        self._may_be_logic = True
        self._log: History = None
        self._waiting: History = None
        self._superposed: frozenset[int] = frozenset()
        self._may_be_entangled = self._may_have_products = False
        self._refusal: BeyondEngine | None = None
        super().__init__(context)

    @property
    def _state(self) -> ProductState:
        if self._refusal:
            raise self._refusal
        if self._waiting:
            # On a copy, since a question that is refused or cancelled must leave the state as it was.
            product = self._product.copy()
            try:
                product.apply(gates_in(events_of(self._waiting)))
            except BeyondEngine as refusal:
                self._refusal = refusal
                raise
            self._product, self._waiting = product, None
        return self._product

    @_state.setter
    def _state(self, product: ProductState) -> None:
        self._product = product

    def apply(self, gates: Sequence[Gate]) -> None:
        if self._may_be_logic and gates:
            try:
                self._follow(gates)
            except BeyondEngine:
                self._give_up_logic()
        if self._logic and self._logic.has_products and self._logic.input_count > _FEW_INPUTS:
            self._waiting = extended(self._waiting, *gates)
            sentence = "The reversible engine takes logic on many superposed inputs: each wire is a formula of them."
            self._product.chooser.explain(sentence)
        else:
            super().apply(gates)

    def foresee(self, gates: int) -> None:
        self._product.chooser.foresee(gates)

    def _follow(self, gates: Sequence[Gate]) -> None:
        if self._logic is None:
            self._log = extended(self._log, *gates)
            superposed = set(self._superposed)
            self._may_be_entangled |= may_entangle(gates, superposed)
            self._superposed = frozenset(superposed)
            if not self._may_have_products and len(superposed) > _FEW_SUPERPOSED:
                self._may_have_products = any(map(_may_multiply, gates))
            if not (self._may_have_products and self._may_be_entangled):
                return
            from qdebug.engines.reversible.engine import ReversibleEngine

            self._logic, gates, self._log = ReversibleEngine(self._context), gates_in(events_of(self._log)), None
        self._logic.apply(gates)

    def _give_up_logic(self) -> None:
        self._may_be_logic, self._logic, self._log = False, None, None

    def project(self, qubit: int, outcome: int) -> None:
        # An outcome that is certain changes nothing, so the product need not hear of it.
        if self._logic and self._waiting:
            with suppress(BeyondEngine):
                self._logic.project(qubit, outcome)
                return
        self._give_up_logic()
        super().project(qubit, outcome)

    def copy(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        twin._product, twin._logic = self._product.copy(), self._logic and self._logic.copy()
        return twin

    @property
    def memory(self) -> int:
        return self._logic.memory if self._logic and self._waiting else super().memory

    @property
    def error(self) -> float:
        return 0.0 if self._waiting else super().error

    def fingerprint(self, ignored: frozenset[int] = frozenset()) -> Hashable | None:
        return None if self._waiting else super().fingerprint(ignored)

    def probability_range(self, pattern: Mapping[int, int], may_count: bool = True) -> ProbabilityRange | None:
        if self._logic and self._waiting:
            with suppress(BeyondEngine):
                is_hard = self._logic.product_count > _FEW_PRODUCTS
                odds = self._logic.probability_range(pattern, may_count)
                return odds if odds.is_exact or is_hard or not may_count else None
        return None

    probability = _asks_logic_first("probability")
    expectation = _asks_logic_first("expectation")
    reduced_state = _asks_logic_first("reduced_state")
    fidelity = _asks_logic_first("fidelity")
    product_groups = _asks_logic_first("product_groups")
    entangled_with = _asks_logic_first("entangled_with")
    distribution = _asks_logic_first("distribution")
    sample = _asks_logic_first("sample")
    largest_amplitudes = _asks_logic_first("largest_amplitudes")


def _may_multiply(gate: Gate) -> bool:
    """Whether it can be a Toffoli or a part of one. Clifford gates alone are better left to a tableau."""
    if len(gate.qubits) > 2:
        return True
    matrix = gate.unitary.matrix
    return (
        gate.unitary.is_diagonal and abs((matrix.item(-1) / matrix.item(0)) ** (2 if gate.controls else 4) - 1) > 1e-9
    )
