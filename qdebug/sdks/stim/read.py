"""From a `.stim` file to a program. Qubit k is `q[k]`, and the k-th measurement is `rec[k]`.

A detector or an observable becomes the assertion that its parity is that of Stim's reference run. That is one
noiseless run, so the assertion holds just if the parity is the same in all.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from qdebug.language.program.operators import MAX_INTEGER_BITS
from qdebug.language.program.program import Program, all_statements
from qdebug.language.program.statements import Assertion, Directive, For, NoiseChannel
from qdebug.language.source.diagnostics import InputError, LimitError
from qdebug.language.source.limits import Limits, format_size
from qdebug.language.source.text import Source, Span
from qdebug.sdks.reading.builder import Builder, Callee
from qdebug.sdks.reading.listing import to_program
from qdebug.sdks.stim.instructions import Repeat, StimInstruction, channel_of, read_lines

_STANDARD_GATES = {
    **{name: name.lower() for name in ("H", "S", "X", "Y", "Z", "CX", "CY", "CZ", "SWAP")},
    "I": "id",
    "S_DAG": "sdg",
    "SQRT_X": "sx",
}
_ANNOTATIONS = ("TICK", "QUBIT_COORDS", "SHIFT_COORDS")
# The gates that turn each Pauli into Z, and those that turn it back.
_TO_Z = {"X": ("h",), "Y": ("sdg", "h"), "Z": ()}
_FROM_Z = {"X": ("h",), "Y": ("h", "s"), "Z": ()}
# What a two-qubit gate does to each of its targets, under a bit that stands for the other.
_UNDER_A_BIT = {"CX": (None, "x"), "CY": (None, "y"), "CZ": ("z", "z"), "XCZ": ("x", None), "YCZ": ("y", None)}


def read_stim(source: Source, limits: Limits) -> Program:
    try:
        import stim
    except ImportError:
        message = 'a `.stim` file is read by Stim, which is not installed; `pip install "stim"` adds it'
        raise InputError("missing-sdk", message) from None
    return _StimReader(stim, source, limits).program()


class _RecordPosition(NamedTuple):
    """How many measurements came before: `offset`, plus inside a loop its `counter`, whose values are `starts`."""

    counter: str
    offset: int
    starts: np.ndarray[Any, Any]

    def text(self, more: int = 0) -> str:
        index = self.offset + more
        if not self.counter:
            return str(index)
        return f"{self.counter} {'-' if index < 0 else '+'} {abs(index)}" if index else self.counter


class _StimReader:
    def __init__(self, stim: Any, source: Source, limits: Limits) -> None:
        self._stim, self._source, self._limits = stim, source, limits
        self._body = read_lines(stim, source, limits)
        self._builder = Builder(source.name)
        self._at, self._depth = _RecordPosition("", 0, np.zeros(1, dtype=np.int64)), 0
        # For each assertion and each pragma, in the order of the listing.
        self._failures: list[str] = []
        self._channels: list[NoiseChannel] = []
        self._reads_reference = False
        self._observed: dict[int, int] = defaultdict(int)
        self._with_paulis: set[int] = set()

    def program(self) -> Program:
        if not self._body:
            message = f"`{self._source.name}` has no instructions: there is no program in it"
            raise InputError("empty-file", message, Span(self._source, 0, 0))
        self._check_records(self._body, 0)
        self._circuit = self._whole_circuit()
        self._reference = self._circuit.reference_sample()
        last_included = {
            _index(each): (top, each) for top in self._body for each in _flat([top]) if _is_observable(each)
        }
        for top in self._body:
            self._add(top)
            for index, (owner, instruction) in sorted(last_included.items()):
                if owner is top:
                    self._assert_observable(index, instruction.span)
        self._declare()
        listing = self._builder.finish()
        listing.original = self._source
        return self._completed(to_program(listing, self._limits))

    def _check_records(self, body: Sequence[StimInstruction | Repeat], before: int) -> None:
        for each in body:
            if isinstance(each, Repeat):
                self._check_records(each.body, before)
            elif "rec[" in each.span.text:
                for target in each.parsed.targets_copy():
                    if target.is_measurement_record_target and not 0 < -target.value <= before:
                        message = f"there is no `rec[{target.value}]`: the measurements before this number {before:,}"
                        raise InputError("index-out-of-range", message, each.span)
            before += each.measurements

    def _whole_circuit(self) -> Any:
        try:
            # For Stim, only a line feed ends a comment.
            circuit = self._stim.Circuit(self._source.text.replace("\r", "\n"))
        except ValueError as error:
            raise InputError("syntax-error", f"Stim cannot read `{self._source.name}`: {error}") from None
        if circuit.num_qubits > self._limits.max_qubits:
            raise self._limits.exceeded("max_qubits", f"this circuit has {circuit.num_qubits:,} qubits")
        if (size := circuit.num_qubits**2) > self._limits.max_memory:
            raise self._limits.exceeded("max_memory", f"Stim's reference run of this circuit needs {format_size(size)}")
        if circuit.num_measurements > MAX_INTEGER_BITS:
            message = (
                f"this circuit has {circuit.num_measurements:,} measurements, and at most {MAX_INTEGER_BITS:,} fit"
            )
            raise LimitError("max-operations", message, help="lower the count of its `REPEAT`")
        for each in _flat(self._body):
            self._check_targets(each)
        return circuit

    def _check_targets(self, instruction: StimInstruction) -> None:
        """What Stim accepts as text, and refuses only when it runs."""
        parsed = instruction.parsed
        if parsed.name in ("MPP", "SPP", "SPP_DAG"):
            if any(self._product(group).sign.imag for group in parsed.target_groups()):
                raise InputError("type-mismatch", "this product of Paulis is not Hermitian", instruction.span)
        elif parsed.name in _UNDER_A_BIT:
            for pair in parsed.target_groups():
                changed = (each for each, gate in zip(pair[::-1], _UNDER_A_BIT[parsed.name][::-1], strict=True) if gate)
                if parsed.name != "CZ" and not all(each.is_qubit_target for each in changed):
                    message = "a bit can control a gate, but cannot be its target"
                    raise InputError("type-mismatch", message, instruction.span)

    def _declare(self) -> None:
        builder, circuit = self._builder, self._circuit
        builder.place = None
        builder.declare(f"qubit[{circuit.num_qubits}] q;")
        builder.declare(f"output bit[{circuit.num_measurements}] rec;")
        if circuit.num_observables:
            builder.declare(f"bit[{circuit.num_observables}] observable;")
        if circuit.num_sweep_bits:
            builder.declare(f"bit[{circuit.num_sweep_bits}] sweep;")
        if self._reads_reference:
            bits = "".join("01"[bit] for bit in self._reference[::-1].tolist())
            builder.declare(f'const bit[{len(bits)}] reference = "{bits}";')

    def _completed(self, program: Program) -> Program:
        statements = list(all_statements(program.statements))
        for assertion, text in zip((s for s in statements if type(s) is Assertion), self._failures, strict=True):
            assertion.failure = text
        for pragma, channel in zip((s for s in statements if type(s) is Directive), self._channels, strict=True):
            pragma.noise = channel
        # The declarations stand at no line, and one line's statements make one step.
        unseen = {each for each in program.statements if each.span.source.is_generated}
        for before, each in pairwise(each for each in statements if type(each) is not Directive):
            if each.span is before.span and type(each) not in (Assertion, For):
                unseen.add(each)
        return replace(program, warnings=[], unseen_steps=frozenset(unseen))

    # Instructions.

    def _add(self, step: StimInstruction | Repeat) -> None:
        self._builder.place = step.span
        if isinstance(step, Repeat):
            self._repeat(step)
            return
        parsed, data = step.parsed, self._stim.gate_data(step.parsed.name)
        if parsed.name == "DETECTOR":
            self._detector(parsed)
        elif parsed.name == "OBSERVABLE_INCLUDE":
            self._include(_index(step), parsed.targets_copy())
        elif parsed.name == "MPAD":
            for target in parsed.targets_copy():
                self._record(str(target.value), 1, parsed)
        elif parsed.name.startswith("HERALDED"):
            if step.measurements:
                self._record("0", step.measurements, None)
                self._noise(channel_of(parsed))
        elif parsed.name in ("MPP", "MXX", "MYY", "MZZ", "SPP", "SPP_DAG"):
            for group in parsed.target_groups():
                self._on_product(parsed, group)
        elif data.produces_measurements or data.is_reset:
            for targets in _distinct_runs(parsed.target_groups()):
                self._collapse(parsed, [target for (target,) in targets], data.is_reset)
        elif data.is_unitary:
            self._gates(parsed, data)
        elif data.is_noisy_gate:
            self._noise(channel_of(parsed))
        elif parsed.name not in _ANNOTATIONS:
            raise InputError("unsupported", f"qdebug does not know Stim's `{parsed.name}`", step.span)

    def _repeat(self, block: Repeat) -> None:
        """The loop counts the measurements before each turn, so that an index is one sum."""
        outer, stride = self._at, block.stride
        self._depth += 1
        counter = "n" if self._depth == 1 else f"n{self._depth}"
        values = f"{outer.text()}:{stride}:{outer.text(block.measurements - stride)}" if stride else f"1:{block.count}"
        if stride:
            starts = np.add.outer(outer.starts + outer.offset, stride * np.arange(block.count)).ravel()
            self._at = _RecordPosition(counter, 0, starts)
        else:
            self._at = outer._replace(starts=np.repeat(outer.starts, block.count))
        with self._builder.block(f"for int {counter} in [{values}]"):
            for each in block.body:
                self._add(each)
        self._at, self._depth = outer._replace(offset=outer.offset + block.measurements), self._depth - 1

    def _gates(self, parsed: Any, data: Any) -> None:
        if parsed.name in _STANDARD_GATES:
            callee = Callee(_STANDARD_GATES[parsed.name])
        else:
            callee = self._builder.matrix_gate(parsed.name, _exact(data.unitary_matrix))
        for groups in _distinct_runs(parsed.target_groups()):
            if all(target.is_qubit_target for target in groups[0]):
                self._builder.call(callee, [_qubits(column) for column in zip(*groups, strict=True)])
                continue
            (pair,) = groups
            for bit, qubit, gate in zip(pair[::-1], pair, _UNDER_A_BIT[parsed.name], strict=True):
                if qubit.is_qubit_target:
                    index = f"sweep[{bit.value}]" if bit.is_sweep_bit_target else f"rec[{self._at.text(bit.value)}]"
                    self._builder.add(f"if ({index}) {gate} q[{qubit.value}];")

    def _collapse(self, parsed: Any, targets: list[Any], resets: bool) -> None:
        letter, qubits = parsed.name[-1] if parsed.name[-1] in "XY" else "Z", _qubits(targets)
        if parsed.name.startswith("M"):
            self._each(_TO_Z[letter], qubits)
            self._record(f"measure {qubits}", len(targets), parsed, [t.is_inverted_result_target for t in targets])
        if resets:
            self._builder.add(f"reset {qubits};")
        self._each(_FROM_Z[letter], qubits)

    def _product(self, group: Sequence[Any], letter: str = "") -> Any:
        """The group's product of Paulis, on its distinct qubits in the order in which it names them."""
        places = {qubit: place for place, qubit in enumerate(dict.fromkeys(target.value for target in group))}
        found = self._stim.PauliString(len(places))
        for target in group:
            factor = self._stim.PauliString(len(places))
            factor[places[target.value]] = letter or target.pauli_type
            found *= -factor if target.is_inverted_result_target else factor
        return found

    def _on_product(self, parsed: Any, group: Sequence[Any]) -> None:
        pauli = self._product(group, parsed.name[1] if parsed.name in ("MXX", "MYY", "MZZ") else "")
        qubits = dict.fromkeys(target.value for target in group)
        letters = {qubit: "_XYZ"[pauli[place]] for place, qubit in enumerate(qubits) if pauli[place]}
        is_negative = pauli.sign == -1
        if not letters:
            if parsed.name.startswith("M"):
                self._record(str(int(is_negative)), 1, parsed)
            return
        with self._gathered(letters) as qubit:
            if parsed.name.startswith("M"):
                self._record(f"measure {qubit}", 1, parsed, [is_negative])
            else:
                self._each(["s" if (parsed.name == "SPP") != is_negative else "sdg"], qubit)

    @contextmanager
    def _gathered(self, letters: dict[int, str]) -> Iterator[str]:
        """Changes basis for as long as it lasts, so that a product of Paulis is Z on the qubit that it gives."""
        first, *others = (f"q[{qubit}]" for qubit in letters)
        for qubit, letter in letters.items():
            self._each(_TO_Z[letter], f"q[{qubit}]")
        for other in others:
            self._builder.add(f"cx {other}, {first};")
        yield first
        for other in others:
            self._builder.add(f"cx {other}, {first};")
        for qubit, letter in letters.items():
            self._each(_FROM_Z[letter], f"q[{qubit}]")

    def _each(self, gates: Sequence[str], operand: str) -> None:
        for gate in gates:
            self._builder.add(f"{gate} {operand};")

    def _record(self, value: str, count: int, parsed: Any, inverted: Sequence[bool] = ()) -> None:
        at = self._at
        self._builder.add(f"rec[{at.text()}{f':{at.text(count - 1)}' if count > 1 else ''}] = {value};")
        if parsed is not None and any(odds := parsed.gate_args_copy()):
            self._noise(NoiseChannel(flip=odds[0]))
        for place in (place for place, is_inverted in enumerate(inverted) if is_inverted):
            self._builder.add(f"rec[{at.text(place)}] ^= 1;")
        self._at = at._replace(offset=at.offset + count)

    def _noise(self, channel: NoiseChannel) -> None:
        self._builder.add("pragma noise")
        self._channels.append(channel)

    # Detectors and observables.

    def _parity(self, name: str, targets: Sequence[Any]) -> tuple[str, np.ndarray[Any, Any]]:
        """The XOR of some records as text, and its value in the reference run on each turn of the loops."""
        at, values = self._at, np.zeros(len(self._at.starts), dtype=bool)
        for target in targets:
            values ^= self._reference[at.starts + at.offset + target.value]
        return " ^ ".join(f"{name}[{at.text(target.value)}]" for target in targets) or "0", values

    def _detector(self, parsed: Any) -> None:
        parity, values = self._parity("rec", parsed.targets_copy())
        expected = str(int(values[0]))
        if values.any() != values.all():
            self._reads_reference, expected = True, f"({self._parity('reference', parsed.targets_copy())[0]})"
        self._assert(f"({parity}) == {expected}", "this detector")

    def _include(self, index: int, targets: Sequence[Any]) -> None:
        records = [target for target in targets if target.is_measurement_record_target]
        if len(records) < len(targets):
            self._with_paulis.add(index)
        parity, values = self._parity("rec", records)
        self._observed[index] ^= int(values.sum()) & 1
        self._builder.add(f"observable[{index}] ^= {parity};")

    def _assert_observable(self, index: int, span: Span) -> None:
        """An observable is asserted only once it is complete, as a part of it may well be random."""
        self._builder.place = span
        condition = f"observable[{index}] == {self._observed[index]}"
        if index in self._with_paulis:
            # No run measures a Pauli that is only included, so no run can be judged. Stim traces it back instead.
            condition = "true" if _is_deterministic(self._stim, self._circuit, index) else "false"
        self._assert(condition, f"observable {index}")

    def _assert(self, condition: str, subject: str) -> None:
        self._builder.add(f"assert-that {condition};")
        self._failures.append(f"{subject} is not deterministic: its parity differs between noiseless runs")


