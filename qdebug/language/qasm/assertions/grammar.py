"""How each kind of assertion is written. What a kind means is in `checks/assertions/kinds/`, in a file of its name."""

from __future__ import annotations

from qdebug.language.qasm.assertions.condition import AssertedCondition, Tolerance
from qdebug.language.qasm.assertions.contract import ContractBlocks
from qdebug.language.qasm.assertions.counts import CountedRegisters, CountsTable
from qdebug.language.qasm.assertions.part import Form
from qdebug.language.qasm.assertions.state import ExpectedState, Targets, Threshold

_COMPARISON = (Threshold, Targets, ExpectedState)
_ROWS = (
    Form(
        "ent",
        (Targets,),
        "No split of the qubits into two groups leaves the groups uncorrelated.",
        least_qubits=2,
    ),
    Form("sup", (Targets,), "Measuring the qubits has more than one possible outcome."),
    Form(
        "eq",
        _COMPARISON,
        "The qubits are in this state, up to global phase. The state is amplitudes, kets or a circuit; "
        "the first qubit is the least significant bit.",
    ),
    Form("ineq", _COMPARISON, "The same `assert-eq` would fail."),
    Form(
        "that",
        (AssertedCondition, Tolerance),
        "The condition is true. It may use `prob(q == 5)`, `expval(Z(q[0]) * Z(q[1]))` and `negativity(a, b)`; "
        "`~=` is equality within `atol`.",
        least_qubits=0,
    ),
    Form(
        "counts",
        (CountedRegisters, CountsTable, Tolerance),
        "Over all runs that get here, the bits have these values with these probabilities. Other outcomes have 0.",
        least_qubits=0,
    ),
    Form(
        "op",
        (Targets, ContractBlocks),
        "On every state of the qubits, the first block does what the second does, up to one global phase. "
        "The second is a circuit, or assignments to registers as integers. Other qubits start in |0>.",
    ),
)
# By keyword.
ASSERTIONS = {form.keyword: form for form in _ROWS}
