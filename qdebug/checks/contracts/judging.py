"""The verdict on a contract in the terms that every assertion uses, and the program that shows its failure."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field

from qdebug.checks.assertions.kets import without_noise
from qdebug.checks.contracts.explaining import ContractExplanation, Subject, counterexample_of, explain
from qdebug.checks.contracts.model import Proof, Rule, Violation, describe_values
from qdebug.checks.contracts.proving import ContractProver
from qdebug.checks.contracts.replays import Replay
from qdebug.checks.contracts.simulation import Trials, even_state, preparation_of
from qdebug.engines import patterns
from qdebug.engines.interface import BeyondEngine, EngineContext
from qdebug.language.gates.masks import set_bits
from qdebug.language.source.prose import counted

_MOST_TERMS = 1 << 14


@dataclass(slots=True)
class ContractVerdict:
    """A contract's `proof`, with the means to explain it."""

    subject: Subject
    proof: Proof
    context: EngineContext = field(repr=False)

    @property
    def counterexample(self) -> dict[str, int] | None:
        return counterexample_of(self.subject.contract, self.proof.violation)

    def explanation(self, in_full: bool = True) -> ContractExplanation:
        proof, contract = self.proof, self.subject.contract
        if proof.verdict == "fail":
            return explain(self.subject, proof.violation if in_full else None, self.context)
        if proof.verdict == "undecided":
            return ContractExplanation(proof.reason)
        allowed = " that `where` allows" if contract.where else ""
        inputs = counted(len(contract.input_qubits), "qubit")
        return ContractExplanation(f"it is proved {proof.reason}, for every input{allowed} on {inputs}")

    def replay(self, others: int = 0) -> Replay | None:
        """None if no input is known, or its result has too many terms to list.

        With `others`, that many further inputs are superposed with it, so that fewer wrong circuits pass.
        """
        violation = self.proof.violation
        if violation is None:
            return None
        with suppress(BeyondEngine):
            return self._replay(self._widened(violation, others) if others and violation.inputs else violation)
        return None

    def _widened(self, violation: Violation, count: int) -> Violation:
        contract = self.subject.contract
        inputs = tuple(dict.fromkeys([*violation.inputs, *ContractProver(contract, self.context).some_inputs(count)]))
        wider = Violation(preparation_of(even_state(inputs)), inputs)
        # Two inputs that are exchanged leave their even superposition as it is.
        return wider if Trials(contract, self.context).fails_on(*inputs) else violation

    def _replay(self, violation: Violation) -> Replay | None:
        contract, trials = self.subject.contract, Trials(self.subject.contract, self.context)
        if isinstance(contract.specification, Rule):
            wanted = trials.wanted(contract.specification, violation.inputs)
            qubits = sorted(contract.touched.union(qubit for state in wanted for qubit in set_bits(state)))
            indices = patterns.to_indices(patterns.to_bits(wanted, contract.width)[qubits])
            expected = dict(zip(indices, wanted.values(), strict=True))
        else:
            qubits = sorted(contract.touched)
            engine = trials.after(violation.preparation, contract.specification)
            expected = dict(without_noise(engine.largest_amplitudes(qubits, _MOST_TERMS + 1)))
        if len(expected) > _MOST_TERMS:
            return None
        described = [describe_values(contract.inputs, state) for state in violation.inputs]
        if len(described) == 1:
            title = f"the input {described[0]}"
        else:
            title = f"a superposition of ({') and ('.join(described)})" if described else "a superposition"
        words = self.explanation(in_full=violation is self.proof.violation)
        failure = f"{words.message}: {words.found}" if words.found else words.message
        ending = contract.gates[len(self.subject.events) :]
        return Replay(title, failure, self.subject.span, tuple(violation.preparation), ending, tuple(qubits), expected)
