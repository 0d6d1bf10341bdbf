"""Fuzzes one of qdebug's parsers with atheris. Any exception but a `QdebugError` is a crash.

python scripts/fuzz.py TARGET CORPUS_FOLDER [libFuzzer flags, such as -max_total_time=600]

The targets are qasm, stim, quil, markers, notebook, noise, counts, manifest, pragmas, records and dap.
"""

from __future__ import annotations

import io
import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import atheris

ROOT = Path(__file__).resolve().parents[1]
Target = tuple[Callable[[bytes], object], list[bytes]]
VENDOR_SEEDS = [
    b"OPENQASM 3.0;\nbit[1] b;\n#pragma braket verbatim\nbox{\nprx(pi/2, 0.3) $5;\nmeasure_ff(2) $5;\n"
    b"cc_prx(pi, 0.0, 2) $1;\n}\nb[0] = measure $1;\nassert-that b[0] == 1;\n",
    b"OPENQASM 3.0;\nqubit[2] q;\n#pragma braket unitary([[0, -1.0im], [0.6 - 0.8im, 0]]) q[0]\ncnot q[0], q[1];\n"
    b"#pragma braket noise bit_flip(0.1) q[1]\n#pragma braket noise kraus([[0.6, 0], [0, 0.6]], [[0, 0.8], [0.8, 0]])"
    b" q[0]\nassert-sup q;\n#pragma braket result probability q[0]\n",
    b'OPENQASM 2.0; include "hqslib1.inc"; qreg q[2]; creg a[2]; creg b[2]; U1q(0.5*pi, 0) q[0]; RZZ(0.3) q[0], q[1];'
    b" measure q -> a; b = (a + 1) ^ (a << 1); if (b >= 1) x q[0]; assert-ent q;",
]
QUIL_SEEDS = [
    b"DECLARE ro BIT[2]\nH 0\nCNOT 0 1\n# assert-that expval(Z(q[0]) * Z(q[1])) ~= 1\n# assert-ent 0, 1\n"
    b'MEASURE 0 ro[0]\nMEASURE 1 ro[1]\n# assert-that ro[0] == ro[1]\n# assert-counts ro { "00": 0.5, "11": 0.5 }\n',
    b"DEFCIRCUIT FLIP a b:\n    CNOT a b\n    CNOT b a\n\nH 0\n# assert-op 0, 1 { FLIP 0 1 } == { SWAP 0 1 }\n"
    b"# assert-op q[0:1] { CNOT 0 1; X 0 } == { q[0:1] += 1 } where q[0:1] < 3\n",
    b'PRAGMA ADD-KRAUS X 0 "(0 1 1 0)"\nPRAGMA READOUT-POVM 0 "(0.9 0.2 0.1 0.8)"\nDECLARE ro BIT\nX 0\n'
    b"# assert-sup 0\nMEASURE 0 ro\n",
]
BELL = "qreg q[2]; h q[0]; cx q[0], q[1]; assert-that expval(Z(q[0]) * Z(q[1])) >= 0.9;"


def samples(folder: str, suffix: str = ".qasm") -> list[bytes]:
    return [path.read_bytes() for path in sorted((ROOT / "samples" / folder).rglob(f"*{suffix}"))]


def as_json(*documents: object) -> list[bytes]:
    return [json.dumps(each).encode() for each in documents]


def check_briefly(program: object, noise: object = None) -> None:
    from qdebug import Limits, check

    str(check(program, noise=noise, limits=Limits(max_operations=300, max_iterations=20, max_qubits=10, max_paths=8)))


def check_file(name: str, data: bytes, noise: object = None) -> None:
    from qdebug.language.source.text import Source

    check_briefly(Source(name, data.decode(errors="replace")), noise)


def qasm() -> Target:
    from qdebug.language.qasm.formatting import format_text
    from qdebug.language.source.text import Source

    def run(data: bytes) -> None:
        format_text(Source("fuzzed.qasm", data.decode(errors="replace")))
        check_file("fuzzed.qasm", data)

    return run, samples("") + VENDOR_SEEDS


