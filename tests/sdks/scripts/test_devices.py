"""No script submits a job. Each stand-in for a remote device prints when it is called."""

import textwrap

import pytest

import qdebug
from qdebug.checks.scripts import check_script
from tests.support import commands

QISKIT = """
from qiskit import QuantumCircuit, primitives, providers
from qiskit_aer import AerSimulator
qc = QuantumCircuit(1); qc.h(0); qdebug.assert_sup(qc, 0); qc.measure_all()
class Backend(providers.BackendV2):
    target = max_circuits = None
    _default_options = classmethod(lambda _: providers.Options())
    run = submit
class Mixin: run = submit
class Sampler(Mixin, primitives.BaseSamplerV2): pass
class Estimator(primitives.BaseEstimatorV2): run = submit
class Disguised(AerSimulator): run = submit
"""
CIRQ = """
import cirq
a = cirq.q(0); circuit = cirq.Circuit(cirq.H(a)); qdebug.assert_sup(circuit, a); circuit.append(cirq.measure(a))
class Sampler(cirq.Sampler): run_sweep = submit
class Later(cirq.Sampler):
    async def run_sweep_async(*_, **__): submit()
"""
PYQUIL = """
from pyquil import Program, api, get_qc
program = Program("H 0"); qdebug.assert_sup(program, 0)
class Machine(api.QAM): execute = execute_with_memory_map_batch = get_result = submit
class Computer(api.QuantumComputer):
    __init__ = lambda _: None
    run = compile = submit
"""
# Braket is no dependency, so the test makes a package with its module's and its class's names.
BRAKET = f"""{QISKIT}
from braket.devices.device import Device
class AwsDevice(Device): run = run_batch = submit
"""
HEAD = "import qdebug\ndef submit(*_, **__): print('submitted')"


@pytest.fixture(scope="module", autouse=True)
def braket(warm):
    folder = warm.source.path.parent / "braket" / "devices"
    folder.mkdir(parents=True)
    (folder / "device.py").write_text("class Device:\n    def run(self, task): ...\n")


