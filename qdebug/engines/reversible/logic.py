"""Boolean formulas as XORs of shared AND nodes, so that undoing a computation cancels with no solver."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from qdebug.engines.interface import EngineContext
from qdebug.engines.patterns import Bits
from qdebug.language.gates.masks import set_bits, union_of

# The XOR of the nodes whose bits are set. Node 0 is the constant 1, so `form ^ TRUE` negates a form.
Form = int
FALSE, TRUE = 0, 1
# What a form is on each of many inputs, one bit for each input.
Column = int

_NODES_BETWEEN_CHECKS = 4096


class Logic:
    """The nodes, each a variable or the AND of two earlier forms. They are only added, so states can share them."""

    def __init__(self, context: EngineContext) -> None:
        self.context = context
        self.operands: list[tuple[Form, Form] | None] = [None]
        self._products: dict[tuple[int, int, Form, Form], Form] = {}
        self._members: dict[int, tuple[list[int], list[int]]] = {}

    @property
    def product_count(self) -> int:
        return len(self._products)

    @property
    def memory(self) -> int:
        """A node keeps a few forms, each with a bit for every node before it."""
        return len(self.operands) * (len(self.operands) // 4 + 400)

    def variable(self) -> Form:
        return self._add(None)

    def both(self, first: Form, second: Form) -> Form:
        """The AND of two forms.

        The products of any two of x, y, x ^ y and their negations differ only by XORs, and so share one node. That
        makes the usual ways to write a carry equal.
        """
        if first > second:
            first, second = second, first
        if first <= TRUE:
            return second if first else FALSE
        low, high = first & ~TRUE, second & ~TRUE
        if low == high:
            return first if first == second else FALSE
        offset = (low if second & TRUE else FALSE) ^ (high if first & TRUE else FALSE) ^ (first & second & TRUE)
        if (third := low ^ high) < high:
            offset ^= low
            low, high = min(low, third), max(low, third)
        # Python hashes an integer alike when it is shifted by 61 bits, which the lengths make up for.
        key = low.bit_length(), high.bit_length(), low, high
        product = self._products.get(key)
        if product is None:
            product = self._products[key] = self._add((first, second)) ^ offset
        return product ^ offset

    def either(self, first: Form, second: Form) -> Form:
        return self.both(first ^ TRUE, second ^ TRUE) ^ TRUE

    def all_of(self, forms: Iterable[Form]) -> Form:
        result = TRUE
        for form in sorted(set(forms)):
            result = self.both(result, form)
        return result

    def any_of(self, forms: Iterable[Form]) -> Form:
        return self.all_of(form ^ TRUE for form in forms) ^ TRUE

    def select(self, condition: Form, if_true: Form, if_false: Form) -> Form:
        return if_false ^ self.both(condition, if_true ^ if_false)

    def polynomial(self, monomials: Iterable[Sequence[int]], forms: Sequence[Form]) -> Form:
        """The XOR of products of these forms, each product given by the positions of its factors."""
        result = FALSE
        for monomial in monomials:
            result ^= self.all_of([forms[position] for position in monomial])
        return result

    def added(self, first: Sequence[Form], second: Sequence[Form], carry: Form = FALSE) -> list[Form]:
        """The sum of two rows of bits of one length, wrapped at that length."""
        total = []
        for place, (x, y) in enumerate(zip(first, second, strict=True), 1):
            total.append(x ^ y ^ carry)
            if place < len(first):
                # The carry has the nodes of whichever bit stands outside the product, so that is the shortest.
                x, y, carry = sorted((x, y, carry), key=int.bit_count)
                carry = x ^ self.both(x ^ y, x ^ carry)
        return total

    def members_of(self, node: int) -> tuple[list[int], list[int]]:
        """The nodes in each operand of an AND node."""
        if node not in self._members:
            first, second = self.operands[node] or (FALSE, FALSE)
            self._members[node] = set_bits(first), set_bits(second)
        return self._members[node]

    def _add(self, operands: tuple[Form, Form] | None) -> Form:
        if len(self.operands) % _NODES_BETWEEN_CHECKS == 0:
            self.context.advance(0)
            self.context.require_memory(self.memory, f"a formula of {len(self.operands):,} products")
        self.operands.append(operands)
        return 1 << len(self.operands) - 1


class Evaluation:
    """Works out some forms on many inputs at once. `variables` and `products` are the nodes that they depend on."""

    def __init__(self, logic: Logic, forms: Iterable[Form]) -> None:
        self.logic, self.forms = logic, list(forms)
        self.variables: list[int] = []
        self.products: list[int] = []
        waiting = union_of(self.forms)
        while waiting > TRUE:
            node = waiting.bit_length() - 1
            waiting ^= 1 << node
            if operands := logic.operands[node]:
                self.products.append(node)
                waiting |= operands[0] | operands[1]
            else:
                self.variables.append(node)
        self.variables.reverse()
        self.products.reverse()
        self._outputs = [set_bits(form) for form in self.forms]
        self._steps = [(node, *logic.members_of(node)) for node in self.products]
        # How many operations on columns one run takes.
        self.cost = sum(map(len, self._outputs)) + sum(len(first) + len(second) for _, first, second in self._steps)

    def run(self, inputs: Mapping[int, Column], count: int) -> list[Column]:
        """The column of each form, given those of the variables on `count` inputs. A missing variable is 0."""
        self.logic.context.advance(0)
        values = {0: (1 << count) - 1} | {node: inputs.get(node, 0) for node in self.variables}

        def parity(nodes: list[int]) -> Column:
            # Most lists are so short that a loop beats `xor_of`.
            result = 0
            for node in nodes:
                result ^= values[node]
            return result

        for node, first, second in self._steps:
            values[node] = parity(first) & parity(second)
        return [parity(nodes) for nodes in self._outputs]

    def table(self, variables: Sequence[int], inputs: Bits) -> Bits:
        """As `run`, with a row of `inputs` for each of these variables, and a row of the result for each form."""
        count = inputs.shape[1]
        columns = self.run(dict(zip(variables, map(to_column, inputs), strict=True)), count)
        return np.array([from_column(column, count) for column in columns], dtype=np.bool_).reshape(-1, count)


def node_of(variable: Form) -> int:
    return variable.bit_length() - 1


def to_column(bits: Bits) -> Column:
    return int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little")


def from_column(column: Column, count: int) -> Bits:
    data = np.frombuffer(column.to_bytes((count + 7) // 8, "little"), dtype=np.uint8)
    return np.unpackbits(data, count=count, bitorder="little").view(np.bool_)
