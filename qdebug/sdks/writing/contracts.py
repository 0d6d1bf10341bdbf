"""An `assert-op` as a template: its blocks become plain gates, so that it needs nothing else of its program."""

from __future__ import annotations

from dataclasses import dataclass

from qdebug.language.program import statements as s
from qdebug.language.program.program import all_statements
from qdebug.runtime.circuit import Apply, FlatCircuit, Inexpressible
from qdebug.runtime.interpreter.execution import Execution
from qdebug.sdks.writing.conditions import TemplatePrinter
from qdebug.sdks.writing.openqasm import Qasm3Writer
from qdebug.sdks.writing.writer import WritingScope

_MOST_GATES = 5_000


@dataclass(frozen=True)
class ContractPrinter(TemplatePrinter):
    def contract(self, run: Execution, assertion: s.Assertion) -> str:
        """Raises `Inexpressible`."""
        blocks = assertion.contract
        assert blocks
        targets = ", ".join(self.expression(target) for target in assertion.targets)
        body = self._gates(run, blocks.body)
        wanted = self._gates(run, blocks.specification) if blocks.is_circuit else self._rule(blocks.specification)
        where = f" where {self.expression(blocks.where)}" if blocks.where else ""
        if self.bits:
            raise Inexpressible("a contract that reads measured bits")
        return f"{targets} {body} == {wanted}{where}"

    def _gates(self, run: Execution, block: s.Block) -> str:
        events, table = run.events_here(block.body, run.qubits)
        gates = [event.gate for event in events if event.qubits]
        if len(table) > len(run.qubits):
            raise Inexpressible("a contract whose gates declare qubits")
        if len(gates) > _MOST_GATES:
            raise Inexpressible(f"a contract of more than {_MOST_GATES:,} gates")
        used = dict.fromkeys(qubit for gate in gates for qubit in gate.qubits)
        writer = Qasm3Writer(FlatCircuit.of([], len(used)))
        scope = WritingScope([self.qubits.qubit(qubit) for qubit in used], {})
        places = {qubit: place for place, qubit in enumerate(used)}
        lines = [line for gate in gates for line in writer.gate(Apply.of(gate.on(places)), scope)]
        if writer.definitions:
            raise Inexpressible("a contract with other than standard gates")
        return " ".join(["{", *lines, "}"])

    def _rule(self, block: s.Block) -> str:
        if any(isinstance(each, (s.Declaration, s.For)) for each in all_statements([block])):
            raise Inexpressible("a contract with variables of its own")
        return self._statements(block.body)

    def _statements(self, body: s.Body) -> str:
        return " ".join(["{", *map(self._statement, body), "}"])

    def _statement(self, node: s.Statement) -> str:
        if isinstance(node, s.Assignment):
            return f"{self.expression(node.target)} {node.operator or ''}= {self.expression(node.value)};"
        if isinstance(node, s.If):
            otherwise = f" else {self._statements(node.otherwise)}" if node.otherwise else ""
            return f"if ({self.expression(node.condition)}) {self._statements(node.body)}{otherwise}"
        if isinstance(node, s.GateCall):
            return f"gphase({self.joined(node.arguments)});"
        assert isinstance(node, s.Block)
        return self._statements(node.body)
