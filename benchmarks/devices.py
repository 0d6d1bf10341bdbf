"""qdebug beside MQT Debugger on the counts of a noisy device. Prints the table of docs/devices.md.

python benchmarks/devices.py --mqt-python PATH

That Python needs `mqt.debugger[check]`. Both tools get the right program and the device's error rates. Each fault is
put into the circuits that the device runs, so only the counts can show it.
"""

from __future__ import annotations

import argparse
import json
import math
import subprocess
import sys
from typing import NamedTuple

import numpy as np
from measuring import heading, row
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError, depolarizing_error

import qdebug
from qdebug.checks.devices.check import Evidence, judge_counts
from qdebug.checks.devices.plan import MeasurementPlan
from qdebug.runtime.options import Options
from qdebug.sdks.noise import noise_model

RATES = {"error_rate_1q": 0.001, "error_rate_2q": 0.01, "error_rate_measurement": 0.01}
ALPHA, SEEDS, RELIABLY = 0.01, 20, 19
SHOTS = [32, 64, 128, 256, 512, 1024, 2048, 4096]

MQT_SLICES = """
import json, pathlib, sys, tempfile
from mqt.debugger.check import start_compilation
found = []
for text in json.load(sys.stdin):
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        (folder / "program").write_text(text)
        try:
            start_compilation(folder / "program", folder)
        except RuntimeError as error:
            print(error, file=sys.stderr)
        found.append([path.read_text() for path in sorted(folder.glob("slice_*.qasm"))])
print("\\n" + json.dumps(found))
"""
MQT_VERDICTS = """
import functools, json, sys
from mqt.debugger.check import Calibration
from mqt.debugger.check.result_checker import check_assertion
rates, alpha, runs = json.load(sys.stdin)
success = functools.cache(Calibration(**rates).get_expected_success_probability)
def holds(text, counts):
    return check_assertion("{" + text.splitlines()[0].split("{")[1], counts, sum(counts), success(text), alpha)
print(json.dumps(["pass" if all(holds(*each) for each in run) else "fail" for run in runs]))
"""


class Case(NamedTuple):
    """Each fault takes the place of `gate`, the last statement before the assertion."""

    name: str
    width: int
    before: str
    gate: str
    assertion: str
    faults: dict[str, str]

    @property
    def text(self) -> str:
        start = f'OPENQASM 2.0;\ninclude "qelib1.inc";\nqreg q[{self.width}];\nqreg spy[1];\n'
        return start + "\n".join([self.before.replace("; ", ";\n"), self.gate, self.assertion, ""])


def cases() -> list[Case]:
    def equal(width: int, amplitudes: dict[int, float]) -> str:
        norm = math.hypot(*amplitudes.values())
        values = ", ".join(repr(amplitudes.get(index, 0) / norm) for index in range(1 << width))
        return f"assert-eq {', '.join(f'q[{k}]' for k in range(width))} {{ {values} }}"

    def faults(gate: str) -> dict[str, str]:
        # Copying a qubit to one that nobody reads does what measuring it does.
        after = {"flip": "x q[0];", "phase": "z q[0];", "measured": "cx q[0], spy[0];"}
        return {"dropped cx": "", **{name: f"{gate} {added}" for name, added in after.items()}}

    ghz, last = "h q[0]; cx q[0], q[1]; cx q[1], q[2]; cx q[2], q[3];", "cx q[3], q[4];"
    bell, tilted = "cx q[0], q[1];", {0: math.cos(0.6), 3: math.sin(0.6)}
    entangling = {name: text for name, text in faults("cx q[1], q[2];").items() if name in ("dropped cx", "measured")}
    return [
        Case("Bell pair, `assert-eq`", 2, "h q[0];", bell, equal(2, {0: 1, 3: 1}), faults(bell)),
        Case("GHZ-5, `assert-eq`", 5, ghz, last, equal(5, {0: 1, 31: 1}), faults(last)),
        Case("Uneven pair, `assert-eq`", 2, "ry(1.2) q[0];", bell, equal(2, tilted), faults(bell)),
        Case("GHZ-3, `assert-ent`", 3, f"h q[0]; {bell}", "cx q[1], q[2];", "assert-ent q[0], q[1], q[2];", entangling),
    ]


