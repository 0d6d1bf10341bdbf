"""Following Qiskit through a script: where each circuit goes, and which Python line adds each operation.

Instructions have no identity and nowhere to keep a note, so each circuit keeps a log in the order of `_flattened`.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain, repeat
from typing import Any

import numpy as np
from qiskit import circuit as qk
from qiskit import qasm2, qasm3
from qiskit.transpiler import PassManager

from qdebug.language.source.python import PythonPlace
from qdebug.sdks.following import ledger as notes
from qdebug.sdks.following.follower import Follower
from qdebug.sdks.following.hooks import Original, wrap_method
from qdebug.sdks.following.ledger import Inputs, Ledger, Untranspiled, follow
from qdebug.sdks.following.places import Noted, calling_place, is_users, matched, moved
from qdebug.sdks.registry import is_in_family

_LOG = "_qdebug_log"
_BUILDERS = {
    "if_test": "if_else",
    "while_loop": "while_loop",
    "for_loop": "for_loop",
    "switch": "switch_case",
    "box": "box",
}
_FLOW = {*_BUILDERS.values(), "break_loop", "continue_loop"}


class QiskitFollower(Follower):
    def install(self) -> None:
        _note_lines()
        _follow_circuits()

    def copy(self, circuit: Any) -> Any:
        return circuit.copy()

    def is_same(self, one: Any, other: Any) -> bool:
        return bool(one.data == other.data) and one.cregs == other.cregs and one.qubits == other.qubits

    def runs_in(self, device: object, arguments: Mapping[str, Any]) -> Iterator[tuple[Any, Iterable[Inputs]]]:
        given = next(iter(arguments.values()), ())
        items = given if isinstance(given, (list, tuple)) else [given]
        is_estimator = any("Estimator" in kind.__name__ for kind in type(device).__mro__)
        for index, item in enumerate(items):
            if isinstance(item, qk.QuantumCircuit):
                yield item, _passed_beside(item, index, arguments)
            elif isinstance(item, (list, tuple)) and item and isinstance(item[0], qk.QuantumCircuit):
                values = item[2:3] if is_estimator else item[1:2]
                yield item[0], _bindings(item[0], values[0] if values else None)
            elif isinstance(getattr(item, "circuit", None), qk.QuantumCircuit):
                yield item.circuit, _bindings(item.circuit, getattr(item, "parameter_values", None))


@cache
def _follow_circuits() -> None:
    follow(qk.QuantumCircuit, "__init__", notes.created)
    follow(qk.QuantumCircuit, "compose tensor repeat power control if_else", notes.combined)
    follow(qk.QuantumCircuit, "append", _note_appended)
    follow(qk.QuantumCircuit, "to_gate to_instruction", notes.wrapped)
    follow(qk.QuantumCircuit, "copy measure_all measure_active remove_final_measurements reverse_bits", notes.copied)
    follow(qk.QuantumCircuit, "inverse reverse_ops", notes.mirrored)
    follow(qk.QuantumCircuit, "assign_parameters", _bound)
    follow(qk.QuantumCircuit, "decompose", _decomposed)
    follow(PassManager, "run", _transpiled)
    for module in (qasm2, qasm3):
        follow(module, "dump dumps", notes.exported)
        follow(module, "load loads load_experimental loads_experimental", notes.imported)
    follow(qk.QuantumCircuit, "from_qasm_str from_qasm_file", notes.imported)


def _passed_beside(circuit: Any, index: int, arguments: Mapping[str, Any]) -> Iterable[Inputs]:
    """Aer's backends and the first primitives take the values for all circuits in an argument of their own."""
    if binds := arguments.get("parameter_binds"):
        return _bindings(circuit, {key: np.reshape(values, (-1, 1)) for key, values in binds[index].items()})
    values = arguments.get("parameter_values")
    if values is not None and len(values) and np.ndim(values[0]):
        values = values[index]
    return _bindings(circuit, values)


