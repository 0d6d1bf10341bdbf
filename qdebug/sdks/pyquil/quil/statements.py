"""The parts of single Quil instructions: gate applications, assertions, and what only hardware can do."""

from __future__ import annotations

import re
from collections.abc import Container
from dataclasses import dataclass

from qdebug.language.qasm.assertions.contract import ContractBlocks
from qdebug.language.qasm.assertions.grammar import ASSERTIONS
from qdebug.language.qasm.assertions.lost import LostAssertion
from qdebug.language.qasm.assertions.part import Form
from qdebug.language.qasm.assertions.state import Targets
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.text import Span
from qdebug.sdks.markers.marker import Marker, from_details, needs_template
from qdebug.sdks.markers.templates import Members, TemplateWriter, classical_name, is_own_word
from qdebug.sdks.pyquil.quil.classical import OPERAND_COUNTS
from qdebug.sdks.pyquil.quil.gates import MODIFIERS
from qdebug.sdks.pyquil.quil.syntax import NAME, STRING, QuilInstruction, split_arguments, unquoted
from qdebug.sdks.sdk import Unsupported

# The pragma whose string is the record of a lost assertion.
LOST_PRAGMA = "QDEBUG-RECORD"
_PULSES = {
    *("PULSE", "CAPTURE", "RAW-CAPTURE", "NONBLOCKING", "SWAP-PHASES"),
    *("SET-FREQUENCY", "SHIFT-FREQUENCY", "SET-PHASE", "SHIFT-PHASE", "SET-SCALE"),
}
JUMPS = ("JUMP", "JUMP-WHEN", "JUMP-UNLESS")
_OTHER_WORDS = ("#", "LABEL", "MEASURE", "RESET", "HALT", "WAIT", "NOP", "PRAGMA", "FENCE", "DELAY", "CALL")
_KEYWORDS = {*_OTHER_WORDS, *JUMPS, *_PULSES, *OPERAND_COUNTS}
_PRAGMA = re.compile(rf'({NAME})([^"]*)({STRING})?')
_ON_NUMBERS = re.compile(r"\b(?:[XYZ]|negativity)\([\d\s,]+\)")
_LEADING_NUMBERS = re.compile(r"^\d+(?:[\s,]+\d+)*(?![\w.])")
_COMMENT = re.compile(r"([\w-]+)\s*(?:(\d*\.\d+(?:e-?\d+)?)\s*,)?([^{};]*)(?:\{(.*)\})?[\s;]*")


@dataclass(frozen=True, slots=True)
class QuilCall:
    """The application of a gate or a circuit."""

    modifiers: list[str]
    name: str
    arguments: list[str]
    operands: list[str]

    @classmethod
    def of(cls, instruction: QuilInstruction) -> QuilCall | None:
        if instruction.word in _KEYWORDS:
            return None
        modifiers, rest = [], instruction.text
        while (name := re.match(NAME, rest)) and name.group() in MODIFIERS:
            modifiers.append(name.group())
            rest = rest[name.end() :].lstrip()
        if name is None:
            raise InputError("syntax-error", f"`{instruction.text[:40]}` is not a Quil instruction", instruction.span)
        arguments, rest = split_arguments(rest[name.end() :].lstrip())
        return cls(modifiers, name.group(), arguments, rest.split())


def operands_of(instruction: QuilInstruction) -> list[str]:
    return re.sub(r"\s*\[\s*(\d+)\s*\]", r"[\1]", instruction.rest).split()


def qubit_words(instruction: QuilInstruction) -> list[str]:
    if call := QuilCall.of(instruction):
        return call.operands
    if is_assertion(instruction):
        return asserted(instruction)[1]
    if instruction.word == "MEASURE":
        return operands_of(instruction)[:1]
    return operands_of(instruction) if instruction.word in ("RESET", "FENCE") else []


def is_assertion(instruction: QuilInstruction) -> bool:
    return instruction.word == "#" or (instruction.word == "PRAGMA" and instruction.rest.lower().startswith("assert-"))


def asserted(instruction: QuilInstruction) -> tuple[Marker, list[str]]:
    """An assertion and its qubits. In a comment, a threshold is told from a qubit by its decimal point."""
    keyword, _, text = " ".join(instruction.rest.split()).partition(" ")
    form = ASSERTIONS.get(keyword.lower())
    if instruction.word == "#" and form and needs_template(form) and ContractBlocks not in form.parts:
        return _templated(form, text.rstrip("; "))
    if instruction.word == "#" and (comment := _COMMENT.fullmatch(instruction.rest)):
        targets = comment[3].replace(",", " ").split()
        return Marker(comment[1].lower(), len(targets), comment[2] or "", (comment[4] or "").strip()), targets
    if instruction.word == "PRAGMA" and (pragma := _PRAGMA.fullmatch(instruction.rest)):
        targets = pragma[2].split()
        return from_details(pragma[1].lower(), len(targets), unquoted(pragma[3] or '""')), targets
    raise InputError("syntax-error", "expected an assertion on one line, such as `assert-eq 0, 1 { |00> + |11> }`")


