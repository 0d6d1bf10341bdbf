from math import pi

import pytest
from grover import oracle, search

import qdebug


@pytest.mark.parametrize("marked", ["110", "101", "0001"])
def test_search_finds_the_marked_string(marked):
    qdebug.assert_probability(search(marked), range(len(marked)), marked, at_least=0.9)


def test_oracle_flips_one_sign():
    assert qdebug.verify(oracle("110"), lambda q: {"phase": pi if q == 0b110 else 0})
