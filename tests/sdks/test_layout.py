"""A transpiled circuit's layout reaches the program, however the circuit is given."""

import pytest

import qdebug

SCRIPT = """\
from qiskit import QuantumCircuit, QuantumRegister, transpile
source = QuantumCircuit(QuantumRegister(2, "data"), QuantumRegister(1, "flag"))
source.cx(0, 1); source.cx(1, 2); source.cx(0, 2)
line = [[0, 1], [1, 2], [2, 3], [3, 4]]
routed = transpile(source, coupling_map=line, basis_gates=["u", "cx"], initial_layout=[3, 2, 1], seed_transpiler=1)
"""


@pytest.mark.parametrize("form", ["object", "script", "qpy"])
def test_the_layout_is_the_one_that_qiskit_declares(tmp_path, form):
    from qiskit import qpy

    made = {}
    exec(SCRIPT, made)
    (tmp_path / "made.py").write_text(SCRIPT)
    with (tmp_path / "made.qpy").open("wb") as stream:
        qpy.dump(made["routed"], stream)
    given = {"object": made["routed"], "script": f"{tmp_path}/made.py:routed", "qpy": tmp_path / "made.qpy"}[form]
    layout = qdebug.load(given).layout
    assert layout.names == ("data[0]", "data[1]", "flag[0]")
    assert layout.initial == (3, 2, 1) != layout.final == tuple(made["routed"].layout.final_index_layout())
    assert qdebug.load(made["source"]).layout is None
