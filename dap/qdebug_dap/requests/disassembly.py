"""The flattened program as a disassembly. An instruction's address is its id."""

from __future__ import annotations

from qdebug.language.source.diagnostics import InputError
from qdebug.session.results import Instruction
from qdebug_dap.arguments import Arguments
from qdebug_dap.context import AdapterContext, Handler
from qdebug_dap.transport import Json

_MOST = 10_000
# How far past the current instruction a listing may start: getting there means running the program's classical part.
_FARTHEST = 100_000


def disassemble(context: AdapterContext, arguments: Arguments) -> Json:
    """Gives exactly as many as were asked for; those before the start or beyond what is known are marked invalid."""
    session, reference = context.session, arguments.required("memoryReference", str)
    try:
        first = int(reference, 0)
    except ValueError:
        raise InputError("usage", f"`{reference[:60]}` is no address") from None
    first += (arguments.optional("offset", int) or 0) + (arguments.optional("instructionOffset", int) or 0)
    count = arguments.count("instructionCount", 0, _MOST)
    within_reach = first < session.next_instruction + _FARTHEST
    known = {each.id: each for each in session.instructions(first, count)} if within_reach else {}
    return {"instructions": [_listed(context, k, known.get(k)) for k in range(first, first + count)]}


def _listed(context: AdapterContext, address: int, instruction: Instruction | None) -> Json:
    if instruction is None:
        return {"address": hex(address) if address >= 0 else "-1", "instruction": "", "presentationHint": "invalid"}
    place = context.coordinates.extent(instruction.span)
    text = "  " * instruction.depth + instruction.text
    return {"address": hex(address), "instruction": text, "location": place.pop("source"), **place}


HANDLERS: dict[str, Handler] = {"disassemble": disassemble}
