"""How quickly the language server answers. Run `python benchmarks/language_server.py`; it exits with 1 on a miss.

Times are on the clock, from a message to its answer, against a real server process. On Linux the server's own CPU
time is given too, which other work on the machine does not stretch.
"""

from __future__ import annotations

import asyncio
import random
import statistics
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from lsprotocol import types as lsp
from measuring import heading, row
from pygls.lsp.client import LanguageClient

TARGET_SECONDS, LINES, REPEATS = 0.2, 2000, 20
URI = "untitled:benchmark"


def gate_list(chance: random.Random, qubits: int) -> str:
    lines = ["OPENQASM 3.0;", f"qubit[{qubits}] q;"]
    while len(lines) < LINES - 1:
        first, second = chance.sample(range(qubits), 2)
        lines += [f"u3({chance.random():.3f}, pi/4, 0.5) q[{first}];", f"cx q[{first}], q[{second}];"]
    return "\n".join([*lines, "assert-ent q[0], q[1];\n"])


def definitions() -> str:
    """Loops, conditions and expressions, which have no short cut in the parser."""
    block = """// Step {0}, with a phase of π/{0}.
def step{0}(qubit[4] r, float t) -> bit {{
  for int i in [0:2] {{
    ctrl @ rz(t * (i + 1) / {0}) r[i], r[i + 1];
    if (i % 2 == 0) {{ h r[i]; }}
  }}
  assert-sup r;
  return measure r[3];
}}
c = step{0}(q, pi / 3);
"""
    return "qubit[4] q; bit c;\n" + "".join(block.format(number + 1) for number in range(LINES // 10))


class Editor:
    def __init__(self) -> None:
        self.client, self.version = LanguageClient("benchmark", "1"), 0
        self.published: asyncio.Queue[lsp.PublishDiagnosticsParams] = asyncio.Queue()
        self.client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: self.published.put_nowait(params))

    async def start(self) -> None:
        await self.client.start_io(sys.executable, "-m", "qdebug_lsp")
        settings = {"check": {"timeLimit": 600}, "engine": "dense"}
        await self.client.initialize_async(
            lsp.InitializeParams(lsp.ClientCapabilities(), initialization_options=settings)
        )
        self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(lsp.TextDocumentItem(URI, "openqasm", 0, "")))

    async def edit(self, text: str) -> list[object]:
        """The codes of the first diagnostics for the new text."""
        self.version += 1
        document = lsp.VersionedTextDocumentIdentifier(self.version, URI)
        change = lsp.TextDocumentContentChangeWholeDocument(text)
        self.client.text_document_did_change(lsp.DidChangeTextDocumentParams(document, [change]))
        while (answer := await self.published.get()).version != self.version:
            pass
        return [each.code for each in answer.diagnostics]

    async def break_line(self, text: str) -> None:
        assert "syntax-error" in await self.edit(text.replace("q;", "q; cx q[0] q[1];" + " " * self.version, 1))

    async def complete(self) -> None:
        params = lsp.CompletionParams(lsp.TextDocumentIdentifier(URI), lsp.Position(LINES // 2, 0))
        assert await self.client.text_document_completion_async(params)

    def cpu_seconds(self) -> float:
        server = self.client._server
        status = Path(f"/proc/{server and server.pid}/schedstat")
        return int(status.read_text().split()[0]) / 1e9 if status.exists() else float("nan")

    async def has_verdict(self) -> bool:
        whole = lsp.Range(lsp.Position(0, 0), lsp.Position(2 * LINES, 0))
        params = lsp.InlayHintParams(lsp.TextDocumentIdentifier(URI), whole)
        return bool(await self.client.text_document_inlay_hint_async(params))


async def report(editor: Editor, what: str, action: Callable[[], Awaitable[None]]) -> bool:
    seconds, cpu_before = [], editor.cpu_seconds()
    for _ in range(REPEATS):
        started = time.perf_counter()
        await action()
        seconds.append(time.perf_counter() - started)
    cpu = (editor.cpu_seconds() - cpu_before) / REPEATS
    row(what, *(f"{each * 1000:.0f} ms" for each in (statistics.median(seconds), max(seconds), cpu)))
    return statistics.median(seconds) <= TARGET_SECONDS


async def main() -> int:
    editor, heavy = Editor(), gate_list(random.Random(1), 24)
    await editor.start()
    heading(f"In a file of {LINES:,} lines", "Median", "Slowest", "Server's CPU, mean")
    met = [await report(editor, "Diagnostics after an edit, gate list", lambda: editor.break_line(heavy))]
    met.append(await report(editor, "Diagnostics after an edit, subroutines", lambda: editor.break_line(definitions())))
    await editor.edit(heavy)
    await asyncio.sleep(3)
    met.append(await report(editor, "Completion during a 24-qubit simulation", editor.complete))
    assert not await editor.has_verdict(), "the simulation ended too soon to count as heavy"
    await editor.client.shutdown_async(None)
    editor.client.exit(None)
    await editor.client.stop()
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
