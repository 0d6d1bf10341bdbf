"""Warnings against Qiskit's reading of the same file, and Qiskit's states along every measurement path."""

import random
import re
from collections import Counter, defaultdict

import numpy as np
import pytest
from qiskit import qasm2
from qiskit.quantum_info import Statevector, partial_trace

import qdebug
from qdebug.checks.lint.linting import quantum_warnings
from tests.support.corpus import corpus_files

_MOST_QUBITS, _MOST_LINES = 12, 400


def instructions_by_line(text):
    """Qiskit keeps no lines, so a barrier before each line's statement marks it."""
    register = re.search(r"qreg\s+(\w+)", text)
    lines, numbers, depth = [], [], 0
    for number, line in enumerate(text.split("\n"), 1):
        code = line.partition("//")[0].strip()
        is_header = re.match(r"(OPENQASM|include|qreg|creg|gate|opaque|barrier)\b|[{}]|$", code)
        if not depth and not is_header:
            numbers.append(number)
            code = f"barrier {register[1]}; {code}"
        lines.append("" if code.startswith("barrier") and is_header else code)
        depth += code.count("{") - code.count("}")
    circuit = qasm2.loads("\n".join(lines), custom_instructions=qasm2.LEGACY_CUSTOM_INSTRUCTIONS)
    found, marks = [], iter(numbers)
    for each in circuit.data:
        if each.name == "barrier":
            line = next(marks)
        else:
            found.append((line, each))
    return circuit, found


class Facts:
    """`seen[rule][line]` has, for each execution on each path, whether what the rule claims is so."""

    def __init__(self, text):
        self.circuit, self.steps = instructions_by_line(text)
        self.seen = defaultdict(lambda: defaultdict(list))
        waiting = [(0, Statevector.from_int(0, 2**self.circuit.num_qubits), {}, [])]
        while waiting:
            waiting += self._follow(*waiting.pop())

    def _follow(self, index, state, bits, past):
        """`past` has (line, name, qubits, bits written or read)."""
        while index < len(self.steps):
            line, step = self.steps[index]
            index += 1
            if step.name == "if_else":
                register, value = step.operation.condition
                self.seen["unmeasured-condition"][line].append(not any(bit in bits for bit in register))
                past = [*past, (line, "read", [], list(register))]
                if sum(bits.get(bit, 0) << k for k, bit in enumerate(register)) != value:
                    continue
                (inner,) = step.operation.blocks[0].data
                step = inner.replace(qubits=step.qubits, clbits=step.clbits[:1] if inner.clbits else ())
            qubits = [self.circuit.find_bit(each).index for each in step.qubits]
            past = [*past, (line, step.name, qubits, list(step.clbits))]
            if step.name in ("measure", "reset"):
                return [(index, *side, past) for side in self._collapse(line, step, qubits[0], state, bits)]
            if controls := getattr(step.operation, "num_ctrl_qubits", 0):
                self.seen["control-never-fires"][line].append(state.probabilities(qubits[:controls])[-1] < 1e-12)
            state = state.evolve(step.operation, qubits)
        self._judge_order(past)
        return []

    def _collapse(self, line, step, qubit, state, bits):
        if step.name == "reset":
            others = [each for each in range(state.num_qubits) if each != qubit]
            self.seen["entangled-reset"][line].append(partial_trace(state, others).purity().real < 1 - 1e-10)
        for value, odds in enumerate(state.probabilities([qubit])):
            if odds > 1e-12:
                change = np.outer(np.eye(2)[value * (step.name == "measure")], np.eye(2)[value]) / odds**0.5
                yield state.evolve(change, [qubit]), bits | dict.fromkeys(step.clbits, value)

    def _judge_order(self, past):
        for k, (line, name, qubits, bits) in enumerate(past):
            before = [[each[1] for each in past[:k] if qubit in each[2]] for qubit in qubits]
            if name == "measure":
                self.seen["double-measurement"][line].append(before[0][-1:] == ["measure"])
                self.seen["overwritten-bit"][line].append(
                    [e[1] for e in past[:k] if bits[0] in e[3]][-1:] == ["measure"]
                )
            elif name not in ("read", "reset"):
                is_measured_later = any(each[1] == "measure" and each[2][0] in qubits for each in past[k:])
                is_after = all("measure" in names for names in before)
                self.seen["gate-after-measurement"][line].append(is_after and not is_measured_later)

    def holds(self, warning):
        if warning.code == "unused-qubit":
            register = next(each for each in self.circuit.qregs if each.name == warning.span.text)
            unused = {k for k, qubit in enumerate(register) if not any(qubit in s.qubits for _, s in self.steps)}
            ranges = re.findall(r"\[(\d+):?(\d*)\]", warning.message) or [(0, len(register) - 1)]
            return {k for first, last in ranges for k in range(int(first), int(last or first) + 1)} <= unused
        executions = self.seen[warning.code][warning.line]
        if warning.code in ("entangled-reset", "overwritten-bit"):
            return any(executions)
        return all(executions) and (bool(executions) or warning.code == "unmeasured-condition")


def random_program(chance):
    lines = ['OPENQASM 2.0; include "qelib1.inc";', "qreg q[4];", "creg a[1]; creg b[1];"]
    for _ in range(chance.randrange(4, 13)):
        first, second, third = (f"q[{k}]" for k in chance.sample(range(chance.choice([3, 4])), 3))
        gates = [f"h {first}"] * 2 + [f"x {first}", f"cx {first}, {second}", f"ccx {first}, {second}, {third}"]
        gates += [f"cx {first}, {second}", f"reset {first}"]
        kinds = [chance.choice(gates)] * 3 + [f"measure {first} -> {chance.choice('ab')}[0]"]
        lines.append(chance.choice([*kinds, f"if ({chance.choice('ab')} == 1) {chance.choice(gates)}"]) + ";")
    return "\n".join(lines)


def test_every_warning_on_random_programs_is_true_and_none_of_the_sure_ones_is_missed():
    chance, counts = random.Random(1), Counter()
    for text in (random_program(chance) for _ in range(250)):
        facts, warnings = Facts(text), quantum_warnings(qdebug.load(text))
        assert [each for each in warnings if not facts.holds(each)] == [], text
        for rule, quantifier in (("double-measurement", all), ("entangled-reset", any)):
            lines = {line for line, executions in facts.seen[rule].items() if executions and quantifier(executions)}
            assert {each.line for each in warnings if each.code == rule} == lines, text
        controlled = facts.seen["control-never-fires"]
        if 0 < len(controlled) <= 2 and all(map(all, controlled.values())):
            assert {each.line for each in warnings if each.code == "control-never-fires"} == set(controlled), text
        counts.update(each.code for each in warnings)
    assert len(counts) == 7, counts


@pytest.mark.parametrize("path", corpus_files("corpus/qasmbench/small/**/*.qasm"))
def test_warnings_on_qasmbench_are_true(path):
    text = path.read_text()
    if text.count("\n") > _MOST_LINES or sum(map(int, re.findall(r"qreg \w+\[(\d+)", text))) > _MOST_QUBITS:
        pytest.skip("too large for Qiskit to follow quickly")
    try:
        warnings = quantum_warnings(qdebug.load(path))
    except qdebug.QdebugError:
        pytest.skip("not valid OpenQASM")
    # Qiskit's instructions stand for whole calls, so a line inside a definition cannot be told there.
    outside = [each for each in warnings if text.count("{", 0, each.span.start) == text.count("}", 0, each.span.start)]
    facts = Facts(text) if outside else None
    assert [each for each in outside if not facts.holds(each)] == []
