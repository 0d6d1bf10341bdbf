"""What must hold for each registered SDK, and so for a new one."""

import pytest

import qdebug
from qdebug.sdks.registry import SDKS
from qdebug.sdks.translation import translate
from tests.support.programs import V3, verdicts

WRITTEN = [name for name, sdk in SDKS.items() if name in sdk.writers()]


@pytest.mark.parametrize("name", WRITTEN)
def test_its_writer_reader_and_descriptor_agree_on_the_order_of_bits(name):
    sdk, made = SDKS[name], {}
    program = qdebug.load(V3 + "qubit[2] q; x q[0]; h q[1]; h q[1]; assert-eq q { |01> }")
    exec(translate(program, name), made)
    circuit = made[sdk.variable]
    qdebug.assert_eq(circuit, sdk.qubits_of(circuit), "10" if sdk.big_endian else "01")
    assert verdicts(circuit) == ["pass", "pass"]
