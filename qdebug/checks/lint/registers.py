"""The rules about qubits that nothing uses and bits that nothing sets."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from qdebug.checks.lint.mentions import Mention, Mentions
from qdebug.checks.lint.runs import Walks
from qdebug.checks.lint.traces import Look, Trace
from qdebug.language.program.expressions import Literal
from qdebug.language.program.statements import Declaration, QubitDeclaration
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.runtime.registers import QubitTable
from qdebug.runtime.trace import Operation


def unmeasured_conditions(mentions: Mentions) -> Iterator[Diagnostic]:
    for declaration, own in mentions.of.items():
        if not isinstance(declaration, Declaration) or declaration.type.kind != "bit":
            continue
        if declaration.value or declaration.qualifier == "input" or any(each.role == "alias" for each in own):
            continue
        writes = _first_writes(own)
        for read in (each for each in own if each.role == "condition"):
            keys = list(writes) if read.element is None else [key for key in (None, read.element) if key in writes]
            first = min((writes[key] for key in keys), key=lambda each: each.moment or 0, default=None)
            if first is None or (first.moment and read.moment and read.moment < first.moment):
                yield _unmeasured(read, first)


def _first_writes(mentions: list[Mention]) -> dict[int | None, Mention]:
    writes = sorted((each for each in mentions if each.role == "write"), key=lambda each: each.moment or 0)
    return {each.element: each for each in reversed(writes)}


def _unmeasured(read: Mention, later: Mention | None) -> Diagnostic:
    span = read.reference.span
    name = read.reference.name + ("" if read.element is None else f"[{read.element}]")
    when = "has not been measured or set yet" if later else "is never measured or set"
    related = ((later.reference.span, "first written here"),) if later else ()
    message, advice = f"{name} {when}, so it is always 0 here", "measure into it before this condition"
    return Diagnostic("unmeasured-condition", message, span, "warning", advice, related=related)


def unused_qubits(mentions: Mentions, traces: list[Trace], walks: Walks) -> Iterator[Diagnostic]:
    """Where the text does not say which qubits it means, complete runs do."""
    sizes, touched = _usage(traces)
    for declaration, own in mentions.of.items():
        if not isinstance(declaration, QubitDeclaration) or declaration in mentions.unwritten:
            continue
        # A contract's gates are in no run.
        if declaration.name in mentions.in_contracts:
            continue
        if any(each.role == "operand" and not each.reference.subscripts for each in own):
            continue
        if any(each.element is None for each in own) and not (walks.are_complete and declaration in sizes):
            continue
        size = _size(declaration, sizes.get(declaration, set()) if walks.are_complete else set())
        used = touched[declaration] | {each.element for each in own if each.element is not None}
        if size is not None and len(used) < size:
            yield _unused(declaration, size, used)
        elif size is None and not own:
            yield _unused(declaration, 1, set())


def _size(declaration: QubitDeclaration, seen: set[int]) -> int | None:
    size = declaration.size
    if type(size) is Literal and type(size.value) is int:
        return size.value
    return 1 if size is None else max(seen, default=None)


def _usage(traces: list[Trace]) -> tuple[dict[QubitDeclaration, set[int]], dict[QubitDeclaration, set[int]]]:
    """The sizes that each declaration had, and which of its qubits were acted on or asserted."""
    sizes: dict[QubitDeclaration, set[int]] = {}
    touched: dict[QubitDeclaration, set[int]] = defaultdict(set)
    for trace in traces:
        for register in trace.qubits.registers:
            if register.declaration:
                sizes.setdefault(register.declaration, set()).add(register.size)
        for qubit in {q for event in trace.events if isinstance(event, (Operation, Look)) for q in event.qubits}:
            register = trace.qubits.register_of(qubit)
            if register.declaration:
                touched[register.declaration].add(qubit - register.start)
    return sizes, touched


def _unused(declaration: QubitDeclaration, size: int, used: set[int]) -> Diagnostic:
    names = declaration.name
    if used:
        table = QubitTable()
        table.add(declaration.name, size, declaration)
        names = table.names([index for index in range(size) if index not in used])
    message = f"no gate, measurement, reset or assertion uses {names}"
    return Diagnostic("unused-qubit", message, declaration.name_span, "warning")
