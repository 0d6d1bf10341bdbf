"""Every engine gives Qiskit's answers to every question."""

import itertools

import numpy as np
import pytest

from qdebug.engines.choice import create_engine
from qdebug.engines.interface import ENGINE_NAMES, EngineContext
from tests.support.engine_checks import check_run
from tests.support.reference_state import FAMILIES


def cases():
    for name, family, seed in itertools.product(ENGINE_NAMES, FAMILIES, range(6)):
        if name != "stabilizer":
            yield pytest.param(name, family, seed)
        elif family == "clifford":
            yield from (pytest.param(name, family, seed + shift) for shift in (0, 6, 12))


@pytest.mark.parametrize(("name", "family", "seed"), list(cases()))
def test_engine_agrees_with_qiskit(name, family, seed):
    random = np.random.default_rng([seed, FAMILIES.index(family)])
    check_run(create_engine(name, EngineContext()), family, 3 + seed % 6, random, has_phase=name != "stabilizer")
