"""Commands that show the program and its state."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

from qdebug.cli.terminal.breakpoint_commands import list_breakpoints, parse_place
from qdebug.cli.terminal.screen import DebuggerCommand, Screen, required, whole_number
from qdebug.language.source.diagnostics import InputError, LimitError
from qdebug.language.source.prose import listed
from qdebug.report.debugger.session_text import (
    render_amplitudes,
    render_frame,
    render_lanes,
    render_listing,
    render_problem,
    render_qubits,
)
from qdebug.report.formats.text import paint, printable
from qdebug.session.breakpoints import LineBreakpoint
from qdebug.session.quantum import format_bloch
from qdebug.session.results import Qubit, Variable

_QUBITS_A_PAGE = 32
_MOST_AMPLITUDES = 4096


def _print(screen: Screen, expression: str) -> None:
    session = screen.session
    if session.is_statement(required(expression, "an expression, qubits or an assertion")):
        raise InputError("usage", f"`print` changes nothing; to run this, type `call {expression}`")
    result = session.evaluate(expression, screen.frame)
    screen.say(printable(result.text if result.hit else f"{result.name} = {result.text}"))
    if result.qubits and len(result.qubits) == 1:
        qubit = session.qubits(result.qubits)[0]
        partners = _partners(screen, [qubit]).get(qubit.index)
        if qubit.bloch:
            details = f"  {qubit.name}: Bloch vector {format_bloch(qubit.bloch)}"
            screen.say(printable(details + (f", entangled with {partners}" if partners else "")))


def _partners(screen: Screen, qubits: Sequence[Qubit]) -> dict[int, str]:
    """Names what each qubit is entangled with. One question serves all the qubits of an entangled group."""
    session, groups = screen.session, dict[int, list[int]]()
    with suppress(LimitError):
        for qubit in (qubit for qubit in qubits if qubit.purity is not None and qubit.index not in groups):
            group = sorted([qubit.index, *session.entangled_with(qubit.index)])
            groups |= dict.fromkeys(group, group)
    shown = (qubit.index for qubit in qubits if qubit.index in groups)
    return {own: session.qubit_names([other for other in groups[own] if other != own]) for own in shown}


def _qubits(screen: Screen, which: str) -> None:
    session = screen.session
    numbers: Sequence[int] | None
    if not which or which.isdecimal():
        numbers = range(session.qubit_count)[whole_number(which, 0) :]
    else:
        numbers = session.evaluate(which, screen.frame).qubits
        if numbers is None:
            raise InputError("usage", f"`{which}` names no qubits")
    if not numbers:
        screen.say("There are no such qubits." if session.qubit_count else "No qubit is declared yet.")
        return
    views = session.qubits(numbers[:_QUBITS_A_PAGE], screen.frame)
    screen.say(render_qubits(views, _partners(screen, views)))
    if rest := numbers[_QUBITS_A_PAGE:]:
        screen.say(paint(f"… and {len(rest):,} more; `qubits {rest[0]}` goes on from there", "dim"))


def _state(screen: Screen, count: str) -> None:
    session, most = screen.session, min(whole_number(count, 8), _MOST_AMPLITUDES)
    if not session.qubit_count:
        screen.say("No qubit is declared yet.")
        return
    largest = session.largest_amplitudes(most + 1)
    ends = [session.qubit_names([qubit]) for qubit in (session.qubit_count - 1, 0)]
    screen.say(printable(session.ket(4)) + paint(printable(f"   ({ends[0]} leftmost, {ends[1]} rightmost)"), "dim"))
    screen.say(render_amplitudes(largest[:most]))
    if len(largest) > most:
        screen.say(paint(f"… and more, none larger; `state {4 * most}` shows more", "dim"))


def _amplitudes(screen: Screen, text: str) -> None:
    start, _, count = text.partition(" ")
    page = screen.session.amplitudes(whole_number(start, 0), min(whole_number(count.strip(), 16), _MOST_AMPLITUDES))
    screen.say(render_amplitudes(page) if page else "There are no such amplitudes.")


def _circuit(screen: Screen, switch: str) -> None:
    if switch not in ("", "on", "off"):
        raise InputError("usage", "type `circuit`, `circuit on` or `circuit off`")
    if switch:
        screen.diagram = switch == "on"
    if switch != "off":
        screen.say(screen.circuit(most_wires=16, with_bars=True) or "There are no qubits yet.")


def _why(screen: Screen, _: str) -> None:
    problem = render_problem(screen.session.stop)
    screen.say(problem or "Nothing has failed here. `continue` runs to the next failed assertion; `replay` finds one.")


def _lanes(screen: Screen, _: str) -> None:
    lanes = screen.session.lanes()
    screen.say(render_lanes(lanes) if lanes else "No lanes run; start with `--compare qiskit,cirq` or the like.")


def _backtrace(screen: Screen, _: str) -> None:
    screen.say("\n".join(map(render_frame, screen.session.stack())))


def _select(choose: Callable[[int, str], int]) -> Callable[[Screen, str], None]:
    def action(screen: Screen, number: str) -> None:
        stack, index = screen.session.stack(), choose(screen.frame, number)
        if not 0 <= index < len(stack):
            raise InputError("usage", f"there is no such frame: the innermost is 0, and the outermost {len(stack) - 1}")
        screen.frame, screen.listed_until, span = index, None, stack[index].span
        screen.say(render_frame(stack[index]))
        screen.say(render_listing(span.source, range(span.line, span.line + 1), span))

    return action


def _list(screen: Screen, place: str) -> None:
    session = screen.session
    here = session.stack()[screen.frame].span
    source, first = here.source, screen.listed_until or here.line - 5
    if place:
        request = parse_place(screen, place)
        if isinstance(request, LineBreakpoint):
            source, first = session.source(request.file), request.line - 5
        elif definition := session.program.gates.get(place) or session.program.subroutines.get(place):
            source, first = definition.span.source, definition.span.line
        else:
            raise InputError("usage", f"the program defines no `{place}`")
    lines = range(max(first, 1), max(first, 1) + 10)
    marked = [each.span.line for each in session.breakpoints if each.span and each.span.source is source]
    listing = render_listing(source, lines, here if session.stop.span else None, marked)
    screen.listed_until = lines.stop if listing and source is here.source else None
    screen.say(listing or printable(f"`{source.name}` has no more lines."))


def _disassemble(screen: Screen, start: str) -> None:
    session = screen.session
    now = session.next_instruction
    found = session.instructions(min(whole_number(start, max(now - 8, 0)), now + 100_000), 16)
    for each in found:
        line = f"{'=>' if each.id == now else '  '} {each.id:>{len(str(found[-1].id))}}  {'  ' * each.depth}{each.text}"
        screen.say(printable(line).ljust(44) + paint(f"  line {each.span.line}", "dim"))
    if not found:
        screen.say("No instruction is known there.")


def _variables(screen: Screen, variables: list[Variable], nothing: str) -> None:
    screen.say(printable("\n".join(f"{each.type} {each.name} = {each.text}" for each in variables)) or nothing)


def _locals(screen: Screen, _: str) -> None:
    session = screen.session
    is_outermost = screen.frame == len(session.stack()) - 1
    _variables(screen, session.locals(screen.frame) + (session.globals() if is_outermost else []), "No variables.")


_TOPICS: dict[str, Callable[[Screen, str], None]] = {
    "breakpoints": list_breakpoints,
    "watchpoints": list_breakpoints,
    "locals": _locals,
    "args": _locals,
    "variables": lambda screen, _: _variables(screen, screen.session.globals(), "No global variables."),
    "registers": lambda screen, _: _variables(screen, screen.session.globals(qubits=True), "No qubits yet."),
    "qubits": _qubits,
    "stack": _backtrace,
}
INFO_TOPICS = tuple(_TOPICS)


def _info(screen: Screen, text: str) -> None:
    topic, _, rest = text.partition(" ")
    matches = [name for name in _TOPICS if topic and name.startswith(topic)]
    if not matches:
        raise InputError("usage", f"`info` takes {listed(INFO_TOPICS, ' or ')}")
    _TOPICS[matches[0]](screen, rest.strip())


def _display(screen: Screen, expression: str) -> None:
    if expression:
        screen.displays.append(expression)
        screen.show_display(len(screen.displays) - 1)
    else:
        for number in range(len(screen.displays)):
            screen.show_display(number)


def _undisplay(screen: Screen, number: str) -> None:
    if not number:
        screen.displays.clear()
    elif not 1 <= whole_number(number) <= len(screen.displays):
        raise InputError("usage", f"there is no display {number}")
    else:
        del screen.displays[int(number) - 1]


_PRINTABLE = """\
  print i * 2           a classical expression
  print q[0]            a qubit, a register or a slice
  print prob(q[0])      the probability of reading 1
  print prob(q, "01")   the probability of reading these bits
  print prob(q < 5)     the probability of any condition on qubits
  print expval(Z(q))    an expectation; also negativity(a, b)
  print assert-ent q    any assertion"""

COMMANDS = [
    DebuggerCommand(("print", "p"), "EXPRESSION", "a value, qubits, prob(…) or an assertion", _print, _PRINTABLE),
    DebuggerCommand(("qubits",), "[QUBITS]", "each qubit's P(1), state and partners", _qubits),
    DebuggerCommand(("state",), "[N]", "the largest amplitudes", _state),
    DebuggerCommand(("amplitudes",), "[START [N]]", "a page of the state vector", _amplitudes),
    DebuggerCommand(("circuit",), "[on|off]", "the circuit round here; now, or at each stop", _circuit),
    DebuggerCommand(("why",), "", "the diagnosis of the failed assertion or divergence", _why),
    DebuggerCommand(("lanes",), "", "each compared SDK's state", _lanes),
    DebuggerCommand(("list", "l"), "[PLACE]", "the source", _list, repeats=True),
    DebuggerCommand(("disassemble",), "[ID]", "the flattened gates", _disassemble),
    DebuggerCommand(("backtrace", "bt", "where"), "", "the calls that led here", _backtrace),
    DebuggerCommand(("frame", "f"), "[N]", "select a frame", _select(lambda now, text: whole_number(text, now))),
    DebuggerCommand(
        ("up",), "[N]", "select the caller", _select(lambda now, text: now + whole_number(text, 1)), repeats=True
    ),
    DebuggerCommand(
        ("down",), "[N]", "select the callee", _select(lambda now, text: now - whole_number(text, 1)), repeats=True
    ),
    DebuggerCommand(("info", "i"), "TOPIC", "breakpoints, locals, variables or registers", _info),
    DebuggerCommand(("display",), "[EXPRESSION]", "print it at each stop", _display),
    DebuggerCommand(("undisplay",), "[N]", "stop printing it", _undisplay),
]
