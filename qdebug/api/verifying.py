"""Proving from Python what a circuit does to every input."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from random import Random
from typing import Any

from qdebug.api.checking import Folders, load, with_renderings
from qdebug.checks.contracts.explaining import ContractVerdict, Subject
from qdebug.checks.contracts.from_python import ContractBuilder, GateList
from qdebug.checks.contracts.model import CONTRACT_KIND, Contract, Operand, values_in
from qdebug.checks.contracts.proving import prove
from qdebug.checks.results import CheckResult, Hit, Verification
from qdebug.language.gates.gate import Gate
from qdebug.language.program.program import Program
from qdebug.language.source.advice import IN_PYTHON
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.limits import Limits
from qdebug.sdks.following.ledger import recording, unrecorded
from qdebug.sdks.following.places import calling_place
from qdebug.sdks.loading.inputs import RunSettings
from qdebug.sdks.registry import SDKS, sdk_of

_DIGESTED_INPUTS = 128


@IN_PYTHON.in_errors()
def verify(
    circuit: object,
    specification: object,
    where: Callable[..., object] | None = None,
    *,
    registers: Mapping[str, object] | None = None,
    inputs: Mapping[Any, object] | None = None,
    include_dirs: Folders = (),
    limits: Limits | None = None,
) -> Verification:
    """Proves that a circuit does what a specification says on every input, relative phases included.

    `circuit` is anything that `load` takes, or an SDK's gate. A function as `specification` names in its parameters
    the registers that take every value, and returns those that change; all other qubits start and end in |0>. A
    circuit, a matrix or an SDK's operator is on the same qubits in the same order. `where` is a function of registers
    that limits the inputs. `registers` gives names to further groups of qubits, and `inputs` values to parameters.

    The result is true only if the contract is proved. Raises `InputError` if it cannot be put as it is.

    >>> result = verify("qreg a[2]; qreg b[2]; cx a, b;", lambda a, b: {"b": a + b})
    >>> result.verdict, result.counterexample
    ('fail', {'a': 1, 'b': 1})
    """
    settings, folders = RunSettings(limits=limits, inputs=inputs), list(include_dirs)

    def gates_of(given: object) -> GateList:
        program = load(given, include_dirs=folders, limits=limits)
        return GateList(given, program, settings.options(program))

    place = calling_place()
    with unrecorded():
        gates = gates_of(_as_circuit(circuit))
        builder, other = ContractBuilder(gates, registers or {}, place), _as_circuit(specification)
        if sdk_of(other) or isinstance(other, (str, Path, Program)):
            subject = builder.of_circuit(gates_of(other), where)
        elif owner := next((sdk for sdk in SDKS.values() if sdk.is_imported and sdk.is_operator(other)), None):
            subject = builder.of_matrix(owner.matrix_of(other, gates.qubits), owner.big_endian, where)
        elif callable(other):
            subject = builder.of_function(other, where)
        else:
            subject = builder.of_matrix(other, gates.is_big_endian, where)
        result = _judged(subject, gates)
    if ledger := recording():
        result.specified = _claim_digest(subject)
        result.verified = sha256(_digest(subject.contract.gates) + repr(gates.own_registers()).encode()).digest()
        ledger.results.append(result)
    with_renderings(result).render_text = _text
    return result


def _claim_digest(subject: Subject) -> bytes:
    """Tells one specification from another. A function is known by its results, and by the widths that it takes."""
    contract, specification = subject.contract, subject.contract.specification
    digest = sha256(_digest(specification) if isinstance(specification, tuple) else b"")
    if isinstance(specification, tuple) and contract.where is None:
        return digest.digest()

    def values(state: int) -> list[tuple[str, str]]:
        """Registers that hold 0 are left out, since a repair may add scratch qubits."""
        return sorted((name, hex(value)) for name, value in values_in(subject.operands, state).items() if value)

    digest.update(repr([(each.name, len(each.qubits)) for each in contract.inputs]).encode())
    for state in _some_inputs(contract):
        # A function may raise on an input that the proof did not come to.
        with suppress(InputError):
            if contract.where and not contract.run(contract.where, state)[0]:
                continue
            after, turns = (state, 0.0) if isinstance(specification, tuple) else contract.run(specification, state)
            digest.update(repr((values(state), values(after), round(turns, 9) % 1)).encode())
    return digest.digest()


def _some_inputs(contract: Contract) -> list[int]:
    """All the inputs of a narrow contract, and always the same sample of a wide one's."""
    whole, chance = Operand("", tuple(contract.input_qubits)), Random(0)
    numbers: Iterable[int] = range(1 << len(whole.qubits))
    if 1 << len(whole.qubits) > _DIGESTED_INPUTS:
        numbers = (chance.getrandbits(len(whole.qubits)) for _ in range(_DIGESTED_INPUTS))
    return [int(whole.written(0, number)) for number in numbers]


def _digest(gates: Iterable[Gate]) -> bytes:
    digest = sha256()
    for gate in gates:
        # Adding zero makes -0.0 and 0.0 the same bytes.
        digest.update((gate.unitary.unrounded.round(9) + 0.0).tobytes())
        digest.update(repr((gate.targets, gate.controls, gate.negated)).encode())
    return digest.digest()


def _text(result: CheckResult) -> str:
    from qdebug.report.checks.check_text import render_check
    from qdebug.report.formats.text import plain

    # Only a script that Python was started on can be run again to get here.
    script, called_in = getattr(sys.modules.get("__main__"), "__file__", None), result.assertions[0].span.source.path
    is_script = script and called_in and Path(script).resolve() == called_in.resolve()
    can_replay = is_script and isinstance(result, Verification) and result.replay
    next_step = shlex.join(["qdebug", "debug", result.path, "--replay-failure"]) if can_replay else ""
    return plain(render_check(result.spelt(IN_PYTHON), next_step=next_step))


def _as_circuit(given: object) -> object:
    """An SDK's gate as the circuit that holds only it; anything else as it is."""
    circuits = (sdk.as_circuit(given) for sdk in SDKS.values() if sdk.is_imported)
    return next((each for each in circuits if each is not None), given)


def _judged(subject: Subject, gates: GateList) -> Verification:
    context = gates.options.context
    verdict = ContractVerdict(subject, prove(subject.contract, context), context)
    words = verdict.explanation()
    hit = Hit(subject.span, CONTRACT_KIND, verdict.proof.verdict, message=words.message)
    hit.found, hit.notes = words.found, words.notes
    hit.causes, hit.counterexample = words.causes, verdict.counterexample
    hit.cone, hit.included_cone = words.cone.lines_from(subject.span.source)
    result = Verification(subject.span.source.name, assertions=[hit], paths=1)
    if hit.verdict == "fail":
        hit.failure_probability = 1.0
        if replay := verdict.replay():
            result.replay = replay.of_circuit(gates.program)
            result.replay.given_inputs = dict(gates.options.inputs)
    return result
