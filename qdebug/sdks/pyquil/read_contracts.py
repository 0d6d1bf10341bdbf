"""An `assert-op` in a Quil comment, whose blocks hold Quil instructions or OpenQASM's assignments."""

from __future__ import annotations

import re
from dataclasses import dataclass

from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.text import Span
from qdebug.sdks.pyquil.read_statements import QuilCall, template_of
from qdebug.sdks.pyquil.read_syntax import QuilInstruction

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