def _templated(form: Form, text: str) -> tuple[Marker, list[str]]:
    if form.parts[0] is Targets:
        text = _LEADING_NUMBERS.sub(lambda found: ", ".join(f"${each}" for each in re.findall(r"\d+", found[0])), text)
    template, qubits = template_of(text, form.words)
    return Marker(form.keyword, len(qubits), state=template), qubits


def template_of(text: str, words: Container[str] = ()) -> tuple[str, list[str]]:
    """Qubit 3 is `q[3]` or `$3`, or just `3` where only a qubit can stand. Other names are those of memory."""
    if re.search(r"\bq\b(?!\s*\[\s*\d+\s*(?::\s*\d{1,5}\s*)?\])", text):
        raise Unsupported("Quil has no register of qubits", "name them by number, as in `q[0]` or `q[0:3]`")

    def named(name: str) -> Members | None:
        if name == "q":
            return Members(range(1 << 30), are_qubits=True)
        if name.startswith("$"):
            return Members([int(name[1:19])], are_qubits=True, scalar=True)
        return None if is_own_word(name) or name == "else" else Members([classical_name(name)], scalar=True)

    writer = TemplateWriter()
    text = _ON_NUMBERS.sub(lambda call: re.sub(r"\d+", r"$\g<0>", call.group()), text)
    template = re.sub(r"`\s*\[\s*(\d+)\s*\]", r"[\1]`", writer.text(text, named, words))
    return template, [str(qubit) for qubit in writer.qubits]


def lost_in(instruction: QuilInstruction) -> LostAssertion | None:
    pragma = _PRAGMA.fullmatch(instruction.rest) if instruction.word == "PRAGMA" else None
    if pragma and pragma[1] == LOST_PRAGMA and pragma[3]:
        return LostAssertion.parse(unquoted(pragma[3]))
    return None


def refuse_hardware(instruction: QuilInstruction) -> None:
    if instruction.word in _PULSES:
        raise Unsupported(f"`{instruction.word}` is a pulse instruction, and qdebug simulates only gates")
    if instruction.word == "CALL":
        raise Unsupported(f"`{instruction.text}` calls a function that only a device's controller has")
    if instruction.word == "PRAGMA" and instruction.rest.startswith(("ADD-KRAUS", "READOUT-POVM")):
        raise Unsupported("a noise pragma holds for the whole program, so it cannot stand in a `DEFCIRCUIT`")


# A contract in a comment, whose blocks hold Quil instructions or OpenQASM's assignments.

_CONTRACT = re.compile(
    r"assert-op\s(?P<targets>[^{}]+)\{(?P<body>[^{}]*)\}\s*==\s*\{(?P<specification>.*)\}(?:\s*where\b(?P<where>.+?))?[\s;]*",
    re.IGNORECASE,
)
_INSTRUCTION = re.compile(r"(?P<word>[^\s;(]+)[^;]*")


@dataclass(frozen=True, slots=True)
class QuilContract:
    """`targets`, `where` and a `specification` that is no circuit are templates on the first of `qubits`."""

    targets: str
    body: list[QuilInstruction]
    specification: list[QuilInstruction] | str
    where: str
    qubits: list[str]

    @classmethod
    def of(cls, instruction: QuilInstruction) -> QuilContract | None:
        if instruction.word != "#" or not re.match(r"assert-op\b", instruction.rest, re.IGNORECASE):
            return None
        match = _CONTRACT.fullmatch(instruction.rest)
        if match is None:
            example = "`assert-op 0, 1 { MYSWAP 0 1 } == { SWAP 0 1 }`"
            raise InputError("syntax-error", f"expected a contract on one line, such as {example}")
        is_circuit = not re.search(r"=|\bgphase\b", match["specification"])
        body = _calls(instruction.span, match, "body")
        wanted = _calls(instruction.span, match, "specification") if is_circuit else []
        targets = ", ".join(re.findall(r"q\s*\[.*?\]|[^\s,]+", match["targets"]))
        targets = re.sub(r"(?:^|(?<=, ))(\d+)(?=,|$)", r"$\1", targets)
        assignments = "" if is_circuit else match["specification"].strip().removesuffix(";")
        # One template, so that its three parts number their qubits alike.
        template, qubits = template_of(" @ ".join([targets, assignments, match["where"] or ""]))
        parts = [part.strip() for part in template.split("@")]
        if len(parts) != 3:
            raise InputError("syntax-error", "a contract cannot hold `@`")
        ending = "" if parts[1].endswith("}") else ";"
        return cls(parts[0], body, wanted if is_circuit else parts[1] + ending, parts[2], qubits)

    @property
    def qubit_words(self) -> list[str]:
        blocks = self.body + ([] if isinstance(self.specification, str) else self.specification)
        return [*self.qubits, *(word for each in blocks if (call := QuilCall.of(each)) for word in call.operands)]


def _calls(span: Span, match: re.Match[str], block: str) -> list[QuilInstruction]:
    found = []
    for piece in _INSTRUCTION.finditer(match.string, *match.span(block)):
        text, start = piece.group().rstrip(), span.start + piece.start()
        instruction = QuilInstruction(
            piece["word"], text[len(piece["word"]) :].strip(), Span(span.source, start, start + len(text))
        )
        if QuilCall.of(instruction) is None:
            raise InputError("not-unitary", "a block of `assert-op` can hold only gates", instruction.span)
        found.append(instruction)
    return found
