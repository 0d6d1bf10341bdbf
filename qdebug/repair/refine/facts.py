"""The assertions that a state satisfies, written out."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from qdebug.checks.assertions.kets import UNIT_FACTORS, Terms, ket_sum, pure_terms, with_first_positive
from qdebug.engines.interface import IMPOSSIBLE, Engine
from qdebug.language.program.program import Program
from qdebug.language.program.statements import Statement
from qdebug.language.source.prose import complex_text
from qdebug.runtime.backend import likeliest
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.options import Options

Registers = Mapping[str, Sequence[int]]

MOST_TERMS = 1 << 13
_LINE = 100


@dataclass(frozen=True, slots=True)
class StateFact:
    """An assertion on qubits by name. An `eq` has the `terms` of its state."""

    kind: str
    targets: tuple[str, ...]
    terms: tuple[tuple[int, complex], ...] = ()

    def lines(self, registers: Registers, prefix: str = "") -> list[str]:
        """The text of the assertion. One of the `registers` that is a target in full goes by its name."""
        head = f"assert-{self.kind} {', '.join(_abbreviated(self.targets, registers))}"
        if self.kind != "eq":
            return [f"{prefix}{head};"]
        state = _written_state(list(self.terms), len(self.targets))
        if len(head) + len(state) <= _LINE:
            return [f"{prefix}{head} {{ {state} }}"]
        wrapped = textwrap.wrap(
            state.replace("+ ", "+\0").replace("- ", "-\0"), _LINE, break_long_words=False, break_on_hyphens=False
        )
        return [prefix + line for line in (f"{head} {{", *("  " + line.replace("\0", " ") for line in wrapped), "}")]


def _written_state(terms: Terms, width: int) -> str:
    """A state as kets in order, the first positive. A common factor is left out where the rest is plain."""
    terms = with_first_positive(sorted(terms, key=lambda term: term[0]))
    if is_plain(terms):
        terms = [(index, amplitude / terms[0][1]) for index, amplitude in terms]
    return ket_sum(terms, lambda index: f"{index:0{width}b}", len(terms), _factor)


def is_plain(terms: Terms) -> bool:
    """Whether the state is written exactly, with no coefficients but signs and `i`."""
    return all(_factor(amplitude / terms[0][1]) in UNIT_FACTORS for _, amplitude in terms)


def _factor(amplitude: complex) -> str:
    return complex_text(amplitude, lambda part: f"{part:z.9f}".rstrip("0").rstrip("."), bracketed=True)


def _abbreviated(targets: Sequence[str], registers: Registers) -> list[str]:
    names: list[str] = []
    position = 0
    while position < len(targets):
        name = targets[position].partition("[")[0]
        size = len(registers.get(name, ()))
        whole = size and list(targets[position : position + size]) == [f"{name}[{k}]" for k in range(size)]
        names.append(name if whole else targets[position])
        position += size if whole else 1
    return names


def run_until(program: Program, options: Options, stop: Statement | None = None) -> Execution:
    """Runs a program with the likelier outcomes, as far as a statement or else to its end."""
    run = Execution(program, options)
    run.state.choose = likeliest
    while run.statement is not None and run.statement is not stop:
        run.step()
    return run


def facts_of(run: Execution, names: Mapping[int, str]) -> list[StateFact]:
    """All that can be asserted of each independent group of these qubits, the strongest first."""
    engine = run.state.engine_for(list(names))
    groups = engine.product_groups(list(names))
    found = []
    for group in groups:
        terms = pure_terms(engine, group, MOST_TERMS + 1)
        if terms and len(terms) <= MOST_TERMS:
            found.append(StateFact("eq", tuple(names[qubit] for qubit in group), tuple(terms)))
    found += [StateFact("ent", tuple(names[qubit] for qubit in group)) for group in groups if len(group) > 1]
    return found + [StateFact("sup", (name,)) for qubit, name in names.items() if _is_undetermined(engine, qubit)]


def _is_undetermined(engine: Engine, qubit: int) -> bool:
    return min(engine.probability({qubit: 0}), engine.probability({qubit: 1})) > IMPOSSIBLE
