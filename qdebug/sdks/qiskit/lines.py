"""Noting which Python line adds each instruction to a Qiskit circuit.

Instructions have no identity and nowhere to keep a note, so each circuit keeps a log in the order of `_flattened`.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain, repeat
from typing import Any

from qiskit import circuit as qk

from qdebug.language.source.python import PythonPlace
from qdebug.sdks.following.hooks import Original, wrap_method
from qdebug.sdks.following.places import Noted, calling_place, matched, moved

_LOG = "_qdebug_log"
_BUILDERS = {
    "if_test": "if_else",
    "while_loop": "while_loop",
    "for_loop": "for_loop",
    "switch": "switch_case",
    "box": "box",
}
_FLOW = {*_BUILDERS.values(), "break_loop", "continue_loop"}


@dataclass(slots=True)
class _Log:
    created: PythonPlace | None = None
    entries: list[Noted] = field(default_factory=list)
    busy: bool = False

    def __deepcopy__(self, _: object) -> _Log:
        return replace(self, entries=list(self.entries), busy=False)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A pickled circuit must load where there is no qdebug."""
        return tuple, ()


def places_of(circuit: Any) -> list[PythonPlace | None]:
    """For each instruction, followed by those in its blocks."""
    return matched(_log(circuit).entries, list(_flattened(circuit.data))) if _has_log(circuit) else []


def creation_place(circuit: Any) -> PythonPlace | None:
    return _log(circuit).created if _has_log(circuit) else None


@cache
def install() -> None:
    wrap = partial(wrap_method, qk.QuantumCircuit)
    wrap("__init__", _created)
    wrap("copy_empty_like", _emptied)
    wrap("clear", _cleared)
    wrap("copy", _copied)
    wrap("compose", _composed)
    wrap("_append_standard_gate", _appended_standard)
    wrap("remove_final_measurements", _thinned)
    wrap("reverse_bits", partial(_rebuilt, 1))
    wrap("reverse_ops", partial(_rebuilt, -1))
    wrap("inverse", partial(_rebuilt, -1))
    wrap_method(qk.Instruction, "inverse", _inverted_gate)
    for name in ("append", "_append", "store", "add_var"):
        wrap(name, _appended)
    for name in ("to_gate", "to_instruction"):
        wrap(name, _converted)
    for name, operation in _BUILDERS.items():
        wrap(name, partial(_opened, operation))


def _has_log(circuit: Any) -> bool:
    return bool(getattr(circuit, _LOG, None))


def _log(circuit: Any) -> _Log:
    log: _Log | None = vars(circuit).get(_LOG)
    if not log:
        log = vars(circuit)[_LOG] = _Log()
    return log


def _flattened(instructions: Iterable[Any]) -> Iterator[Hashable]:
    for instruction in instructions:
        # Control flow gains qubits as its blocks are built.
        yield instruction.name if instruction.name in _FLOW else (instruction.name, instruction.qubits)
        if instruction.is_control_flow():
            for block in getattr(instruction.operation, "blocks", ()):
                yield from _flattened(block.data)


def _noted(instructions: Iterable[Any], known: Iterable[PythonPlace | None]) -> list[Noted]:
    """The running line has moved these instructions here, or made those that have no known place."""
    here = calling_place()
    pairs = zip(_flattened(instructions), chain(known, repeat(None)), strict=False)
    return [(signature, moved(place, here)) for signature, place in pairs]


def _all_places(circuit: Any) -> list[PythonPlace | None]:
    return places_of(circuit) or [None for _ in _flattened(circuit.data)]


def _created(original: Original, circuit: Any, *arguments: Any, **keywords: Any) -> None:
    original(circuit, *arguments, **keywords)
    _log(circuit).created = calling_place()


def _emptied(original: Original, circuit: Any, *arguments: Any, **keywords: Any) -> Any:
    result = original(circuit, *arguments, **keywords)
    setattr(result, _LOG, _Log(creation_place(circuit)))
    return result


def _cleared(original: Original, circuit: Any) -> None:
    original(circuit)
    _log(circuit).entries = []


def _copied(original: Original, circuit: Any, *arguments: Any, **keywords: Any) -> Any:
    result = original(circuit, *arguments, **keywords)
    setattr(result, _LOG, _log(circuit).__deepcopy__(None))
    return result


def _thinned(original: Original, circuit: Any, *arguments: Any, **keywords: Any) -> Any:
    """What is left keeps its places."""
    log = _log(circuit).__deepcopy__(None)
    result = original(circuit, *arguments, **keywords)
    setattr(circuit if result is None else result, _LOG, log)
    return result


