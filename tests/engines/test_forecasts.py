"""A forecast refuses early, and only what the engine itself would refuse."""

import numpy as np
import pytest

import qdebug
from qdebug.engines.auto import methods
from qdebug.engines.interface import BeyondEngine, EngineContext
from qdebug.engines.mps import product
from qdebug.engines.mps.engine import MpsEngine
from qdebug.engines.sparse import SparseEngine
from qdebug.language.gates.table import standard_gate
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.options import Options
from tests.support.programs import V3
from tests.support.reference_state import FAMILIES, random_gates
from tests.support.wide_circuits import brickwork, rotations


@pytest.mark.parametrize("family", FAMILIES)
def test_a_table_reaches_the_size_that_is_forecast(family, monkeypatch):
    monkeypatch.setattr(methods, "_FUSED_QUBITS", 0)
    for seed in range(10):
        gates = [*rotations(range(seed)), *random_gates(family, list(range(10)), 30, np.random.default_rng(seed))]
        table, most = SparseEngine(EngineContext(), 1 << 20), 1
        for gate in gates:
            table.apply([gate])
            most = max(most, table.term_count)
        assert 1 << seed <= 1 << methods.least_doublings(gates, set(), 0) <= most


def decompositions_until_refusal(gates):
    calls = []
    try:
        MpsEngine(EngineContext(advance=calls.append), max_bond=16).apply(gates)
    except BeyondEngine:
        return len(calls)
    return None


def test_following_one_bond_refuses_the_same_circuits_sooner(monkeypatch):
    circuits = [brickwork(30, depth) for depth in (6, 8, 9, 12)]
    monkeypatch.setattr(product, "_WATCHED_BOND", 1 << 30)
    plain = [decompositions_until_refusal(gates) for gates in circuits]
    monkeypatch.setattr(product, "_WATCHED_BOND", 4)
    watched = [decompositions_until_refusal(gates) for gates in circuits]
    assert [count is None for count in watched] == [count is None for count in plain]
    assert plain[0] is None
    assert watched[-1] < plain[-1]


def test_a_gate_that_would_take_a_diagram_hours_is_refused():
    pytest.importorskip("mqt.core")
    from qdebug.engines.dd.engine import DiagramEngine

    engine = DiagramEngine(EngineContext(), max_nodes=1 << 10)
    engine.apply(rotations(range(40)))
    with pytest.raises(BeyondEngine, match="too much work"):
        engine.apply([standard_gate("cx", 0, 39)])


def long_arithmetic(rounds):
    step = "for int k in [0:14] { ccx a[k], a[(k + 4) % 15], b[k]; cx b[k], b[29 - k]; cx b[29 - k], a[k]; }"
    return f"{V3}qubit[15] a; qubit[30] b; h a; for int r in [1:{rounds}] {{ {step} }}"


def test_a_table_that_would_take_too_long_is_refused_with_the_way_out():
    def probability(limits):
        run = Execution(qdebug.load(long_arithmetic(60)), Options(context=EngineContext(limits)))
        return run.finish_on_likeliest_path().state.whole_engine().probability({0: 1})

    assert 0 < probability(qdebug.Limits()) < 1
    with pytest.raises(BeyondEngine, match=r"would take some .* --max-work"):
        probability(qdebug.Limits(max_work=10**7))


def test_progress_knows_of_gates_beyond_the_next_measurement():
    totals, done = [0], []
    options = Options(context=EngineContext(advance=done.append), expect=lambda more: totals.append(totals[-1] + more))
    text = V3 + "qubit[2] q; bit c; for int k in [1:400] { cx q[0], q[1]; x q[0]; c = measure q[1]; }"
    Execution(qdebug.load(text), options).finish_on_likeliest_path().state.whole_engine()
    assert totals[1] >= totals[-1] == sum(done) == 800