def _bindings(circuit: Any, values: Any) -> Iterable[Inputs]:
    from qiskit.primitives.containers.bindings_array import BindingsArray

    if values is None or not circuit.parameters:
        return [{}]
    if not isinstance(values, (Mapping, BindingsArray)):
        values = {tuple(circuit.parameters): values}
    names = [parameter.name for parameter in circuit.parameters]
    rows = BindingsArray.coerce(values).as_array(circuit.parameters).reshape(-1, len(names))
    return (dict(zip(names, row.tolist(), strict=True)) for row in rows)


def _note_appended(ledger: Ledger, _: object, circuit: Any, /, *arguments: Any, **keywords: Any) -> None:
    ledger.note_assembled(circuit, notes.circuits_in([*arguments[:1], keywords.get("instruction")], depth=0))


def _bound(ledger: Ledger, result: Any, circuit: Any, /, parameters: Any, *_: Any, **__: Any) -> None:
    if result is None:
        ledger.entry(circuit).untranspiled = None
        return
    entry = ledger.note_derived(result, circuit, "bound")
    if before := entry.untranspiled:
        pairs = parameters.items() if isinstance(parameters, Mapping) else zip(circuit.parameters, parameters)  # noqa: B905
        values = dict(pairs)
        entry.untranspiled = replace(before, circuit=lambda: before.circuit().assign_parameters(values, strict=False))


def _decomposed(ledger: Ledger, result: Any, circuit: Any, /, *_: Any, **__: Any) -> None:
    _note_untranspiled(ledger, result, circuit, is_stock=True)


def _transpiled(ledger: Ledger, results: Any, manager: Any, /, circuits: Any, *_: Any, **__: Any) -> None:
    is_stock = _is_stock(manager.to_flow_controller())
    for result, circuit in zip(notes.circuits_in([results]), notes.circuits_in([circuits]), strict=False):
        _note_untranspiled(ledger, result, circuit, is_stock)


def _is_stock(task: Any) -> bool:
    """Whether Qiskit or a companion brings all these passes. A user's own module may be called `qiskit_passes` too."""
    module = type(task).__module__
    file = getattr(sys.modules.get(module), "__file__", None)
    if not is_in_family(module, "qiskit") or not file or is_users(file):
        return False
    return all(map(_is_stock, getattr(task, "tasks", ())))


def _note_untranspiled(ledger: Ledger, result: Any, circuit: Any, is_stock: bool) -> None:
    if result is circuit:
        return
    entry = ledger.note_derived(result, circuit, "transpiled")
    before = entry.untranspiled
    if before and before.size == len(circuit):
        entry.untranspiled = Untranspiled(before.circuit, len(result), is_stock and before.is_stock)
    else:
        written = circuit.copy()
        entry.untranspiled = Untranspiled(lambda: written, len(result), is_stock)


# The line of each instruction.


@dataclass(slots=True)
class _Log:
    """The places of one circuit. It is `busy` during a call that is being noted, so inner calls are not noted too."""

    created: PythonPlace | None = None
    entries: list[Noted] = field(default_factory=list)
    busy: bool = False

    def __deepcopy__(self, _: object) -> _Log:
        return replace(self, entries=list(self.entries), busy=False)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A pickled circuit must load where there is no qdebug."""
        return tuple, ()


def places_of(circuit: Any) -> list[PythonPlace | None]:
    """The place of each instruction, followed by those of the instructions in its blocks."""
    return matched(_log(circuit).entries, list(_flattened(circuit.data))) if _has_log(circuit) else []


def creation_place(circuit: Any) -> PythonPlace | None:
    return _log(circuit).created if _has_log(circuit) else None


@cache
def _note_lines() -> None:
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
    """Passes places on to a result with one instruction for each of the circuit's, backwards if `step` is -1."""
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
    """The name of the function that called into qdebug's wrappers."""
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
