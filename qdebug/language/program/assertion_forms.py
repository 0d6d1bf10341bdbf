"""How each kind of assertion is written. What a kind means is in `checks/assertions/kinds/`, in a file of its name."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple


class Part(Enum):
    """A piece of an assertion, as a manual shows it. The parser has one function for each."""

    THRESHOLD = "[similarity,]"
    QUBITS = "qubits"
    STATE = "{ state }"
    CONDITION = "condition"
    REGISTERS = "bits"
    COUNTS = '{ "outcome": probability, … }'
    TOLERANCE = "[atol=tolerance]"
    CONTRACT = "{ gates } == { specification }"
    WHERE = "[where condition]"


class Form(NamedTuple):
    """One row of the grammar: `parts` follow the keyword, in order. `summary` is what editors show."""

    kind: str
    parts: tuple[Part, ...]
    summary: str
    least_qubits: int = 1

    @property
    def keyword(self) -> str:
        return f"assert-{self.kind}"

    @property
    def usage(self) -> str:
        return " ".join([self.keyword, *(part.value for part in self.parts)])


_COMPARISON = (Part.THRESHOLD, Part.QUBITS, Part.STATE)
_ROWS = (
    Form(
        "ent",
        (Part.QUBITS,),
        "No split of the qubits into two groups leaves the groups uncorrelated.",
        least_qubits=2,
    ),
    Form("sup", (Part.QUBITS,), "Measuring the qubits has more than one possible outcome."),
    Form(
        "eq",
        _COMPARISON,
        "The qubits are in this state, up to global phase. The state is amplitudes, kets or a circuit; "
        "the first qubit is the least significant bit.",
    ),
    Form("ineq", _COMPARISON, "The same `assert-eq` would fail."),
    Form(
        "that",
        (Part.CONDITION, Part.TOLERANCE),
        "The condition is true. It may use `prob(q == 5)`, `expval(Z(q[0]) * Z(q[1]))` and `negativity(a, b)`; "
        "`~=` is equality within `atol`.",
        least_qubits=0,
    ),
    Form(
        "counts",
        (Part.REGISTERS, Part.COUNTS, Part.TOLERANCE),
        "Over all runs that get here, the bits have these values with these probabilities. Other outcomes have 0.",
        least_qubits=0,
    ),
    Form(
        "op",
        (Part.QUBITS, Part.CONTRACT, Part.WHERE),
        "On every state of the qubits, the first block does what the second does, up to one global phase. "
        "The second is a circuit, or assignments to registers as integers. Other qubits start in |0>.",
    ),
)
# By keyword.
ASSERTIONS = {form.keyword: form for form in _ROWS}
