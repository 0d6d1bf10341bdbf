"""A contract's gates on one input, as an ordinary program that can be stepped through or mended."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from qdebug.checks.contracts.model import CONTRACT_KIND
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program, all_statements
from qdebug.language.program.values import Qubits, Type, Value
from qdebug.language.qasm.assertions.grammar import ASSERTIONS
from qdebug.language.qasm.assertions.state import Kets, Targets
from qdebug.language.source.text import Source, Span

if TYPE_CHECKING:
    from qdebug.language.gates.gate import Gate

_RESULT = "result"


@dataclass(frozen=True)
class Replay:
    """A failing input of a contract, from which a program is made. `title` describes the input.

    The gates of `preparation` make it. After the circuit and the gates of `ending`, the `qubits` should have the
    `expected` amplitudes. `span` is the contract's place, and `failure` what to say there.
    """

    title: str
    failure: str
    span: Span
    preparation: tuple[Gate, ...]
    ending: tuple[Gate, ...]
    qubits: tuple[int, ...]
    expected: Mapping[int, complex]

    def of_circuit(self, program: Program) -> Program:
        """The program that replays a contract on a whole program."""
        names = tuple(each for each in program.statements if isinstance(each, (s.QubitDeclaration, s.Include)))
        # A register's size may depend on a constant, so all up to the last register stays in front of the input.
        start = program.statements.index(names[-1]) + 1 if names else 0
        front = tuple(each for each in program.statements[:start] if isinstance(each, (s.Named, s.Include)))
        moved = set(front)
        rest = tuple(each for each in program.statements if each not in moved)
        return self._program(program, front, {}, rest)

    def of_block(
        self,
        program: Program,
        registers: Sequence[s.QubitDeclaration],
        scopes: Sequence[Mapping[str, tuple[Type, Value]]],
        block: s.Block,
    ) -> Program:
        """The program that replays a block. `scopes` has the global and the local variables, as the block sees them."""
        definitions = tuple(each for each in program.statements if isinstance(each, s.Definition))
        inner = s.Block(self.span, (s.Given(self.span, scopes[1]), block)) if scopes[1] else block
        return self._program(program, (*definitions, *registers), scopes[0], (inner,))

    def _program(
        self, program: Program, front: s.Body, variables: Mapping[str, tuple[Type, Value]], circuit: s.Body
    ) -> Program:
        span, width = self.span, len(self.qubits)
        # No digits may stand behind an amplitude, or it would count as rounded.
        unwritten = Span(Source("<expected>", _RESULT, is_generated=True), 0, len(_RESULT))
        terms = tuple((e.Literal(unwritten, value), f"{index:0{width}b}") for index, value in self.expected.items())
        parts = Targets(unwritten, (e.Reference(unwritten, _RESULT),)), Kets(span, terms)
        check = s.Assertion(span, ASSERTIONS["assert-eq"], parts, failure=self.failure, stands_for=CONTRACT_KIND)
        result = s.Given(span, {_RESULT: (Type("qubit", width), Qubits(self.qubits))}, self.ending)
        statements = (*front, s.Given(span, variables, self.preparation), *circuit, result, check)
        return replace(program, statements=statements, entry=None, replayed=self.title)


def first_step(replay: Program) -> s.Statement:
    """The first statement that runs once a replay has made its input."""
    start = next(index for index, each in enumerate(replay.statements) if isinstance(each, s.Given))
    steps = all_statements(each for each in replay.statements[start:] if not isinstance(each, s.Definition))
    return next(each for each in steps if not isinstance(each, (s.Given, s.Block, s.Include, s.Directive)))