def device_distribution(case: Case, text: str, fault: str | None) -> np.ndarray:
    assert case.gate in text
    circuit = QuantumCircuit.from_qasm_str(text.replace(case.gate, case.faults[fault], 1) if fault else text)
    model, flip = NoiseModel(), RATES["error_rate_measurement"]
    model.add_all_qubit_readout_error(ReadoutError([[1 - flip, flip], [flip, 1 - flip]]))
    for name, width in {each.name: len(each.qubits) for each in circuit.data if each.is_standard_gate()}.items():
        model.add_all_qubit_quantum_error(depolarizing_error(RATES[f"error_rate_{width}q"], width), [name])
    counts = AerSimulator(noise_model=model, seed_simulator=1).run(circuit, shots=100_000).result().get_counts()
    odds = np.zeros(1 << circuit.num_clbits)
    for key, count in counts.items():
        odds[int(key.replace(" ", ""), 2)] = count / 100_000
    return odds


def drawn_runs(case: Case, slices: list[str]) -> dict[tuple[str | None, int, int], list[list[int]]]:
    """The counts of each slice, by fault, shots and seed."""
    runs, random = {}, np.random.default_rng(0)
    for fault in (None, *case.faults):
        odds = [device_distribution(case, text, fault) for text in slices]
        for shots in SHOTS:
            for seed in range(SEEDS):
                runs[fault, shots, seed] = [random.multinomial(shots, each).tolist() for each in odds]
    return runs


def report(case: Case, tool: str, circuits: int, verdicts: dict[tuple[str | None, int, int], str]) -> None:
    def times(verdict: str, fault: str | None, shots: int) -> int:
        return sum(verdicts[fault, shots, seed] == verdict for seed in range(SEEDS))

    caught = [fault for fault in case.faults if times("fail", fault, SHOTS[-1]) >= RELIABLY]
    enough = (n for n in SHOTS if min(times("pass", None, n), *(times("fail", f, n) for f in caught)) >= RELIABLY)
    missed = ", ".join(fault for fault in case.faults if fault not in caught) or "none"
    alarms = f"{sum(times('fail', None, shots) for shots in SHOTS)} of {SEEDS * len(SHOTS)}"
    row(case.name, tool, f"{len(caught)} of {len(case.faults)}", missed, alarms, circuits, next(enough, "-"))


def ours(case: Case) -> None:
    plan, evidence = MeasurementPlan(qdebug.load(case.text), Options(noise=noise_model(RATES))), Evidence()
    slices, verdicts = [part.openqasm()[0] for part in plan.slices], {}
    for part, text in zip(plan.slices, slices, strict=True):
        evidence.foresee(plan, part, qdebug.load(text))
    for key, counts in drawn_runs(case, slices).items():
        evidence.counts = {part: dict(enumerate(each)) for part, each in zip(plan.slices, counts, strict=True)}
        verdicts[key] = judge_counts(plan, evidence, ALPHA, explains=False).assertions[0].verdict
    report(case, "qdebug", len(slices), verdicts)


def ask(python: str, script: str, question: object) -> list:
    ran = subprocess.run(
        [python, "-c", script], input=json.dumps(question), capture_output=True, text=True, check=False
    )
    if ran.returncode:
        sys.exit(f"MQT Debugger ended with {ran.returncode}:\n{ran.stderr[-2000:]}")
    return json.loads(ran.stdout.splitlines()[-1])


def theirs(case: Case, slices: list[str], python: str) -> None:
    if not any("// ASSERT" in text for text in slices):
        row(case.name, "MQT Debugger", f"0 of {len(case.faults)}", "all: it has no such test", "-", "-", "-")
        return
    runs = drawn_runs(case, slices)
    questions = [list(zip(slices, counts, strict=True)) for counts in runs.values()]
    verdicts = ask(python, MQT_VERDICTS, [RATES, ALPHA, questions])
    report(case, "MQT Debugger", len(slices), dict(zip(runs, verdicts, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mqt-python", default=sys.executable, help="a Python that has mqt.debugger[check]")
    python = parser.parse_args().mqt_python
    compiled = ask(python, MQT_SLICES, [case.text for case in cases()])
    heading("Program", "Tool", "Faults caught", "Missed", "False alarms", "Circuits", "Shots of each")
    for case, slices in zip(cases(), compiled, strict=True):
        ours(case)
        theirs(case, slices, python)


if __name__ == "__main__":
    main()