def stim() -> Target:
    def run(data: bytes) -> None:
        check_file("fuzzed.stim", data)
        check_file("fuzzed.stim", data, "own")

    rare_forms = (
        b"RX 0 1\nSPP X0*!Z1\nE(0.1) X0\nELSE_CORRELATED_ERROR(0.2) Z1\nHERALDED_ERASE(0.1) 0\nMPP(0.01) X0*X1\n"
        b"MPAD 1\nCZ rec[-1] 0 sweep[0] 1\nMZZ 0 !1\nDETECTOR[tag](1) rec[-2]\nOBSERVABLE_INCLUDE(0) X0 rec[-1]\n"
    )
    return run, [*samples("", ".stim"), rare_forms]


def quil() -> Target:
    released = (ROOT / "tests/released/circuits/pyquil.quil").read_bytes()
    return lambda data: check_file("fuzzed.quil", data), [released, *QUIL_SEEDS]


def markers() -> Target:
    """The text is the label of the barrier that carries an assertion in a Qiskit circuit."""
    from qiskit import QuantumCircuit
    from qiskit.quantum_info import SparsePauliOp

    import qdebug

    def bell() -> QuantumCircuit:
        circuit = QuantumCircuit(2, 2)
        circuit.h(0)
        circuit.cx(0, 1)
        return circuit

    def run(data: bytes) -> None:
        circuit = bell()
        circuit.barrier(label=data.decode(errors="replace"))
        check_briefly(circuit)

    marked = bell()
    qdebug.assert_ent(marked, [0, 1])
    qdebug.assert_eq(marked, [0, 1], "|00> + |11>", similarity=0.9)
    qdebug.assert_ineq(marked, [0, 1], [0.6, 0, 0, 0.8j])
    qdebug.assert_probability(marked, [0, 1], ["00", "11"], at_least=0.5)
    qdebug.assert_expectation(marked, SparsePauliOp(["ZZ", "XX"], [1, 0.5]), 1.5)
    qdebug.assert_counts(marked, {"00": 1})
    qdebug.assert_that(marked, "c[0] == c[1]")
    return run, [each.label.encode() for each in marked.data if each.label]


def notebook() -> Target:
    """Cells are made into Python, but never run."""
    from qdebug.language.source.text import Source
    from qdebug.sdks.scripts.notebooks import cells_of, is_python, without_magics

    def run(data: bytes) -> None:
        for cell in filter(is_python, cells_of(Source("fuzzed.ipynb", data.decode(errors="replace")))):
            without_magics(cell.text)

    texts = [["%pip install x\n", "x = !ls\n", "len?"], "%%time\nfor k in range(2):\n    %time y = k", "%%bash\nls"]
    cells = [{"cell_type": "code", "source": text} for text in texts]
    return run, as_json({"metadata": {"kernelspec": {"language": "python"}}, "cells": cells})


def noise() -> Target:
    def run(data: bytes) -> None:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "noise.json").write_bytes(data)
            check_briefly(BELL, Path(folder, "noise.json"))

    return run, samples("noise", ".json") + as_json({"specific_gate_errors": {"cx": 0.02, "measure": 1, "reset": 0}})


def device_files(name: str) -> tuple[Callable[[bytes], None], Path]:
    """What checks saved counts after replacing the file `name` among good ones, and the folder of those."""
    from qdebug import load
    from qdebug.checks.devices.files import check_saved_counts, write_slices
    from qdebug.checks.devices.plan import MeasurementPlan
    from qdebug.runtime.options import Options

    program, scratch = load(BELL), tempfile.TemporaryDirectory()
    folder = Path(scratch.name)
    write_slices(MeasurementPlan(program, Options()), folder, None)
    (folder / "counts.json").write_text('{"00": 500, "11": 500}')

    def run(data: bytes) -> None:
        Path(scratch.name, name).write_bytes(data)
        check_saved_counts(program, Options(), folder / "counts.json", None, None)

    return run, folder


def counts() -> Target:
    run, folder = device_files("counts.json")
    (register,) = json.loads((folder / "manifest.json").read_text())["slices"][0]["registers"]
    return run, as_json(
        {"slice_1": {"00": 500, "11": 490, "01": 10.0}},
        {"results": [{"data": {"counts": {"0x0": 5, "0x3": 7}}}]},
        ["00", {register: 3}, {f"{register}[0]": 1, f"{register}_1": [1]}],
        {register: ["00", "11"]},
        {"cirq_type": "ResultDict", "records": {register: {"packed_digits": "c0", "shape": [2, 1, 2]}}},
    )


