"""Finding the first pass of a compiler after which a circuit means something else."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from qdebug.comparison.pairs.comparing import compare_programs, gate_texts
from qdebug.comparison.pairs.judging import PairRules
from qdebug.comparison.results import Comparison, ComparisonReport
from qdebug.language.program.program import Layout, Program
from qdebug.language.source.diagnostics import InputError, QdebugError
from qdebug.language.source.prose import listed
from qdebug.runtime.options import Options
from qdebug.sdks.loading.inputs import input_values
from qdebug.sdks.loading.loader import load
from qdebug.sdks.passes import Compiling, Snapshot
from qdebug.sdks.registry import SDKS, sdk_of

_SHRINKING_SECONDS = 20.0


@dataclass(frozen=True, slots=True)
class PassResult:
    """`status` is `unchanged`, `agree`, `diverged`, or `undecided` for a `reason`."""

    name: str
    status: str
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Reproducer:
    """A small `circuit` that the pass gets wrong when it runs alone, and its gates `before` and `after` that.

    `source` is Python that builds the circuit.
    """

    circuit: Any = field(repr=False)
    before: tuple[str, ...]
    after: tuple[str, ...]
    source: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class PassComparison(ComparisonReport):
    """True if the circuit means the same after every pass. `passes` ends with the `culprit`, if there is one.

    `comparison` is that of the circuits before and after the culprit, or else the last one that was made.
    """

    passes: tuple[PassResult, ...]
    comparison: Comparison | None = None
    reproducer: Reproducer | None = None
    holds_for: str | None = None

    @property
    def culprit(self) -> str | None:
        return next((each.name for each in self.passes if each.status == "diverged"), None)

    def exit_code(self) -> int:
        if self.culprit is not None:
            return 1
        return 0 if self.holds_for else 3


class PassFollower:
    """Compares the circuit after each pass with the source. `inputs` are the user's values for its parameters."""

    def __init__(self, circuit: Any, compiler: Any, options: Options, inputs: dict[Any, object]) -> None:
        sdk = sdk_of(circuit)
        compiling = sdk.compiling() if sdk else None
        known = [each for each in SDKS.values() if each.compilers]
        if sdk is None or compiling is None:
            titles = listed([each.title for each in known], " or ")
            raise InputError("usage", f"passes are compared on a {titles} circuit, not a `{type(circuit).__name__}`")
        if not compiling.is_compiler(compiler):
            wanted = ", and ".join(f"{each.compilers} for a {each.title} circuit" for each in known)
            message = f"a `{type(compiler).__name__}` holds no {sdk.title} passes"
            raise InputError("usage", message, help=f"give {wanted}")
        self._sdk, self._circuit, self._compiler = sdk, circuit, compiler
        self._compiling: Compiling = compiling
        self._options, self._inputs = options, inputs
        # The circuit that later ones must agree with, and the latest one, unless that could not be read.
        self._trusted = self._source(circuit)
        self._previous: Program | None = self._trusted
        # Whether the latest circuit is proved to agree with the source, and on which inputs.
        self._is_cleared, self._scope = True, "every input"
        self._comparison: Comparison | None = None
        input_values(self._trusted, inputs)  # Raises for a name that the circuit lacks.

    def result(self) -> PassComparison:
        snapshots = self._compiling.snapshots(self._circuit, self._compiler)
        if not snapshots:
            raise InputError("nothing-checked", "no pass ran, so there is nothing to compare")
        results, before = list[PassResult](), self._circuit
        for snapshot in snapshots:
            result = self._judged(snapshot, before)
            # A pass that is proved wrong on a part of its circuit is the culprit, even if the whole is too hard.
            reproducer = None if result.status in ("agree", "unchanged") else self._reproducer(before, snapshot.step)
            if result.status == "diverged" or reproducer:
                return PassComparison((*results, PassResult(snapshot.name, "diverged")), self._comparison, reproducer)
            results.append(result)
            before = snapshot.circuit
        return PassComparison(tuple(results), self._comparison, holds_for=self._scope if self._is_cleared else None)

    def _judged(self, snapshot: Snapshot, before: Any) -> PassResult:
        previous, name = self._previous, snapshot.name
        if previous and snapshot.circuit is before and _ends(previous, snapshot.layout) == snapshot.ends:
            return PassResult(name, "unchanged")
        try:
            program = self._previous = self._program(snapshot)
        except QdebugError as error:
            self._previous, self._is_cleared = None, False
            return PassResult(name, "undecided", error.diagnostics[0].message)
        if previous and _has_same_gates(previous, program) and _ends(previous, snapshot.layout) == snapshot.ends:
            return PassResult(name, "unchanged")
        found = self._step(previous, program, name)
        if found is None:
            return PassResult(name, "undecided", "the circuit has changed, but perhaps in an earlier pass")
        if self._is_cleared or not found.ok:
            self._comparison = found
        if self._is_cleared and found.holds_for == "zero":
            # From here on, the source is no guide to other inputs.
            self._trusted, self._scope = program, "zero"
        return PassResult(name, found.lanes[0].status, found.lanes[0].reason)

    def _step(self, previous: Program | None, program: Program, name: str) -> Comparison | None:
        """Compares with the source, so that small errors cannot add up. If that fails, also with the circuit before."""
        whole, was_cleared = self._compared(self._trusted, program, name), self._is_cleared
        self._is_cleared = whole.ok
        if whole.ok or previous is self._trusted:
            return whole
        if previous is None:
            return None if whole.diverged else whole
        step = self._compared(previous, program, name)
        if whole.diverged and was_cleared and not step.diverged:
            return whole
        self._is_cleared = was_cleared and step.ok
        return step

    def _source(self, circuit: Any) -> Program:
        return replace(load(circuit, limits=self._options.limits), layout=None)

    def _program(self, snapshot: Snapshot) -> Program:
        return replace(load(snapshot.circuit, limits=self._options.limits), layout=snapshot.layout)

    def _bound(self, program: Program) -> Options:
        return replace(self._options, inputs=input_values(program, self._inputs, strict=False))

    def _compared(self, first: Program, second: Program, name: str) -> Comparison:
        names = f"before {name}", f"after {name}"
        for program, title in zip((first, second), names, strict=True):
            if program.listing:
                program.listing.name = f"<{title}>"
        options = [self._bound(program) for program in (first, second)]
        return compare_programs((first, second), options, PairRules(keeps_operator=True), names)

    def _reproducer(self, circuit: Any, step: Any) -> Reproducer | None:
        """Runs the pass alone on ever fewer instructions. Short beginnings come first, since they are quick to try."""
        from qdebug.comparison.reproducers import shortened
        from qdebug.sdks.translation import translate

        deadline = time.process_time() + _SHRINKING_SECONDS
        whole = self._compiling.instructions(circuit)

        def fails(instructions: Sequence[Any], keeps_idle: bool = True) -> bool:
            if not instructions or time.process_time() > deadline:
                return False
            return self._misrun(self._compiling.rebuilt(circuit, instructions, keeps_idle), step) is not None

        beginnings = (whole[: 4**power] for power in range(1, len(whole).bit_length() // 2 + 2))
        kept = next(filter(fails, beginnings), None)
        if kept is None:
            return None
        kept = shortened(kept, fails, len(kept) // 2)
        small = self._compiling.rebuilt(circuit, kept, keeps_idle=not fails(kept, keeps_idle=False))
        if (programs := self._misrun(small, step)) is None:
            return None
        before, after = (gate_texts(program, self._bound(program)) for program in programs)
        source = ""
        with suppress(InputError):
            source = translate(programs[0], self._sdk.name, self._bound(programs[0]))
        return Reproducer(small, before, after, source)

    def _misrun(self, circuit: Any, step: Any) -> tuple[Program, Program] | None:
        """The circuit before and after the pass, if they are proved to differ."""
        # A pass may need what earlier passes left for it, and can then raise anything.
        with suppress(Exception):
            before, after = self._source(circuit), self._program(self._compiling.snapshots(circuit, [step])[-1])
            if self._compared(before, after, "the pass").diverged:
                return before, after
        return None


def _has_same_gates(one: Program, other: Program) -> bool:
    """Compares their listings. A listing does not show the matrix of a gate, so such gates count as different."""
    if not one.listing or not other.listing or one.listing.text != other.listing.text:
        return False
    return all(gate.unitary is None for gate in one.gates.values())


def _ends(program: Program, like: Layout) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Where a program has the source's qubits. The source itself has no layout."""
    places = tuple(range(len(like.names)))
    return (program.layout.initial, program.layout.final) if program.layout else (places, places)
