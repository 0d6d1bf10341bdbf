"""Writes QCross records and MorphQ pairs. Their counts are drawn from Qiskit's own gates and simulator.

A gate is (class name without `Gate`, parameters, qubits).
"""

import json
from functools import cache

import numpy as np
import pytest

SHOTS = 4000
WIDTH = 4
GATES = (
    ("RY", (1.1,), (0,)),
    ("RY", (2.3,), (1,)),
    ("RX", (0.6,), (2,)),
    ("H", (), (3,)),
    ("RCCX", (), (0, 1, 2)),
    ("CU", (1.9, 0.4, 2.2, 0.7), (1, 3)),
    ("CRX", (1.3,), (3, 0)),
    ("T", (), (2,)),
    ("RY", (0.5,), (2,)),
)


@cache
def exact(gates, width=WIDTH):
    qiskit = pytest.importorskip("qiskit")
    from qiskit.circuit import library
    from qiskit.quantum_info import Statevector

    circuit = qiskit.QuantumCircuit(width)
    for kind, parameters, qubits in gates:
        circuit.append(getattr(library, f"{kind}Gate")(*parameters), qubits)
    return Statevector(circuit).probabilities()


def sampled(gates=GATES, width=WIDTH, seed=0):
    drawn = np.random.default_rng(seed).multinomial(SHOTS, exact(tuple(gates), width))
    return {format(key, f"0{width}b"): int(count) for key, count in enumerate(drawn) if count}


def edited(kind, edit, gates=GATES):
    """`edit` takes a gate's parameters and qubits, and gives new ones, or None to drop it."""
    pairs = ((name, edit(*rest) if name == kind else rest) for name, *rest in gates)
    return tuple((name, *rest) for name, rest in pairs if rest)


def moved(order, gates=GATES):
    return tuple((kind, parameters, tuple(order[qubit] for qubit in qubits)) for kind, parameters, qubits in gates)


def reordered(counts, order):
    """Bit k of the result is bit `order[k]`."""
    return {"".join(key[::-1][old] for old in order)[::-1]: count for key, count in counts.items()}


def _joined(values):
    return ", ".join(map(str, values))


def qiskit_program(gates=GATES, width=WIDTH, before="", after=""):
    lines = [
        "from qiskit import QuantumCircuit, QuantumRegister, ClassicalRegister, Aer, execute, transpile",
        "from qiskit.circuit import Parameter",
        "from qiskit.circuit.library.standard_gates import *",
        f"wires, bits = QuantumRegister({width}, name='w'), ClassicalRegister({width}, name='b')",
        "qc = QuantumCircuit(wires, bits)",
        before,
        *(
            f"qc.append({kind}Gate({_joined(parameters)}), qargs=[{_joined(f'wires[{k}]' for k in qubits)}], cargs=[])"
            for kind, parameters, qubits in gates
        ),
        after,
        "qc.measure(wires, bits)",
        f"job = execute(transpile(qc, optimization_level=1), Aer.get_backend('qasm_simulator'), shots={SHOTS})",
        "RESULT = job.result().get_counts(qc)",
    ]
    return "\n".join(lines) + "\n"


def cirq_program(gates=GATES, width=WIDTH, reads=None, after="", key="b{}"):
    reads = range(width) if reads is None else reads
    lines = [
        "import cirq, sympy",
        "from bloqs.ext.cirq import Gates",
        "from bloqs.ext.cirq.utils import get_qiskit_like_output as tally",
        f"wires = [cirq.NamedQubit(f'w{{k}}') for k in range({width})]",
        "c = cirq.Circuit()",
        *(
            f"c.append(Gates.{kind}Gate{f'({_joined(parameters)})' * bool(parameters)}"
            f"({_joined(f'wires[{k}]' for k in qubits)}))"
            for kind, parameters, qubits in gates
        ),
        *(f"c.append(cirq.measure(wires[{qubit}], key='b{bit}'))" for bit, qubit in enumerate(reads)),
        after,
        f"samples = cirq.Simulator().run(c, repetitions={SHOTS})",
        f"RESULT = tally(samples, keys={[key.format(bit) for bit in range(len(reads))]})",
    ]
    return "\n".join(lines) + "\n"


