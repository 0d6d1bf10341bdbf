"""The reversible engine against the dense one, and its arithmetic against Python's."""

import operator
import random
from contextlib import suppress

import numpy as np
import pytest

import qdebug
from benchmarks.reach_rows.arithmetic import CARRIES, multiplier, ripple
from qdebug.engines.choice import create_engine
from qdebug.engines.interface import BeyondEngine, EngineContext
from qdebug.engines.reversible import counting
from qdebug.engines.reversible.engine import ReversibleEngine
from qdebug.engines.reversible.integers import Arithmetic
from qdebug.engines.reversible.logic import Evaluation, Logic, node_of
from qdebug.engines.reversible.solving import all_inputs
from qdebug.language.gates.table import standard_gate

WIDTH = 7
SIZES = {"x": 1, "cx": 2, "ccx": 3, "cswap": 3, "t": 1, "cz": 2, "y": 1, "iswap": 2, "toffoli": 3}
TOFFOLI = "h 2;cx 1 2;tdg 2;cx 0 2;t 2;cx 1 2;tdg 2;cx 0 2;t 1;t 2;h 2;cx 0 1;t 0;tdg 1;cx 0 1"


def random_logic(chance):
    gates = [standard_gate("h", 0), standard_gate("h", 1), standard_gate("h", 2)]
    gates.append(standard_gate("ry", 3, parameters=[chance.uniform(0.2, 3)]))
    for name in chance.choices(list(SIZES), k=14):
        qubits = chance.sample(range(WIDTH), SIZES[name])
        steps = map(str.split, TOFFOLI.split(";")) if name == "toffoli" else [[name, *range(len(qubits))]]
        gates += [standard_gate(step, *(qubits[int(k)] for k in places)) for step, *places in steps]
    return gates


@pytest.mark.parametrize("by_diagram", [False, True])
def test_every_answer_is_that_of_the_dense_engine(by_diagram, monkeypatch):
    if by_diagram:
        monkeypatch.setattr(counting, "_QUICK_WORK", 0)
    answered = 0
    for seed in range(60):
        chance, context = random.Random(seed), EngineContext()
        gates, dense, logic = random_logic(chance), create_engine("dense", context), ReversibleEngine(context)
        dense.apply(gates)
        qubits = chance.sample(range(WIDTH), 2)
        pattern = {qubit: chance.randint(0, 1) for qubit in qubits}
        with suppress(BeyondEngine):
            logic.apply(gates)
            exact, odds = dense.probability(pattern), logic.probability_range(pattern, may_count=False)
            assert logic.probability(pattern) == pytest.approx(exact, abs=1e-12)
            assert odds.least - 1e-12 <= exact <= odds.most + 1e-12
            pauli = tuple((qubit, "Z") for qubit in sorted(qubits))
            assert logic.expectation(pauli) == pytest.approx(dense.expectation(pauli), abs=1e-12)
            assert logic.distribution(qubits, 4) == pytest.approx(dense.distribution(qubits, 4))
            assert logic.sample(qubits, 50, np.random.default_rng(0)).keys() <= dense.distribution(qubits, 4).keys()
            answered += 1
            assert np.allclose(logic.reduced_state(qubits), dense.reduced_state(qubits))
    assert answered >= 45


def test_inputs_interfere_once_nothing_keeps_a_trace_of_them():
    answered = 0
    for seed in range(60):
        chance, context = random.Random(seed), EngineContext()
        gates = random_logic(chance)
        undone = [gate.inverse() for gate in reversed(gates[4:])]
        gates += [standard_gate(chance.choice(["t", "z", "x"]), chance.randrange(WIDTH))] * (seed % 2) + undone
        gates += [standard_gate(chance.choice(["t", "x"]), 1), *(standard_gate("h", qubit) for qubit in range(4))]
        dense, logic = create_engine("dense", context), ReversibleEngine(context)
        dense.apply(gates)
        with suppress(BeyondEngine):
            logic.apply(gates)
            for pattern in ({0: 0}, {1: 1}, {2: 0, 3: 1, 4: 0}):
                assert logic.probability(pattern) == pytest.approx(dense.probability(pattern), abs=1e-12)
            answered += 1
    assert answered >= 15


@pytest.mark.parametrize(
    "function",
    [
        *(operator.add, operator.sub, operator.mul, operator.and_, operator.or_, operator.xor, operator.eq),
        *(operator.ne, operator.lt, operator.le, operator.gt, operator.ge),
        lambda x, y: (x - y) % 5 + 3 * x // 7 - x % 4 - y // 2,
        lambda x, y: x % (y & 7 | 1) + 100 // (x & 3 | 4) + x % -3,
        lambda x, y: (x << (y & 3)) - (y >> (x & 3)) + (1 << (x & 7)),
        lambda x, y: pow(x, y & 7, 11) + 3 ** (x & 3) + y**2,
        lambda x, y: abs(x) + (-y).bit_count() + (~x).bit_length() + (3 < x),  # noqa: SIM300
    ],
)
def test_words_compute_as_python_does(function):
    logic = Logic(EngineContext())
    variables, arithmetic = [logic.variable() for _ in range(8)], Arithmetic(logic)
    bits = function(arithmetic.unsigned(variables[:4]) - 7, arithmetic.unsigned(variables[4:]) - 9).bits
    ((inputs, count),) = all_inputs([node_of(each) for each in variables])
    *low, sign = Evaluation(logic, bits).run(inputs, count)
    for k in range(count):
        value = sum((column >> k & 1) << place for place, column in enumerate(low)) - ((sign >> k & 1) << len(low))
        assert value == function((k & 15) - 7, (k >> 4) - 9)


def test_the_scratch_of_a_wide_multiplier_is_clean_or_dirty():
    assert qdebug.check(multiplier(14)).ok
    (counted,) = qdebug.check(multiplier(14, dropped=-1)).failures
    assert counted.similarity == pytest.approx(0.75**0.5)
    assert "scratch[13] reads 1 with probability 0.25" in counted.notes


def test_a_probability_that_cannot_be_counted_decides_only_where_it_is_clear(monkeypatch):
    monkeypatch.setattr(counting, "_MOST_DIAGRAM_STEPS", 100)
    text = multiplier(20) + "assert-eq p[20] { |0> }\nassert-that prob(p[20] == 1) > 0.3;\n"
    clean, dirty, likely = qdebug.check(text).assertions
    assert (clean.verdict, dirty.verdict, likely.verdict) == ("pass", "fail", "pass")
    assert "with probability about 0." in dirty.found


def test_the_carry_of_a_wide_adder_is_counted_exactly():
    gates = ripple([f"a[{k}]" for k in range(20)], [f"b[{k}]" for k in range(20)], "top")
    start = f"{CARRIES}qubit[20] a; qubit[20] b; qubit carry; qubit top; h a; h b;"
    claim = "assert-that prob(top == 1) ~= {} atol=1e-13;"
    assert qdebug.check(start + "".join(gates) + claim.format(0.5 - 2**-21)).ok
    assert qdebug.check(start + "".join(gates) + claim.format(0.5)).failures


def test_other_engines_take_the_questions_that_formulas_refuse():
    text = "qubit[20] a; qubit[10] t; h a; for int i in [0:9] { ccx a[2*i], a[2*i+1], t[i]; }"
    text += "for int i in [0:8] { cz a[2*i+1], a[2*i+2]; } assert-that prob(t == 0) ~= 0.75**10;"
    assert qdebug.check(f"OPENQASM 3; include 'stdgates.inc'; {text} assert-ent a[18], a[19], t[9];").ok
