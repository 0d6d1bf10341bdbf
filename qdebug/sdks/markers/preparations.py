"""An SDK's circuit as the expected state of an assertion: statements on one line, without definitions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from qdebug.language.gates.kernel import basis_state, evolved
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program
from qdebug.language.qasm.lexer import TOKEN
from qdebug.language.source.prose import counted
from qdebug.runtime.backend import Recorder
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.options import Options
from qdebug.runtime.trace import GateEvent
from qdebug.sdks.markers.templates import own_name
from qdebug.sdks.reading.builder import Callee
from qdebug.sdks.reading.formulas import state_vector
from qdebug.sdks.reading.listing import Listing, to_program
from qdebug.sdks.sdk import Unsupported

# A circuit that cannot be written out in standard gates is carried as its state vector, up to this width.
_WIDEST_VECTOR = 16


class _NoStandardForm(Exception):
    """The circuit cannot be written out as a list of standard gates."""


def preparation(listing: Listing, width: int, big_endian: bool) -> str:
    program = to_program(listing)
    declarations = [each for each in program.statements if isinstance(each, s.QubitDeclaration)]
    sizes = [int(each.size.span.text) if each.size else 1 for each in declarations]
    if sum(sizes) != width:
        raise Unsupported(f"the expected circuit has {counted(sum(sizes), 'qubit')}, but the assertion has {width}")
    ignored = (s.QubitDeclaration, s.GateDefinition, s.Idle, s.Assertion)
    body = tuple(each for each in program.statements if not isinstance(each, ignored) and not _is_unused(each))
    if not all(isinstance(each, (s.GateCall, s.For)) for each in body):
        raise Unsupported("an expected circuit may hold only gates", "pass its state vector")
    names = {name: own_name(own) for own, name in listing.input_names.items()}
    lines = [
        f"qubit[{each.size.span.text}] {each.name};" if each.size else f"qubit {each.name};" for each in declarations
    ]
    try:
        return " ".join([*lines, *_written_out(program, body, names, [], [], is_inverted=False)])
    except _NoStandardForm:
        if names or width > _WIDEST_VECTOR:
            raise Unsupported(
                f"an expected circuit with parameters, or with over {_WIDEST_VECTOR} qubits, must decompose into "
                "standard gates, and this one has a matrix, a loop or a power of a subcircuit"
            ) from None
    run = Execution(program, Options(), Recorder())
    while run.statement is not None:
        run.step()
    places = dict(enumerate(reversed(range(width)) if big_endian else range(width)))
    events = (event for event in run.history.events() if isinstance(event, GateEvent) and event.qubits)
    gates = [event.gate.with_target().on(places) for event in events]
    return state_vector(evolved(basis_state(width), gates))


def _is_unused(statement: s.Statement) -> bool:
    """Parameters get their values from the circuit that has the assertion, and nothing is measured into bits."""
    return isinstance(statement, s.Declaration) and (statement.qualifier == "input" or statement.type.kind == "bit")


def _written_out(
    program: Program, body: s.Body, names: Mapping[str, str], prefix: list[str], controls: list[str], is_inverted: bool
) -> Iterator[str]:
    """`names` has the text for each parameter and qubit of a definition, and `prefix` the modifiers of the controls."""
    for call in reversed(body) if is_inverted else body:
        if isinstance(call, (s.Idle, s.Assertion)):
            continue
        if not isinstance(call, s.GateCall):
            raise _NoStandardForm
        operands = [_renamed(each.span.text, names) for each in call.operands]
        arguments = [_renamed(each.span.text, names) for each in call.arguments]
        modifiers = [
            f"{m.kind}({_renamed(m.argument.span.text, names)})" if m.argument else m.kind for m in call.modifiers
        ]
        definition = program.gates.get(call.name)
        if definition is None:
            callee = Callee(call.name, tuple(arguments), tuple(modifiers))
            yield (callee.under("inv") if is_inverted else callee).under(*prefix).statement(controls + operands)
            continue
        added = [each for each in modifiers if each in ("ctrl", "negctrl")]
        if definition.body is None or len(added) + modifiers.count("inv") < len(modifiers):
            raise _NoStandardForm
        inner = {each.name: f"({text})" for each, text in zip(definition.parameters, arguments, strict=True)}
        inner |= {each.name: text for each, text in zip(definition.qubits, operands[len(added) :], strict=True)}
        yield from _written_out(
            program,
            definition.body,
            inner,
            prefix + added,
            controls + operands[: len(added)],
            is_inverted != (modifiers.count("inv") % 2 == 1),
        )


def _renamed(text: str, names: Mapping[str, str]) -> str:
    return TOKEN.sub(lambda token: names.get(token["name"], token.group()), text)