def _rebuilt(step: int, original: Original, circuit: Any, *arguments: Any, **keywords: Any) -> Any:
    result = original(circuit, *arguments, **keywords)
    _carry_over(circuit, result, step)
    return result


def _inverted_gate(original: Original, operation: Any, *arguments: Any, **keywords: Any) -> Any:
    result = original(operation, *arguments, **keywords)
    _carry_over(operation._definition, getattr(result, "_definition", None), -1)
    return result


def _carry_over(circuit: Any, result: Any, step: int) -> None:
    """For a result that has one instruction for each of the circuit's, backwards if `step` is -1."""
    if result is circuit or not _has_log(circuit) or not isinstance(result, qk.QuantumCircuit):
        return
    places = _all_places(circuit)
    if len(circuit.data) == len(result.data) and (step == 1 or len(places) == len(result.data)):
        setattr(result, _LOG, _Log(creation_place(circuit), _noted(result.data, places[::step])))


def _converted(original: Original, circuit: Any, *arguments: Any, **keywords: Any) -> Any:
    result = original(circuit, *arguments, **keywords)
    # Library circuits may hand back a gate of their own, whose definition is built only on demand.
    if type(result) in (qk.Gate, qk.Instruction) and len(result.definition.data) == len(circuit.data):
        entries = list(zip(_flattened(result.definition.data), _all_places(circuit), strict=False))
        setattr(result.definition, _LOG, _Log(creation_place(circuit), entries))
    return result


def _opened(operation: str, original: Original, circuit: Any, *arguments: Any, **keywords: Any) -> Any:
    """A `with` block is noted when it opens, so that it comes before its body."""
    result = original(circuit, *arguments, **keywords)
    if hasattr(result, "__enter__"):
        _log(circuit).entries.append((operation, calling_place()))
    return result


def _appended_standard(original: Original, circuit: Any, *arguments: Any, **keywords: Any) -> Any:
    """Most operations come this way, so it does the least."""
    log = _log(circuit)
    if log.busy:
        return original(circuit, *arguments, **keywords)
    result, added = _watching(circuit, lambda: original(circuit, *arguments, **keywords))
    here = calling_place()
    for instruction in added:
        log.entries.append(((instruction.name, instruction.qubits), here))
    return result


def _appended(original: Original, circuit: Any, *arguments: Any, **keywords: Any) -> Any:
    log = _log(circuit)
    if log.busy:
        return original(circuit, *arguments, **keywords)
    closes_block = _caller_name() == "__exit__"
    result, added = _watching(circuit, lambda: original(circuit, *arguments, **keywords))
    if not (closes_block and added and added[0].name in _FLOW):
        blocks = arguments[0].blocks if arguments and isinstance(arguments[0], qk.ControlFlowOp) else ()
        log.entries += _noted(added, [None, *chain.from_iterable(map(_all_places, blocks))])
    return result


def _caller_name() -> str:
    """Of the function that called into qdebug's wrappers."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("qdebug."):
        frame = frame.f_back
    return frame.f_code.co_name


def _composed(original: Original, circuit: Any, other: Any, *arguments: Any, **keywords: Any) -> Any:
    options = dict(zip(("qubits", "clbits", "front", "inplace", "wrap"), arguments, strict=False)) | keywords
    if not isinstance(other, qk.QuantumCircuit) or options.get("wrap"):
        return original(circuit, other, *arguments, **keywords)
    theirs = _all_places(other)
    if options.get("inplace") and not options.get("front"):
        _, added = _watching(circuit, lambda: original(circuit, other, *arguments, **keywords))
        _log(circuit).entries += _noted(added, theirs)
        return None
    ours, count = list(_log(circuit).entries), len(circuit.data)
    result = original(circuit, other, *arguments, **keywords)
    whole = circuit if result is None else result
    if options.get("front"):
        _log(whole).entries = _noted(whole.data[: len(whole.data) - count], theirs) + ours
    else:
        _log(whole).entries = ours + _noted(whole.data[count:], theirs)
    return result


def _watching(circuit: Any, change: Callable[[], Any]) -> tuple[Any, list[Any]]:
    """The result of a change, and the instructions that it adds to the block being built."""
    log, scope = _log(circuit), circuit._current_scope()
    before = len(scope.instructions)
    was_busy, log.busy = log.busy, True
    try:
        result = change()
    finally:
        log.busy = was_busy
    instructions = scope.instructions
    return result, [instructions[k] for k in range(before, len(instructions))]
