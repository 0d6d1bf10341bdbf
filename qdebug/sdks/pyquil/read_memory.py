"""Quil's classical memory and the instructions that compute with it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from qdebug.language.source.diagnostics import InputError, did_you_mean
from qdebug.language.source.text import Span
from qdebug.sdks.pyquil.read_gates import require_count
from qdebug.sdks.pyquil.read_syntax import NAME, QuilInstruction
from qdebug.sdks.reading.builder import Builder, Unsupported
from qdebug.sdks.reading.formulas import real
from qdebug.sdks.reading.templates import CLASSICAL

_TYPES = {"BIT": "bit", "OCTET": "uint[8]", "INTEGER": "int[64]", "REAL": "float"}
_DECLARATION = re.compile(rf"({NAME})\s+(BIT|OCTET|INTEGER|REAL)\s*(?:\[\s*([1-9]\d{{0,5}})\s*\])?(\s+SHARING\b.*)?")
_REFERENCE = re.compile(rf"({NAME})\s*(?:\[\s*(\d{{1,18}})\s*\])?")
_LITERAL = re.compile(r"[-+]?(?:(\d{1,20})|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)")
_BINARY = {"ADD": "+", "SUB": "-", "MUL": "*", "DIV": "/", "AND": "&", "IOR": "|", "XOR": "^"}
_BINARY |= {"SHL": "<<", "ASHR": ">>"}
_COMPARISONS = {"EQ": "==", "GT": ">", "GE": ">=", "LT": "<", "LE": "<="}
OPERAND_COUNTS = {
    **dict.fromkeys(("NEG", "NOT"), 1),
    **dict.fromkeys(("MOVE", "CONVERT", "EXCHANGE", "SHR", *_BINARY), 2),
    **dict.fromkeys(("LOAD", "STORE", *_COMPARISONS), 3),
}


@dataclass(slots=True)
class _Region:
    name: str
    kind: str
    length: int
    span: Span | None
    is_read: bool = False
    is_written: bool = False

    def element(self, index: object) -> str:
        return self.name if self.length == 1 and self.kind != "BIT" else f"{self.name}[{index}]"

    def declaration(self) -> str:
        if self.kind == "BIT":
            return f"bit[{self.length}] {self.name};"
        kind = _TYPES[self.kind] if self.length == 1 else f"array[{_TYPES[self.kind]}, {self.length}]"
        return f"{'input ' if self.is_read and not self.is_written else ''}{kind} {self.name};"


class Memory:
    """Numbers that a program reads but never writes are its run-time parameters, and so become inputs."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self.regions: dict[str, _Region] = {}

    def add(self, instruction: QuilInstruction) -> None:
        match = _DECLARATION.fullmatch(instruction.rest)
        if match is None:
            raise InputError("syntax-error", "expected `DECLARE name BIT[length]`, or OCTET, INTEGER or REAL")
        name, kind, length, sharing = match.groups()
        if sharing:
            raise Unsupported(f"`{name}` is `SHARING` memory, whose layout only a machine defines")
        if name in self.regions:
            raise InputError("duplicate-name", f"`{name}` is declared twice")
        self.regions[name] = _Region(self._builder.names.fresh(name), kind, int(length or 1), self._builder.place)

    def declare(self) -> None:
        for region in self.regions.values():
            with self._builder.at(region.span):
                self._builder.declare(region.declaration())

    def _find(self, text: str, writes: bool = False) -> tuple[_Region, str]:
        match = _REFERENCE.fullmatch(text)
        if match is None:
            raise InputError("syntax-error", f"expected memory such as `ro[0]`, not `{text}`")
        name, index = match[1], int(match[2] or 0)
        if name not in self.regions:
            raise InputError("undefined-name", f"`{name}` is not declared{did_you_mean(name, self.regions)}")
        region = self.regions[name]
        if index >= region.length:
            raise InputError("index-out-of-range", f"`{name}` has no element {index}: its length is {region.length}")
        region.is_written |= writes
        region.is_read |= not writes
        return region, region.element(index)

    def real(self, text: str) -> str:
        region, element = self._find(text)
        return element if region.kind == "REAL" else f"float({self._value(text)})"

    def unbound(self, parameter: str) -> str:
        """A `%parameter` outside any definition, as PyQuil's `Parameter` leaves it."""
        if parameter not in self.regions:
            name = self._builder.names.fresh(parameter)
            self.regions[parameter] = _Region(name, "REAL", 1, self._builder.place, is_read=True)
        return self.regions[parameter].name

    def resolved(self, name: str) -> str:
        """The listing's text for a name in an assertion."""
        name = name.removeprefix(CLASSICAL)
        region, element = self._find(name)
        if region.kind == "BIT":
            self._builder.sizes[region.name] = region.length
        return element if "[" in name else region.name

    def truth(self, text: str) -> str:
        region, element = self._find(text)
        return element if region.kind == "BIT" else f"bool({element})"

    def _value(self, text: str) -> str:
        if literal := _LITERAL.fullmatch(text):
            return f"({int(text) if literal[1] else real(float(text))})"
        region, element = self._find(text)
        return f"uint[1]({element})" if region.kind == "BIT" else element

    def _assign(self, target: str, value: str, index: str | None = None) -> None:
        region, element = self._find(target, writes=True)
        kind = "bit[1]" if region.kind == "BIT" else _TYPES[region.kind]
        self._builder.add(f"{element if index is None else region.element(index)} = {kind}({value});")

    def measure(self, qubit: str, target: str) -> None:
        region, element = self._find(target, writes=True)
        if region.kind == "BIT":
            self._builder.add(f"{element} = measure {qubit};")
        else:
            self._through("bit", f"measure {qubit}", lambda outcome: self._assign(target, f"uint[1]({outcome})"))

    def _through(self, kind: str, value: str, use: Callable[[str], None]) -> None:
        """A variable in a block of its own is no output."""
        with self._builder.block(""):
            name = self._builder.names.of("held", "held")
            self._builder.add(f"{kind} {name} = {value};")
            use(name)

    def compute(self, word: str, operands: Sequence[str]) -> None:
        require_count(word, "operand", OPERAND_COUNTS[word], len(operands))
        target, *sources = operands
        values = [self._value(source) for source in sources]
        if word in _BINARY:
            self._assign(target, f"{self._value(target)} {_BINARY[word]} {values[0]}")
        elif word == "SHR":
            self._assign(target, f"uint[64]({self._value(target)}) >> {values[0]}")
        elif word in _COMPARISONS:
            self._assign(target, f"{values[0]} {_COMPARISONS[word]} {values[1]}")
        elif word in ("NEG", "NOT"):
            self._assign(target, f"{'-' if word == 'NEG' else '~'}{self._value(target)}")
        elif word == "LOAD":
            self._assign(target, self._find(sources[0])[0].element(values[1]))
        elif word == "STORE":
            self._assign(target, values[1], index=values[0])
        elif word == "EXCHANGE":
            self._exchange(target, sources[0])
        else:
            self._assign(target, self._converted(target, sources[0]) if word == "CONVERT" else values[0])

    def _exchange(self, first: str, second: str) -> None:
        def swap(held: str) -> None:
            self._assign(first, self._value(second))
            self._assign(second, held)

        self._through("float" if self._find(first)[0].kind == "REAL" else "int[64]", self._value(first), swap)

    def _converted(self, target: str, source: str) -> str:
        """Anything but zero is the bit 1, and a real becomes the nearest integer."""
        wanted, given, value = self._find(target, writes=True)[0].kind, self._find(source)[0].kind, self._value(source)
        if wanted == "BIT":
            return f"{value} != 0"
        return f"floor({value} + 0.5)" if given == "REAL" and wanted != "REAL" else value
