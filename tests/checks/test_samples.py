import doctest

import pytest

import qdebug
from qdebug import api
from tests.support.programs import SAMPLES

# The lines that fail, and the probability that they do.
FAILURES = {
    "adder": ([31, 32], 1),
    "error_correction": ([29], 0.2298488),
    "four_qubit_code": ([16, 17] * 4 + [20], 0.5),
    "ghz": ([12, 13], 1),
    "grover": ([26, 31], 1),
    "grover_success": ([23], 1),
    "hydrogen": ([20], 1),
    "measurement_map": ([21], 1),
    "modular_adder": ([44], 1),
    "phase_estimation": ([26], 1),
    "teleportation": ([24], 0.5),
}


@pytest.mark.parametrize("path", sorted((SAMPLES / "mended").iterdir()), ids=lambda path: path.stem)
def test_the_mended_sample_passes_and_its_broken_twin_fails(path):
    mended, broken = qdebug.check(path), qdebug.check(SAMPLES / "broken" / path.name)
    assert (mended.ok, mended.warnings, len(mended.assertions) > 1) == (True, [], True)
    lines, probability = FAILURES[path.stem]
    assert [hit.line for hit in broken.failures] == lines
    assert broken.failures[0].failure_probability == pytest.approx(probability)


def test_every_public_name_exists():
    assert all(getattr(qdebug, name) for name in qdebug.__all__)


def test_the_examples_in_the_interface_run():
    assert doctest.testmod(api)[0] == 0


def test_inputs_from_python():
    text = (
        "input float t; input bit[2] b; input array[int, 2] k; qubit q; if (b == 2) rx(t * k[1]) q; assert-eq q {0, 1}"
    )
    assert qdebug.check(text, inputs={"t": "pi/2", "b": "10", "k": [0, 2]})
    with pytest.raises(qdebug.InputError, match="no input `tt`; did you mean `t`"):
        qdebug.check(text, inputs={"tt": 1})


def test_a_result_prints_as_the_report_with_its_lead():
    result = qdebug.check(SAMPLES / "broken" / "ghz.qasm")
    assert (result.failures[0].lead.line, result.failures[1].lead) == (10, None)
    assert "every assertion passes after this edit at line 10" in str(result)
    assert "assert-ent" in result._repr_html_()
