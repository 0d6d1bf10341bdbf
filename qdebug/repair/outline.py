"""A program's blocks, and the places in them where an edit can go."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from qdebug.language.gates.table import GateSpec
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program, all_nodes, all_statements, bodies
from qdebug.language.qasm.assertions.contract import ContractBlocks
from qdebug.language.qasm.assertions.state import Preparation


@dataclass(eq=False, slots=True)
class CodeBlock:
    """A run of statements. The program's own has no `owner`, and no `outer` block."""

    body: s.Body
    owner: s.Statement | None = None
    outer: CodeBlock | None = None

    def owners(self) -> list[s.Statement]:
        """The statements round this block, innermost first."""
        return [self.owner, *self.outer.owners()] if self.owner and self.outer else []


class Slot(NamedTuple):
    """The statements `block.body[start:stop]`. If there are none, it is the gap before `start`."""

    block: CodeBlock
    start: int
    stop: int

    @property
    def statements(self) -> s.Body:
        return self.block.body[self.start : self.stop]


class Suspects(NamedTuple):
    """Where a comparison says that the fault is: in or beside these statements, on these qubits."""

    statements: set[s.Statement]
    qubits: set[int]


class Outline:
    """The blocks of a program, and what a repair may change in them.

    `places` has each statement's block and index. `protected` are statements that no repair may change.
    `added` are top-level statements that are in no file, such as the call of a test.
    """

    def __init__(self, program: Program) -> None:
        self.program = program
        self.blocks = [CodeBlock(program.statements)]
        self.places: dict[s.Statement, tuple[CodeBlock, int]] = {}
        for block in self.blocks:
            for index, statement in enumerate(block.body):
                self.places[statement] = block, index
                self.blocks += [CodeBlock(body, statement, block) for body in bodies(statement) if body]
        self.protected: set[s.Statement] = set()
        # Blocks that are in no file, or that are part of an assertion.
        self._fixed: set[s.Statement | None] = set()
        self.suspects: Suspects | None = None
        self.added: s.Body = program.statements[-1:] if program.entry else ()
        self._plain: dict[s.Statement, bool] = {}

    @cached_property
    def gate_counts(self) -> Counter[str]:
        """How often each gate is named."""
        return Counter(statement.name for statement in self.places if isinstance(statement, s.GateCall))

    @cached_property
    def comparison_style(self) -> tuple[str, bool]:
        """How the program spells `==` in conditions, and whether it tests a bit with it."""
        tests = [statement.condition.span.text for statement in self.places if isinstance(statement, s.If)]
        tight = any("==" in test and " == " not in test for test in tests) or (self.program.version == 2 and not tests)
        return "==" if tight else " == ", bool(tests) and all("==" in test for test in tests)

    @cached_property
    def comma(self) -> str:
        """What the program puts between operands."""
        call = next((each for each in self.places if isinstance(each, s.GateCall) and each.operands[1:]), None)
        return "," if call and call.operands[0].span.end + 1 == call.operands[1].span.start else ", "

    def built_in(self, name: str, angles: int | None = None) -> GateSpec | None:
        """The built-in gate that a name means, unless the program defines a gate of that name."""
        return None if name in self.program.gates else self.program.built_in_gate(name, angles)

    def is_editable(self, block: CodeBlock) -> bool:
        """Whether a repair may change a block. What an assertion's expected circuit calls is part of that assertion."""
        return block.owner not in self._fixed and self._called_by_assertions.isdisjoint(block.owners())

    def of_replay(self, replay: Program, assertion: s.Assertion) -> Outline:
        """The outline of the program that shows the failure of this contract.

        A first block that is one call is left alone: the fault is then in what it calls.
        """
        outline, block = Outline(replay), assertion.part(ContractBlocks).body
        outline.protected, outline._called_by_assertions = self.protected, self._called_by_assertions
        outline._fixed = {None, *(each for each in replay.statements if type(each) is s.Block and each is not block)}
        if assertion.in_comment or (len(block.body) == 1 and self._callee_of(block.body[0])):
            outline._fixed.update(all_statements([block]))
        return outline

    def _callee_of(self, statement: s.Statement) -> s.GateDefinition | s.Subroutine | None:
        return self.program.callee(statement.value if isinstance(statement, s.ExpressionStatement) else statement)

    def is_test_set_up(self, block: CodeBlock) -> bool:
        """Whether it is in the body of a test that tests something else: a gate or a subroutine of the program."""
        return self._has_subject and self.program.entry in block.owners()

    @cached_property
    def _has_subject(self) -> bool:
        return self.program.entry is not None and bool(self.program.callees(self.program.entry))

    def is_plain(self, statement: s.Statement) -> bool:
        """Whether it only applies gates: it measures, stores and asserts nothing."""
        if statement not in self._plain:
            self._plain[statement] = False
            self._plain[statement] = all(map(self._is_plain_itself, all_statements([statement])))
        return self._plain[statement]

    def _is_plain_itself(self, statement: s.Statement) -> bool:
        if isinstance(statement, (s.GateCall, s.ExpressionStatement)):
            callee = self._callee_of(statement)
            return all(map(self.is_plain, callee.body or ())) if callee else isinstance(statement, s.GateCall)
        if isinstance(statement, s.If):
            return not any(
                isinstance(node, e.Measure) or self.program.callee(node) for node in all_nodes(statement.condition)
            )
        return isinstance(statement, (s.For, s.Block, s.Switch, s.Idle))

    @cached_property
    def _called_by_assertions(self) -> set[s.Statement]:
        assertions = [statement for statement in self.places if isinstance(statement, s.Assertion)]
        written: list[e.Node] = [circuit for each in assertions if (circuit := each.find(Preparation))]
        written += [blocks.specification for each in assertions if (blocks := each.find(ContractBlocks))]
        return {callee for each in written for callee in self.program.callees(each)}
