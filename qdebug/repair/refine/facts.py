"""The assertions that a state satisfies, written out."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from qdebug.checks.assertions.kets import Terms, pure_terms
from qdebug.engines.interface import IMPOSSIBLE, Engine
from qdebug.language.program.program import Program
from qdebug.language.program.statements import Statement
from qdebug.runtime.backend import likeliest
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.options import Options

Registers = Mapping[str, Sequence[int]]

MOST_TERMS = 1 << 13
_LINE = 100
_UNITS = {1: "+ ", -1: "- ", 1j: "+ i", -1j: "- i"}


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
    terms = sorted(terms, key=lambda term: term[0])
    first = terms[0][1]
    factors = _units(terms) or [_factor(each * abs(first) / first) for _, each in terms]
    text = " ".join(f"{factor}|{index:0{width}b}>" for factor, (index, _) in zip(factors, terms, strict=True))
    return text.removeprefix("+ ")


def is_plain(terms: Terms) -> bool:
    """Whether the state is written exactly, with no coefficients but signs and `i`."""
    return bool(_units(terms))


def _units(terms: Terms) -> list[str]:
    ratios = [each / terms[0][1] for _, each in terms]
    units = [_UNITS.get(complex(round(each.real, 9), round(each.imag, 9)), "") for each in ratios]
    return units if all(units) else []


def _factor(amplitude: complex) -> str:
    real, imaginary = (f"{abs(part):.9f}".rstrip("0").rstrip(".") for part in (amplitude.real, amplitude.imag))
    if "0" not in (real, imaginary):
        return f"+ ({'-' if amplitude.real < 0 else ''}{real}{'-' if amplitude.imag < 0 else '+'}{imaginary}i)"
    part, text = (amplitude.real, real) if imaginary == "0" else (amplitude.imag, imaginary + "i")
    return f"{'-' if part < 0 else '+'} {text}"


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
