"""Exports of the real Braket SDK, pytket and PennyLane against their own simulators."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from qdebug.language.gates.table import VENDOR_GATES
from tests.support.programs import final_state, probabilities

pytestmark = pytest.mark.skipif(not os.environ.get("QDEBUG_TEST_INSTALLS"), reason="QDEBUG_TEST_INSTALLS is not set")

SEED = 21
PACKAGES = ("amazon-braket-sdk", "pytket", "pennylane")
EXPORTER = Path(__file__).parents[2] / "support/vendor_exports.py"


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """`QDEBUG_VENDOR_PYTHON` names a Python that already has the SDKs."""
    python = os.environ.get("QDEBUG_VENDOR_PYTHON")
    if python is None:
        uv, folder = shutil.which("uv") or pytest.skip("uv is not installed"), tmp_path_factory.mktemp("vendors")
        subprocess.run([uv, "venv", "-q", "-p", sys.executable, folder], check=True)
        subprocess.run([uv, "pip", "install", "-q", "-p", folder, *PACKAGES], check=True)
        python = shutil.which("python", path=folder / ("Scripts" if os.name == "nt" else "bin"))
    return json.loads(subprocess.run([python, EXPORTER, str(SEED)], check=True, stdout=subprocess.PIPE).stdout)


@pytest.mark.parametrize(
    ("sdk", "least_kinds"),
    [
        ("Braket", 38),
        ("Braket modified", 38),
        ("pytket qelib1", 45),
        ("pytket hqslib1", 45),
        ("pytket hqslib1_dev", 45),
        ("PennyLane", 45),
    ],
)
def test_states_are_those_of_the_sdk_s_simulator(cases, sdk, least_kinds):
    own = [case for case in cases if case["sdk"] == sdk and "state" in case]
    assert len({gate for case in own for gate in case["gates"]}) >= least_kinds
    for case in own:
        expected = np.array(case["state"]) @ [1, 1j]
        width = len(expected).bit_length() - 1
        found = final_state(case["text"]).reshape((2,) * width).T.ravel()
        overlap = np.vdot(found, expected)
        assert np.abs(found * overlap / abs(overlap) - expected).max() < 1e-9, case["text"]


def test_every_name_of_braket_s_in_the_table_is_met(cases):
    words = {word.partition("(")[0] for case in cases if case["sdk"] == "Braket" for word in case["text"].split()}
    assert set(VENDOR_GATES["Braket"]) <= words


def test_feed_forward_gives_the_counts_of_braket_s_simulator(cases):
    sampled = [case for case in cases if "counts" in case]
    assert sampled
    for case in sampled:
        found, shots = probabilities(case["text"]), sum(case["counts"].values())
        for key in {*found, *case["counts"]}:
            chance = found.get(key, 0)
            allowed = 5 * np.sqrt(shots * chance * (1 - chance)) + 3
            assert abs(case["counts"].get(key, 0) - shots * chance) < allowed, case["text"]
