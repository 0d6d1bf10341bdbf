"""Following circuits through Qiskit's preset pass managers and Cirq's transformers."""

import random
from pathlib import Path

import pytest

import qdebug
from tests.support.commands import qdebug as run


def layered(width, depth, seed=0, measured=True):
    from qiskit import QuantumCircuit

    rng, circuit = random.Random(seed), QuantumCircuit(width)
    for _ in range(depth):
        qubits = rng.sample(range(width), width)
        for a, b in zip(qubits[::2], qubits[1::2], strict=False):
            circuit.ry(rng.uniform(0.3, 2.8), a)
            circuit.t(b)
            rng.choice([circuit.cx, circuit.cx, circuit.cz, circuit.swap])(a, b)
    if measured:
        circuit.measure_all()
    return circuit


def preset(level):
    from qiskit.transpiler import CouplingMap, generate_preset_pass_manager

    device = {"coupling_map": CouplingMap.from_heavy_hex(5), "basis_gates": ["rz", "sx", "x", "cz"]}
    return generate_preset_pass_manager(level, seed_transpiler=1, **device)


def broken(name, every):
    from qiskit.transpiler import PassManager, TransformationPass

    class DropsGates(TransformationPass):
        def run(self, dag):
            nodes = dag.named_nodes(name)
            for node in nodes if every else nodes[len(nodes) // 2 :][:1]:
                dag.remove_op_node(node)
            return dag

    return PassManager([DropsGates()])


@pytest.mark.parametrize(("level", "width"), [(0, 8), (1, 8), (3, 8), (2, 40)])
def test_a_sound_manager_is_cleared(level, width):
    result = qdebug.compare_passes(layered(width, 2), preset(level))
    assert (result.ok, result.culprit, result.holds_for) == (True, None, "every input")
    assert sum(each.status == "agree" for each in result.passes) >= 2


@pytest.mark.parametrize(("stage", "name", "every"), [("post_translation", "sx", False), ("pre_layout", "t", True)])
def test_a_broken_pass_is_named_on_forty_qubits(stage, name, every):
    manager = preset(1)
    setattr(manager, stage, broken(name, every))
    result = qdebug.compare_passes(layered(40, 3), manager)
    assert (result.ok, result.culprit) == (False, "DropsGates")
    assert (result.reproducer.before, result.reproducer.after) == ((f"{name} q[0]",), ())
    assert "the pass DropsGates changes what the circuit does" in str(result)


def test_cirq_transformers():
    import cirq
    import networkx as nx

    def forgets_s(circuit):
        return cirq.Circuit(op for op in circuit.all_operations() if op.gate != cirq.S)

    q = cirq.LineQubit.range(5)
    circuit = cirq.Circuit(cirq.H(q[0]), [cirq.CX(q[0], each) for each in q[1:]], cirq.S(q[3]), cirq.H.on_each(q))
    device = nx.relabel_nodes(nx.path_graph(6), lambda k: cirq.GridQubit(0, k))
    sound = [cirq.RouteCQC(device), cirq.merge_single_qubit_gates_to_phxz, cirq.eject_z, cirq.drop_empty_moments]
    assert qdebug.compare_passes(circuit, sound).ok
    result = qdebug.compare_passes(circuit, [sound[0], forgets_s, *sound[1:]])
    assert result.culprit == "forgets_s" and len(list(result.reproducer.circuit.all_operations())) == 1


def test_nothing_to_compare_is_an_error():
    from qiskit.transpiler import PassManager

    for circuit, manager in ((layered(2, 1), PassManager()), (layered(2, 1), 3), ("qubit q;", preset(0))):
        with pytest.raises(qdebug.InputError):
            qdebug.compare_passes(circuit, manager)


SCRIPT = """\
from qiskit import QuantumCircuit
from qiskit.transpiler import PassManager, TransformationPass
from qiskit.transpiler.passes import InverseCancellation

class Careless(TransformationPass):
    def run(self, dag):
        dag.remove_all_ops_named("s")
        return dag

circuit = QuantumCircuit(2)
circuit.h([0, 0, 1])
circuit.s(1)
manager = PassManager([InverseCancellation(), Careless()])
"""


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("build.py").write_text(SCRIPT)
    ran = run("compare", "build.py:circuit", "--passes", "build.py:manager", "--format", "json")
    assert (ran.code, ran.json["culprit"]) == (1, "Careless")
    assert "circuit.s(" in Path(ran.json["reproducer"]["path"]).read_text()
    assert run("compare", "build.py:circuit", "--passes", "build.py").code == 2