def manifest() -> Target:
    run, folder = device_files("manifest.json")
    return run, [(folder / "manifest.json").read_bytes()]


def pragmas() -> Target:
    from qdebug.checks.testing.suite import read_suite
    from qdebug.language.qasm.frontend import load_program
    from qdebug.language.source.text import Source

    def run(data: bytes) -> None:
        lines = "".join(f"//%{line}\n" for line in data.decode(errors="replace").splitlines())
        text = f"def test_it() {{ qubit[3] q; bit[3] m = measure q;\n{lines}}}"
        read_suite(load_program(Source("fuzzed.qasm", text)))

    return run, [line.partition(b"//%")[2] for text in samples("tests") for line in text.splitlines() if b"//%" in line]


def records() -> Target:
    """The first byte chooses one file of a good record, and the rest replaces it."""
    from qdebug.campaigns.triage.discovery import Bundle, find_records, load
    from qdebug.campaigns.triage.judge import judge

    sys.path.append(str(ROOT))
    from tests.support.triage_records import write_pair, write_record

    with tempfile.TemporaryDirectory() as folder:
        write_record(Path(folder))
        write_pair(Path(folder))
        bundles = [load(entry) for entry in find_records([Path(folder)])]
    files = [(each, role, data) for each in bundles for role, data in each.contents.items() if isinstance(data, bytes)]

    def run(data: bytes) -> None:
        bundle, role, _ = files[data[0] % len(files) if data else 0]
        judge(Bundle(bundle.entry, {**bundle.contents, role: data[1:]}))

    return run, [bytes([number]) + data for number, (_, _, data) in enumerate(files)]


def dap() -> Target:
    """Messages are read and answered, but none can launch a program, which might name a script to run."""
    from qdebug_dap.server import HANDLERS, serve

    del HANDLERS["launch"], HANDLERS["restart"]

    def messages() -> Iterator[bytes]:
        for command in HANDLERS:
            content = json.dumps({"seq": 1, "type": "request", "command": command, "arguments": {}}).encode()
            yield b"Content-Length: %d\r\n\r\n%b" % (len(content), content)

    return lambda data: serve(io.BytesIO(data), io.BytesIO()), list(messages())


# The files whose coverage guides each target. Instrumenting all of qdebug would take half a minute.
GUIDES = {
    qasm: ["qdebug/language/**/*.py", "qdebug/runtime/*.py", "qdebug/checks/assertions/**/*.py"],
    stim: ["qdebug/sdks/stim/*.py"],
    quil: ["qdebug/sdks/pyquil/quil/*.py", "qdebug/sdks/reading/*.py"],
    markers: ["qdebug/sdks/markers/*.py", "qdebug/language/qasm/parser/*.py"],
    notebook: ["qdebug/sdks/scripts/notebooks.py"],
    noise: ["qdebug/sdks/noise.py", "qdebug/runtime/noise/model.py"],
    counts: ["qdebug/checks/devices/*.py"],
    manifest: ["qdebug/checks/devices/files.py"],
    pragmas: ["qdebug/checks/testing/*.py", "qdebug/language/**/*.py"],
    records: ["qdebug/campaigns/triage/**/*.py"],
    dap: ["dap/qdebug_dap/**/*.py"],
}


def module_name(path: Path) -> str:
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def main() -> None:
    targets = {each.__name__: each for each in GUIDES}
    if len(sys.argv) < 3 or sys.argv[1] not in targets:
        sys.exit(__doc__)
    guides = {path for pattern in GUIDES[targets[sys.argv[1]]] for path in ROOT.glob(pattern)}
    others = [module_name(path) for path in ROOT.glob("qdebug/**/*.py") if path not in guides]
    with atheris.instrument_imports(include=["qdebug", "qdebug_dap"], exclude=others):
        from qdebug.language.source.diagnostics import QdebugError

        def attempt(data: bytes) -> None:
            with suppress(QdebugError):
                run(data)

        run, seeds = targets[sys.argv[1]]()
        corpus = Path(sys.argv[2])
        corpus.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds):
            (corpus / f"seed-{number}").write_bytes(seed)
        # Readers are imported on use, and only what is imported here guides the fuzzer.
        for seed in seeds[-3:]:
            attempt(seed)

    atheris.Setup([sys.argv[0], f"-artifact_prefix={corpus}{os.sep}", "-timeout=30", *sys.argv[2:]], attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