@pytest.mark.parametrize(
    ("setting", "job"),
    [
        (QISKIT, "Backend().run(qc)"),
        (QISKIT, "Backend.run(Backend(), [qc])"),
        (QISKIT, "b = Backend(); b.run = submit; b.run(qc)"),
        (QISKIT, "Sampler().run([qc])"),
        (QISKIT, "Estimator().run([(qc, 'Z')])"),
        (QISKIT, "Disguised().run(qc)"),
        (QISKIT, "primitives.BackendSamplerV2(backend=Backend()).run([qc]).result()"),
        (QISKIT, "import threading; t = threading.Thread(target=lambda: Backend().run(qc)); t.start(); t.join()"),
        (CIRQ, "Sampler().run(circuit)"),
        (CIRQ, "Later().run_batch([circuit])"),
        (PYQUIL, "Machine().run(program)"),
        (PYQUIL, "qc = Computer(); qc.run(qc.compile(program))"),
        (PYQUIL, "qc = api.QuantumComputer(name='', qam=Machine(), compiler=None); qc.run(qc.compile(program))"),
        (BRAKET, "AwsDevice().run('task')"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_a_remote_device_is_never_called(run_text, setting, job):
    run = run_text(HEAD, f"{setting}try:\n    {job}\nexcept BaseException:\n    pass\nprint('went on')")
    result = check_script(run, qdebug.check)
    assert (run.output, result.exit_code, len(result.assertions)) == ("", 0, 1)
    assert [(each.code, each.span.text in job) for each in result.warnings] == [("job-not-submitted", True)]


def test_a_real_computer_is_not_even_looked_up(run_text):
    text = f"""{PYQUIL}
api._quantum_computer.get_qcs_quantum_processor = api._quantum_computer.QCSClient = submit
qc = get_qc("Stand-in")
qc.run(qc.compile(program + "X 0"))
"""
    run = run_text(HEAD, text)
    assert (run.output, run.stop.span.text) == ("", 'qc.run(qc.compile(program + "X 0"))')
    assert "x q" in run.judged[0].listing.text


def test_local_simulators_run(run_text):
    text = f"""{QISKIT}
from qiskit.providers.fake_provider import GenericBackendV2
GenericBackendV2(2).run(qc).result()
primitives.BackendSamplerV2(backend=AerSimulator()).run([qc]).result()
print("went on")
"""
    run = run_text(HEAD, text)
    assert run.output.endswith("went on\n") and not run.stop


@pytest.mark.parametrize(
    ("text", "unmade"),
    [
        ("Backend().run(qc)\nqdebug.assert_ent(qc, [0, 1])", ["qdebug.assert_ent"]),
        ("from qdebug import assert_sup as spread\nBackend().run(qc)\nspread(qc, 0)", ["spread"]),
        (
            "def f(): qdebug.assert_that(qc, 'true')\nfor k in 1, 2:\n    f()\n    Backend().run(qc)",
            ["qdebug.assert_that"],
        ),
        ("def f(_): qdebug.assert_that(qc, 'true')\nf(Backend().run(qc))", ["qdebug.assert_that"]),
        ("def f(): qdebug.assert_that(qc, 'true')\nsteps = [f]\nBackend().run(qc)\nsteps[0]()", ["qdebug.assert_that"]),
        (
            "def f(): qdebug.assert_that(qc, 'true')\n"
            "def main():\n    f()\n    Backend().run(qc)\n    print(qc)\nmain()",
            [],
        ),
        (
            "from qiskit.circuit import Parameter\nc = QuantumCircuit(1); c.ry(Parameter('t'), 0)\n"
            "qdebug.assert_sup(c, 0)\nfor t in 1, 0:\n    Sampler().run([(c, [t])])",
            ["qdebug.assert_sup(c, 0)"],
        ),
        (
            "part = QuantumCircuit(1); qdebug.assert_eq(part, 0, '1')\nBackend().run(qc)\nflipped.compose(part)",
            ["qdebug.assert_sup(qc, 0)", "qdebug.assert_eq(part, 0, '1')"],
        ),
        (
            "part = QuantumCircuit(1); qdebug.assert_eq(part, 0, '0')\nBackend().run(qc)\nflipped.append(part, [0])",
            ["qdebug.assert_eq(part, 0, '0')"],
        ),
        ("Backend().run(qc)\nflipped.append(qc, [0])", ["qdebug.assert_sup(qc, 0)"]),
        (
            "parts = [QuantumCircuit(1)]; qdebug.assert_eq(parts[0], 0, '0')\nBackend().run(qc)\nflipped &= parts[0]",
            ["qdebug.assert_eq(parts[0], 0, '0')"],
        ),
        ("jobs = []\njobs.append(Backend().run(qc))\nprint(len(jobs) + 1)", []),
        ("import numpy\nBackend().run(qc)\nnumpy.testing.assert_allclose(1, 1)", []),
    ],
)
def test_what_would_be_asserted_after_the_stop_is_undecided(run_text, text, unmade):
    result = check_script(run_text(HEAD, QISKIT + text), qdebug.check)
    assert [hit.span.text for hit in result.assertions if hit.verdict != "pass"] == unmade
    assert result.exit_code == (3 if unmade else 0)


def test_a_process_that_the_script_starts_is_guarded_too(run_text):
    code = textwrap.dedent("""
        from braket.devices.device import Device
        class AwsDevice(Device):
            def run(self): print("submitted")
        AwsDevice().run()
    """)
    text = (
        f"import os, subprocess, sys\nsubprocess.run([sys.executable, '-c', {code!r}], cwd=os.path.dirname(__file__))"
    )
    run = run_text(HEAD, text)
    assert (run.output, run.error.diagnostics[0].code, run.error.exit_code) == ("", "job-not-submitted", 3)


def test_a_command_that_takes_one_circuit_stops_the_script_and_says_so(tmp_path, capfd):
    path = tmp_path / "job.py"
    path.write_text(f"{HEAD}{QISKIT}Backend().run(qc)\n")
    ran = commands.qdebug("run", str(path))
    assert ran.code == 0 and "stopped before `Backend.run`" in ran.err
    assert "submitted" not in capfd.readouterr().err