def _flat(body: Sequence[StimInstruction | Repeat]) -> Iterator[StimInstruction]:
    for each in body:
        yield from _flat(each.body) if isinstance(each, Repeat) else (each,)


def _is_observable(instruction: StimInstruction) -> bool:
    return bool(instruction.parsed.name == "OBSERVABLE_INCLUDE")


def _index(instruction: StimInstruction) -> int:
    return int(instruction.parsed.gate_args_copy()[0])


def _is_deterministic(stim: Any, circuit: Any, observable: int) -> bool:
    alone = stim.Circuit()
    for step in circuit.without_noise().flattened():
        if step.name != "DETECTOR" and (step.name != "OBSERVABLE_INCLUDE" or step.gate_args_copy() == [observable]):
            alone.append(step)
    try:
        alone.detector_error_model()
    except ValueError:
        return False
    return True


def _distinct_runs(groups: Sequence[Sequence[Any]]) -> Iterator[list[Sequence[Any]]]:
    """Cuts the targets where a qubit comes again, so that each run can be one statement. A bit's group stands alone."""
    run: list[Sequence[Any]] = []
    seen: set[int] = set()
    for group in groups:
        has_bit = not all(target.is_qubit_target for target in group)
        qubits = {target.value for target in group}
        if run and (has_bit or not seen.isdisjoint(qubits)):
            yield run
            run, seen = [], set()
        if has_bit:
            yield [group]
        else:
            run.append(group)
            seen |= qubits
    if run:
        yield run


def _qubits(targets: Sequence[Any]) -> str:
    indices = ", ".join(str(target.value) for target in targets)
    return f"q[{{{indices}}}]" if len(targets) > 1 else f"q[{indices}]"


def _exact(matrix: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """Stim's matrices have single precision. The square of each part of an entry is a number of eighths."""
    real, imaginary = (np.sign(x) * np.sqrt(np.round(8 * x.astype(float) ** 2) / 8) for x in (matrix.real, matrix.imag))
    return np.asarray(real + 1j * imaginary)
