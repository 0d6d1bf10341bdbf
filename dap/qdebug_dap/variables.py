"""The tree of scopes and variables. Nothing in it is worked out before the client opens its parent."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from qdebug.checks.assertions.kets import format_amplitude, format_bits
from qdebug.language.source.diagnostics import LimitError
from qdebug.language.source.prose import counted, rounded
from qdebug.report.debugger.session_text import format_phase, lane_status
from qdebug.report.formats.json_output import Json
from qdebug.session.frames import GLOBAL
from qdebug.session.interruption import reason_for
from qdebug.session.quantum import describe_qubit, format_bloch
from qdebug.session.results import Amplitude, Qubit, Variable
from qdebug_dap.context import LARGEST_INT, AdapterContext, Fields, Items

# A longer list is shown as ranges, unless the client asks for a page of it.
_LISTED = 128
_LONGEST_PAGE = 4096
_LARGEST = 32
_READ_ONLY = {"attributes": ["readOnly"]}


class VariableTree:
    """Makes the protocol's scopes and variables for one frame."""

    def __init__(self, context: AdapterContext, frame: int) -> None:
        self._context, self._session, self._frame = context, context.session, frame

    def scopes(self) -> list[Json]:
        session, frame = self._session, self._frame
        top = VariableTree(self._context, GLOBAL)
        found: list[tuple[str, Fields | Items]] = [
            ("Locals", Fields(lambda: [self.variable(each) for each in session.locals(frame)], frame)),
            ("Qubits", self._qubits(range(session.qubit_count))),
            ("Classical", Fields(lambda: [top.variable(each) for each in session.globals()], GLOBAL)),
            ("State", Fields(top._state, GLOBAL)),
        ]
        found += [(name, Fields(partial(self._lane, name))) for name in session.lane_names]
        scopes = [{"name": name, "expensive": False, **self.reference(container)} for name, container in found]
        scopes[0]["presentationHint"] = "locals"
        return scopes if session.has_locals(frame) else scopes[1:]

    def children(self, container: Fields | Items, start: int, count: int, kind: str | None) -> list[Json]:
        """A page of a container's children. A `count` of 0 means all."""
        if kind == ("indexed" if isinstance(container, Fields) else "named"):
            return []
        try:
            if isinstance(container, Fields):
                return container.children()[start : start + count if count else None]
            first = container.start + start
            stop = min(container.stop, first + count) if count else container.stop
            if stop - first <= (_LONGEST_PAGE if count else _LISTED):
                return container.children(range(first, stop))
            return self._ranges(replace(container, start=first, stop=stop))
        except LimitError as error:
            return [_leaf("unavailable", reason_for(error))]

    def variable(self, variable: Variable) -> Json:
        found: Json = {"name": variable.name, "value": variable.text, **self._typed(variable.type)}
        found |= {"evaluateName": variable.name, "variablesReference": 0}
        if not variable.writable:
            found["presentationHint"] = _READ_ONLY
        if variable.qubits is not None:
            names = self._session.qubit_names(variable.qubits)
            if variable.name not in (names, names.partition("[")[0]) and names:
                found["value"] = f"{variable.text} ({names})"
            if variable.length:
                return found | self.reference(self._qubits(variable.qubits))
            return found | self.reference(Fields(partial(self._details, variable.qubits[0])))
        return found | self.reference(self._elements(variable)) if variable.length else found

    def reference(self, container: Fields | Items) -> Json:
        found = {"variablesReference": self._context.handles.add(container)}
        if isinstance(container, Items) and _LISTED < container.stop - container.start <= LARGEST_INT:
            found["indexedVariables"] = container.stop - container.start
        return found

    def _typed(self, name: str) -> Json:
        return {"type": name} if self._context.client.fields.get("supportsVariableType") else {}

    def _ranges(self, items: Items) -> list[Json]:
        size = _LISTED
        while size * _LISTED < items.stop - items.start:
            size *= _LISTED
        parts = (replace(items, start=k, stop=min(k + size, items.stop)) for k in range(items.start, items.stop, size))
        return [_leaf(items.label(part.start, part.stop - 1), "") | self.reference(part) for part in parts]

    def _elements(self, variable: Variable) -> Items:
        def page(indices: range) -> list[Json]:
            # The reference outlives a change that the user makes at this stop.
            now = self._session.evaluate(variable.name, self._frame)
            return [self.variable(each) for each in self._session.elements(now, indices.start, len(indices))]

        return Items(0, variable.length, page, lambda first, last: f"{variable.name}[{first}:{last}]", self._frame)

    def _qubits(self, numbers: Sequence[int]) -> Items:
        session = self._session

        def page(places: range) -> list[Json]:
            return [self._qubit(each) for each in session.qubits(numbers[places.start : places.stop], self._frame)]

        def label(first: int, last: int) -> str:
            return f"{session.qubit_names([numbers[first]])} … {session.qubit_names([numbers[last]])}"

        return Items(0, len(numbers), page, label, self._frame)

    def _qubit(self, qubit: Qubit) -> Json:
        local = f" (here {', '.join(qubit.local_names)})" if qubit.local_names else ""
        found = _leaf(qubit.name, describe_qubit(qubit) + local) | self._typed("qubit")
        found["evaluateName"] = qubit.local_names[0] if qubit.local_names else qubit.name
        return found | self.reference(Fields(partial(self._details, qubit.index)))

    def _details(self, index: int) -> list[Json]:
        (qubit,) = self._session.qubits([index])
        if qubit.probability is None or qubit.bloch is None or qubit.purity is None:
            return [_leaf("unavailable", qubit.unavailable)]
        try:
            partners = self._session.qubit_names(self._session.entangled_with(qubit.index)) or "nothing"
        except LimitError as error:
            partners = f"unavailable: {reason_for(error)}"
        return [
            _leaf("P(1)", rounded(qubit.probability)),
            _leaf("Bloch vector", format_bloch(qubit.bloch)),
            _leaf("purity", rounded(qubit.purity)),
            _leaf("entangled with", partners),
        ]

    def _state(self) -> list[Json]:
        session = self._session
        width = session.qubit_count
        if not width:
            return []
        try:
            ket = session.ket()
        except LimitError as error:
            ket = f"unavailable: {reason_for(error)}"

        def page(indices: range) -> list[Json]:
            return [_amplitude(each) for each in session.amplitudes(indices.start, len(indices))]

        def label(first: int, last: int) -> str:
            return f"|{format_bits(first, width)}> … |{format_bits(last, width)}>"

        largest = Fields(lambda: [_amplitude(each) for each in session.largest_amplitudes(_LARGEST)])
        registers = Fields(lambda: [self.variable(each) for each in session.globals(qubits=True)])
        return [
            _leaf("ket", ket),
            _leaf("largest amplitudes", f"up to {_LARGEST}") | self.reference(largest),
            _leaf("amplitudes", f"{1 << width:,}" if width < 40 else f"2^{width}")
            | self.reference(Items(0, 1 << width, page, label)),
            _leaf("registers", counted(width, "qubit")) | self.reference(registers),
        ]

    def _lane(self, name: str) -> list[Json]:
        expected, *others = self._session.lanes(_LARGEST)
        lane = next(each for each in others if each.name == name)
        assert lane.result is not None
        similarity = "" if lane.result.similarity is None else rounded(lane.result.similarity)
        facts = {"status": lane_status(lane), "reason": lane.result.reason, "similarity": similarity}
        facts |= {"ket": lane.ket, "expected": expected.ket, "version": lane.result.version or ""}
        largest = Fields(lambda: [_amplitude(each) for each in lane.amplitudes])
        leaves = [_leaf(label, text) for label, text in facts.items() if text]
        return [*leaves, _leaf("largest amplitudes", f"up to {_LARGEST}") | self.reference(largest)]


def _leaf(name: str, value: str) -> Json:
    return {"name": name, "value": value, "variablesReference": 0, "presentationHint": _READ_ONLY}


def _amplitude(amplitude: Amplitude) -> Json:
    if amplitude.probability < 1e-28 and len(amplitude.bits) < 64:
        return _leaf(f"|{amplitude.bits}>", "0")
    details = f"probability {amplitude.probability:.6g}, phase {format_phase(amplitude.phase)}"
    return _leaf(f"|{amplitude.bits}>", f"{format_amplitude(amplitude.value, 6)}, {details}")
