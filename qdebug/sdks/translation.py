"""A program, or a list of gates, as source for another platform."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from qdebug.language.gates.gate import Gate
from qdebug.language.program.program import Program, all_statements
from qdebug.language.program.statements import Assertion, Declaration, Directive
from qdebug.language.source.diagnostics import Diagnostic, InputError, did_you_mean
from qdebug.runtime.circuit import FlatCircuit
from qdebug.runtime.options import Options
from qdebug.sdks.registry import SDKS
from qdebug.sdks.writing.lowering import Lowering
from qdebug.sdks.writing.openqasm import Qasm2Writer, Qasm3Writer
from qdebug.sdks.writing.writer import Writer

_OF_SDKS = {target: writer for sdk in SDKS.values() for target, writer in sdk.writers().items()}
# The languages come first, and then the SDKs.
WRITERS: dict[str, type[Writer]] = {
    "qasm2": Qasm2Writer,
    "qasm3": Qasm3Writer,
    **dict(sorted(_OF_SDKS.items(), key=lambda pair: pair[0] in SDKS)),
}


def translate(
    program: Program, target: str, options: Options | None = None, warn: Callable[[Diagnostic], None] | None = None
) -> str:
    """Source text with the program's meaning, global phase and assertions included. No SDK is needed.

    Raises an `InputError` at the statement that the target cannot express. `warn` hears of all that is left out.
    """
    kind, lowering = _writer(target), Lowering(program, options or Options())
    writer = kind(lowering.circuit())
    text = writer.text()
    if warn:
        for warning in _left_out(program, lowering, writer):
            warn(warning)
    return text


def _left_out(program: Program, lowering: Lowering, writer: Writer) -> Iterator[Diagnostic]:
    for lost in sorted(writer.lost, key=lambda lost: lost.span.start if lost.span else 0):
        hint = "the translation records this, so a check of it is undecided"
        yield Diagnostic("lost-assertion", f"this assertion is left out: {lost.reason}", lost.span, "warning", hint)
    if noisy := next((s for s in all_statements(program.statements) if isinstance(s, Directive) and s.noise), None):
        yield Diagnostic("noise-not-applied", "this noise is left out, and so is any other", noisy.span, "warning")
    named = {lost.span for lost in writer.lost}
    for each in all_statements(program.statements):
        if each.span.source is not program.source and not program.listing:
            continue
        if isinstance(each, Assertion) and each not in lowering.reached and each.span not in named:
            yield Diagnostic("lost-assertion", "this assertion is left out: it never runs", each.span, "warning")
        elif isinstance(each, Declaration) and each.qualifier == "output" and each.type.kind != "bit":
            message = "this output is left out, as a translation holds only bits; copy it to an `output bit[n]`"
            yield Diagnostic("output-not-shown", message, each.span, "warning")


def gates_source(gates: Sequence[Gate], width: int, target: str) -> str:
    """Stand-alone source for gates on the qubits `q[0]` to `q[width - 1]`.

    Python names its result `circuit`, or for PyQuil `program`.
    """
    return _writer(target)(FlatCircuit.of(gates, width)).text()


def _writer(target: str) -> type[Writer]:
    if target in SDKS and target not in WRITERS:
        raise InputError("usage", f"qdebug reads {SDKS[target].title} circuits, but cannot write them")
    if target not in WRITERS:
        raise InputError("usage", f"cannot translate to `{target}`{did_you_mean(target, WRITERS)}")
    return WRITERS[target]