def pyquil_program(gates=GATES, width=WIDTH, region="ro", before="", after=""):
    lines = [
        "from pyquil import Program, get_qc",
        "from pyquil.gates import MEASURE",
        "from bloqs.ext.pyquil import Gates, utils",
        "p = Program()",
        f"p.declare('ro', 'BIT', {width})",
        f"bits = p.declare('{region}', 'BIT', {width})",
        before,
        *(f"p.inst(Gates.{kind}Gate({_joined((*parameters, *qubits))}))" for kind, parameters, qubits in gates),
        *(f"p += MEASURE({k}, bits[{k}])" for k in range(width)),
        f"p.wrap_in_numshots_loop({SHOTS})",
        "machine = get_qc('9q-square-qvm')",
        "binary = machine.compile(p)",
        after,
        "RESULT = utils.get_qiskit_like_output(machine.run(binary).readout_data.get('ro'))",
    ]
    return "\n".join(lines) + "\n"


def line_of(path, text):
    return next(number for number, line in enumerate(path.read_text().splitlines(), 1) if text in line)


_PROGRAMS = {"qiskit": qiskit_program, "cirq": cirq_program, "pyquil": pyquil_program}


def write_record(top, name="a1", gates=GATES, flag=None, config=None, **runs):
    """Six sound runs, but for `runs`: each a dictionary with a `program`, or with fields of the run's JSON."""
    folder, metadata = top / name, {"prog_id": name}
    for seed, run in enumerate(f"{sdk}_{role}" for sdk in _PROGRAMS for role in ("source", "followup")):
        sdk, given = run.partition("_")[0], dict(runs.get(run, {}))
        file = folder / sdk / ("followup_source.py" if run == "qiskit_followup" else f"{run}.py")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(given.pop("program", None) or _PROGRAMS[sdk](gates))
        counts = None if "exception" in given else sampled(gates, seed=seed)
        metadata.setdefault(sdk, {})[run] = {"result": counts, "exception": None} | given
    metadata["cirq"]["config"] = config or {"relations": ["ChangeBackend"]}
    metadata["qiskit"]["source_followup_divergence"] = {"statistic": 0.03, "p-value": 0.6 if flag is None else flag}
    (folder / "exec-metadata.json").write_text(json.dumps(metadata))
    return folder


def write_reversed_rccx(top, name="a1", gates=GATES):
    wrong = edited("RCCX", lambda parameters, qubits: (parameters, qubits[::-1]), gates)
    runs = {f"pyquil_{role}": {"result": sampled(wrong, seed=k)} for k, role in enumerate(("source", "followup"))}
    return write_record(top, name, gates, **runs)


def write_pair(top, name="abc123", followup=None, counts=None, exception=None, mapping=None, p_value=0.5, nested=False):
    """As MorphQ gathers a reported pair, or with `nested` as it writes a campaign."""
    relations = {"metamorphic_transformations": ["ChangeQubitOrder" if mapping else "ChangeOptLevel"]}
    relations["metamorphic_info"] = {"0": {"mapping": str(mapping)} if mapping else {}}
    files = {
        ("source", "py"): qiskit_program(),
        ("followup", "py"): followup or qiskit_program(),
        ("metadata", "json"): json.dumps({"followup": relations, "divergence": {"ks": {"p-value": p_value}}}),
        ("metadata_exec", "json"): json.dumps(
            {
                "res_A": sampled(),
                "res_B": {"0": 1} if exception else counts or sampled(seed=1),
                "exceptions": {"source": None, "followup": exception},
            }
        ),
    }
    for (role, suffix), text in files.items():
        path = top / (f"{role}/{name}.{suffix}" if nested else f"{role}_{name}.{suffix}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return top
