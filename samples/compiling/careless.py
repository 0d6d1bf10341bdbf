"""A preset pass manager with a faulty pass added: `qdebug compare FILE:circuit --passes FILE:manager`."""

from qiskit import QuantumCircuit
from qiskit.transpiler import CouplingMap, PassManager, TransformationPass, generate_preset_pass_manager


class DropSmallAngles(TransformationPass):
    def run(self, dag):
        for node in dag.named_nodes("rz"):
            if node.op.params[0] < 1e-6:  # It should test the absolute value.
                dag.remove_op_node(node)
        return dag


circuit = QuantumCircuit(40)
circuit.h(range(40))
for qubit in range(39):
    circuit.cx(qubit, qubit + 1)
    circuit.rz(-0.5 if qubit == 20 else 0.5, qubit + 1)

device = CouplingMap.from_heavy_hex(5)
manager = generate_preset_pass_manager(1, coupling_map=device, basis_gates=["rz", "sx", "x", "cz"], seed_transpiler=1)
manager.pre_layout = PassManager([DropSmallAngles()])
