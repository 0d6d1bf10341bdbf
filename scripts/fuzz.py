"""Fuzzes one of qdebug's parsers with atheris. Any exception but a `QdebugError` is a crash.

python scripts/fuzz.py {qasm,pragmas,records,dap} CORPUS_FOLDER [libFuzzer flags, such as -max_total_time=600]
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


def samples(folder: str) -> list[bytes]:
    return [path.read_bytes() for path in sorted((ROOT / "samples" / folder).rglob("*.qasm"))]


def qasm() -> Target:
    from qdebug import Limits, check
    from qdebug.language.qasm.formatting import format_text
    from qdebug.language.qasm.frontend import analyse
    from qdebug.language.source.text import Source

    limits = Limits(max_operations=300, max_iterations=20, max_qubits=10, max_paths=8)

    def run(data: bytes) -> None:
        source = Source("fuzzed.qasm", data.decode(errors="replace"))
        analysis = analyse(source, limits=limits)
        format_text(source)
        if not analysis.errors:
            check(analysis.program, limits=limits)

    return run, samples("")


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
    from qdebug_dap.requests.table import HANDLERS
    from qdebug_dap.server import serve

    del HANDLERS["launch"], HANDLERS["restart"]

    def messages() -> Iterator[bytes]:
        for command in HANDLERS:
            content = json.dumps({"seq": 1, "type": "request", "command": command, "arguments": {}}).encode()
            yield b"Content-Length: %d\r\n\r\n%b" % (len(content), content)

    return lambda data: serve(io.BytesIO(data), io.BytesIO()), list(messages())


def main() -> None:
    targets = {each.__name__: each for each in (qasm, pragmas, records, dap)}
    if len(sys.argv) < 3 or sys.argv[1] not in targets:
        sys.exit(__doc__)
    with atheris.instrument_imports(include=["qdebug", "qdebug_dap"]):
        from qdebug.language.source.diagnostics import QdebugError

        run, seeds = targets[sys.argv[1]]()
    corpus = Path(sys.argv[2])
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)

    def attempt(data: bytes) -> None:
        with suppress(QdebugError):
            run(data)

    atheris.Setup([sys.argv[0], f"-artifact_prefix={corpus}{os.sep}", "-timeout=30", *sys.argv[2:]], attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
