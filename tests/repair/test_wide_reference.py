"""A reference whose state is too large for any engine."""

import random
from pathlib import Path

from qdebug.repair.verify import reference
from tests.support.commands import qdebug


def test_a_dropped_gate_is_put_back(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(reference, "_TRIAL_SECONDS", 0.0)
    rng, lines = random.Random(0), ["qubit[24] q;"]
    for _ in range(2):
        qubits = rng.sample(range(24), 24)
        for a, b in zip(qubits[::2], qubits[1::2], strict=True):
            lines += [f"ry({rng.uniform(0.3, 2.8):.3f}) q[{a}];", f"h q[{b}];", f"cx q[{a}], q[{b}];"]
    Path("good.qasm").write_text("\n".join(lines) + "\n")
    dropped = lines.pop(41)
    Path("bad.qasm").write_text("\n".join(lines) + "\n")
    assert qdebug("fix", "good.qasm", "--reference", "good.qasm").code == 0
    assert f"+ {dropped}" in qdebug("fix", "bad.qasm", "--reference", "good.qasm", "--top", 1).out
