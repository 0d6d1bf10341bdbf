"""`assert-op`: on every state of some qubits, one block does what another does."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Self

from qdebug.checks.assertions.claim import Claim
from qdebug.checks.assertions.verdicts import Judgement
from qdebug.checks.contracts.assignments import Written
from qdebug.checks.contracts.explaining import ContractExplanation, ContractVerdict, Subject
from qdebug.checks.contracts.model import Contract, Operand, Proof, Rule, acting
from qdebug.checks.contracts.proving import prove
from qdebug.checks.diagnosis.cause import Cause
from qdebug.checks.diagnosis.cone import Cone
from qdebug.language.gates.gate import Gate
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program, all_nodes
from qdebug.language.program.values import Type, Value
from qdebug.language.qasm.assertions.contract import ContractBlocks
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.history import History
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.interpreter.stack import StoredVariable

# Every path and every version of a program that is being mended come to the same contracts again.
_PROOFS: dict[Hashable, Proof] = {}
_KEPT_PROOFS = 16


class ContractClaim(Claim):
    """A claim about two blocks. It has no `targets`, since the program's own state does not matter to it."""

    noiseless_note = "a contract is about ideal gates, so it was judged without noise"
    # Controls choose a part of the state, so they do not matter either.
    heeds_condition = True

    _subject: Subject
    _verdict: ContractVerdict
    _explanation: ContractExplanation
    # What a replay needs, once the claim has failed.
    _program: Program
    _registers: list[s.QubitDeclaration]
    _scopes: list[dict[str, tuple[Type, Value]]]

    @classmethod
    def read(cls, run: Execution, assertion: s.Assertion) -> Self:
        claim, blocks = super().read(run, assertion), assertion.part(ContractBlocks)
        claim.targets = []
        operands = tuple(_operand(run, target) for target in assertion.targets)
        events, qubits = run.events_here(blocks.body.body, run.qubits)
        events = [event for event in events if event.qubits]
        specification: Rule | tuple[Gate, ...]
        if blocks.is_circuit:
            wanted, qubits = run.events_here(blocks.specification.body, qubits)
            specification = acting(event.gate for event in wanted)
        else:
            specification = _rule(run, blocks.specification)
        where = _rule(run, blocks.where) if blocks.where else None
        contract = Contract(operands, acting(event.gate for event in events), specification, where, len(qubits))
        claim._subject = Subject(contract, events, operands, qubits, assertion.span, "the block")
        return claim

    def judge(self, run: Execution, explain: bool) -> Judgement:
        contract, context = self._subject.contract, run.options.context
        key = contract, context.limits.max_memory
        proof = _PROOFS.pop(key, None) or prove(contract, context)
        _PROOFS[key] = proof
        if len(_PROOFS) > _KEPT_PROOFS:
            del _PROOFS[next(iter(_PROOFS))]
        self._verdict, self.sources = ContractVerdict(self._subject, proof, context), ()
        words = self._explanation = self._verdict.explanation(in_full=explain)
        if proof.verdict == "fail":
            self._keep_scope(run)
        judgement = Judgement(self, proof.verdict, words.message, words.found, notes=words.notes)
        judgement.counterexample = self._verdict.counterexample
        return judgement

    def _keep_scope(self, run: Execution) -> None:
        self._program = run.program
        self._registers = [
            replace(register.declaration, size=None if register.scalar else e.Literal(span, register.size))
            for register in run.qubits.registers
            if register.declaration and (span := register.declaration.span)
        ]
        own = {name: each for name, each in run.frame_variables().items() if run.global_variables.get(name) is not each}
        self._scopes = [_values(run.seen_from(0), run.global_variables), _values(run, own)]

    def replay(self, others: int = 0) -> Program | None:
        replay, blocks = self._verdict.replay(others), self.assertion.part(ContractBlocks)
        return replay.of_block(self._program, self._registers, self._scopes, blocks.body) if replay else None

    @property
    def involved(self) -> list[int]:
        return []

    def cone(self, history: History) -> Cone:
        return self._explanation.cone

    def causes(self, history: History, cone: Cone) -> list[Cause]:
        return self._explanation.causes

    @property
    def values(self) -> Hashable:
        contract = self._subject.contract
        wanted: Hashable = contract.specification
        if not isinstance(contract.specification, Rule):
            wanted = tuple(gate.signature for gate in contract.specification)
        return contract.inputs, wanted, contract.where


def _operand(run: Execution, target: e.Reference) -> Operand:
    qubits = tuple(run.qubit_numbers(target))
    is_plain = all(isinstance(node, (e.Literal, e.Range, e.Braces)) for node in list(all_nodes(target))[1:])
    return Operand("".join(target.span.text.split()) if is_plain else run.qubits.names(qubits), qubits)


def _rule(run: Execution, node: s.Block | e.Expression) -> Written:
    known = {each.name: each for each in all_nodes(node) if isinstance(each, e.Reference) and run.reader.find(each)}
    values = {name: run.reader.evaluate(e.Reference(each.span, name)) for name, each in known.items()}
    return Written(node, values, run.limits, node.span.text)


def _values(run: Execution, variables: Mapping[str, StoredVariable]) -> dict[str, tuple[Type, Value]]:
    """A measurement that nothing has read was not read by the contract either, so any value will do for it."""
    found = {}
    for name, variable in variables.items():
        found[name] = variable.type, variable.value
        if not variable.constant and run.statement:
            with suppress(InputError):
                found[name] = variable.type, run.quiet_reader.evaluate(e.Reference(run.statement.span, name))
    return found


KIND = ContractClaim
