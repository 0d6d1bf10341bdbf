"""Random programs with classical control give the same results once translated and read back."""

from collections import Counter

import pytest

import qdebug
from qdebug.sdks.translation import translate
from tests.support.loaded import outcomes_of, quil
from tests.support.random_control import random_control


def read_back(source, target):
    if target in ("qiskit", "cirq"):
        names = {}
        exec(source, names)
        return names["circuit"]
    return quil(source) if target == "quil" else source


def final_odds(program):
    odds = Counter()
    for registers, probability in outcomes_of(program).items():
        odds[next(bits for bits in registers.split() if len(bits) == 3)] += probability
    return [odds[f"{value:03b}"] for value in range(8)]


@pytest.mark.parametrize("target", ["qasm2", "qasm3", "quil", "qiskit", "cirq"])
def test_a_translation_is_right_or_refused(target):
    compared = 0
    for text in map(random_control, range(30)):
        try:
            source = translate(qdebug.load(text), target)
        except qdebug.InputError as error:
            assert error.diagnostics[0].code == "untranslatable"
            continue
        assert final_odds(read_back(source, target)) == pytest.approx(final_odds(text), abs=1e-6), f"{text}\n{source}"
        compared += 1
    assert compared >= 3


@pytest.mark.parametrize("target", ["qasm3", "quil", "qiskit"])
def test_a_bit_declared_under_a_condition_leaves_the_block_whole(target):
    text = "qubit[3] q; x q[0]; bit c = measure q[0]; if (c) { bit b = measure q[1]; x q[2]; } bit[3] f = measure q;"
    assert final_odds(read_back(translate(qdebug.load(text), target), target)) == [0, 0, 0, 0, 0, 1, 0, 0]
