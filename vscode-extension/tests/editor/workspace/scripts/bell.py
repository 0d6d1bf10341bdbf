import sys

from qiskit import QuantumCircuit

bell = QuantumCircuit(2)
bell.h(0)
bell.cx(0, 1)
shots = 100
print(bell)

# From here on, this Python seems not to have qdebug.
for name in [name for name in sys.modules if name.startswith("qdebug")]:
    del sys.modules[name]
sys.meta_path = [finder for finder in sys.meta_path if "editable" not in repr(finder).lower()]
sys.path.clear()
print(shots)
