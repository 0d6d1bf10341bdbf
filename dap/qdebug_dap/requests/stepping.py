"""Motions, forwards and backwards. Each is answered first, and runs afterwards."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from qdebug.language.source.diagnostics import InputError
from qdebug.report.formats.json_output import Json
from qdebug.session.results import Stop
from qdebug.session.session import Session
from qdebug_dap import stops
from qdebug_dap.arguments import Arguments
from qdebug_dap.context import AdapterContext, Handler


def _started(context: AdapterContext) -> Session:
    session = context.session
    if not context.configured:
        raise InputError("usage", "nothing runs before `configurationDone`")
    return session


def _forward(context: AdapterContext, motion: Callable[[], Stop], ends: bool = False) -> None:
    """A step onto the end stays there, to show the final state. Going on from there, or from an error, is the end."""
    stop = context.session.stop
    if stop.error or stop.span is None:
        context.afterwards.append(partial(stops.finish, context))
    else:
        stops.schedule(context, motion, ends)


def _by_instruction(arguments: Arguments) -> bool:
    return arguments.optional("granularity", str) == "instruction"


def _by_line(arguments: Arguments) -> bool:
    return arguments.optional("granularity", str) == "line"


def resume(context: AdapterContext, _: Arguments) -> Json:
    _forward(context, _started(context).resume, ends=True)
    return {"allThreadsContinued": True}


def step_over(context: AdapterContext, arguments: Arguments) -> None:
    session = _started(context)
    _forward(
        context, session.step_in if _by_instruction(arguments) else partial(session.step_over, line=_by_line(arguments))
    )


def step_in(context: AdapterContext, arguments: Arguments) -> None:
    _forward(context, partial(_started(context).step_in, line=_by_line(arguments)))


def step_out(context: AdapterContext, _: Arguments) -> None:
    _forward(context, _started(context).step_out)


def step_back(context: AdapterContext, arguments: Arguments) -> None:
    session = _started(context)
    stops.schedule(context, session.step_back_in if _by_instruction(arguments) else session.step_back)


def resume_back(context: AdapterContext, _: Arguments) -> None:
    stops.schedule(context, _started(context).resume_back)


def restart_frame(context: AdapterContext, arguments: Arguments) -> None:
    session, frame = _started(context), arguments.frame
    if frame >= len(session.stack()):
        raise InputError("usage", f"there is no frame {frame + 1}")
    stops.schedule(context, partial(session.restart_frame, frame), reason="restart")


def pause(context: AdapterContext, _: Arguments) -> None:
    if context.running:
        context.session.pause()


def step_back_in(context: AdapterContext, _: Arguments) -> None:
    stops.schedule_unasked(context, _started(context).step_back_in)


def step_back_out(context: AdapterContext, _: Arguments) -> None:
    stops.schedule_unasked(context, _started(context).step_back_out)


def go_to(context: AdapterContext, arguments: Arguments) -> None:
    arguments.required("id", int)
    stops.schedule_unasked(context, partial(_started(context).go_to, arguments.count("id", 0), arguments.flag("after")))


def force(context: AdapterContext, arguments: Arguments) -> None:
    is_text = isinstance(arguments.fields.get("outcome"), str)
    outcome = arguments.required("outcome", str) if is_text else arguments.required("outcome", int)
    context.session.force(outcome, arguments.optional("qubits", str), arguments.frame)
    stops.changed(context, context.session.stop)


HANDLERS: dict[str, Handler] = {
    "continue": resume,
    "next": step_over,
    "stepIn": step_in,
    "stepOut": step_out,
    "stepBack": step_back,
    "reverseContinue": resume_back,
    "restartFrame": restart_frame,
    "pause": pause,
    "qdebug/stepBackIn": step_back_in,
    "qdebug/stepBackOut": step_back_out,
    "qdebug/goTo": go_to,
    "qdebug/force": force,
}
