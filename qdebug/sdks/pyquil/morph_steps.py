"""The functions that `morph` copies into its scripts for PyQuil. None needs the QVM or quilc."""

from typing import Any

import numpy as np
from pyquil import Program
from pyquil.gates import FENCE, RESET, I
from pyquil.pyqvm import PyQVM
from pyquil.quilatom import MemoryReference, substitute
from pyquil.quilbase import Gate, Reset
from pyquil.simulation import NumpyWavefunctionSimulator, ReferenceDensitySimulator, ReferenceWavefunctionSimulator

from qdebug.sdks.morph_steps import as_vector
from qdebug.sdks.pyquil.step import evolve


def width(program: Program) -> int:
    return 1 + int(max(program.get_qubit_indices(), default=0))


def state(program: Program) -> Any:
    gates: list[Gate] = []
    for instruction in program.instructions:
        if isinstance(instruction, Reset):
            gates.clear()
        elif isinstance(instruction, Gate):
            gates.append(instruction)
    start = np.eye(1, 2 ** width(program), dtype=complex)[0]
    return evolve(start, Program(program.defined_gates, gates), range(width(program)))


def reference_state(program: Program) -> Any:
    return PyQVM(width(program), ReferenceWavefunctionSimulator).execute_once(program).wf_simulator.wf


def numpy_state(program: Program) -> Any:
    return PyQVM(width(program), NumpyWavefunctionSimulator).execute_once(program).wf_simulator.wf.T.reshape(-1)


def density_state(program: Program) -> Any:
    return as_vector(PyQVM(width(program), ReferenceDensitySimulator).execute_once(program).wf_simulator.density)


def with_null_effect(program: Program, block: Program) -> Program:
    """The block and its inverse, half-way through."""
    body, middle = program.instructions, len(program.instructions) // 2
    return Program(program.defined_gates, body[:middle], block, Program(block.instructions).dagger(), body[middle:])


def with_register(program: Program, size: int) -> Program:
    program.declare("unused", "BIT", size)
    return program + [I(width(program) + k) for k in range(size)]


def with_barriers(program: Program) -> Program:
    return Program(program.defined_gates, [[each, FENCE(0)] for each in program.instructions])


def reset_and_repeated(program: Program) -> Program:
    return program + RESET() + program


def bound(program: Program, values: dict[str, float]) -> Program:
    memory = {MemoryReference(name): value for name, value in values.items()}
    result = Program(program.defined_gates)
    for each in program.instructions:
        if isinstance(each, Gate):
            each.params = [substitute(angle, memory) for angle in each.params]
        result += each
    return result


def to_quil(program: Program) -> Any:
    return program.out()


def from_quil(text: str) -> Program:
    return Program(text)


def imported_quil(text: str) -> Program:
    return Program(text)


def on_all(program: Program, qubits: Any) -> Program:
    """With idle qubits too, up to the highest of these, so that each keeps its number."""
    return program + Program(*(f"I {qubit}" for qubit in range(1 + max(qubits))))
