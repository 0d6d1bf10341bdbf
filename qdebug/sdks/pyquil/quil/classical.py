"""Quil's classical memory, the instructions that compute with it, and jumps.

Jumps become `if` and `while`. Those that do not nest become a loop over numbered blocks.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from qdebug.language.source.diagnostics import InputError, did_you_mean
from qdebug.language.source.text import Span
from qdebug.sdks.markers.templates import CLASSICAL
from qdebug.sdks.pyquil.quil.gates import require_count
from qdebug.sdks.pyquil.quil.syntax import NAME, QuilInstruction
from qdebug.sdks.reading.builder import Builder
from qdebug.sdks.reading.formulas import real
from qdebug.sdks.sdk import Unsupported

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
    """The memory of one `DECLARE`."""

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


# Jumps.

_DEEPEST = 40


@dataclass(slots=True)
class QuilJump:
    """Goes to the step numbered `target`, if `bit` is empty or has the value `when`."""

    place: Span | None
    bit: str = ""
    when: bool = True
    target: int = 0

    def test(self, taken: bool = True) -> str:
        if not self.bit:
            return str(taken).lower()
        return self.bit if self.when == taken else f"!{self.bit}"

    def guarded(self, statement: str) -> _FlowNode:
        return _FlowNode(f"if ({self.test()}) {{ {statement} }}" if self.bit else statement, self.place)


Step = QuilJump | Callable[[], None]


@dataclass(slots=True)
class _FlowNode:
    """A statement, or the header of a block."""

    text: str
    place: Span | None
    body: list[_FlowNode | Callable[[], None]] | None = None


_Body = list[_FlowNode | Callable[[], None]]


class _Tangled(Exception):
    """A jump enters a block, or leaves more than one loop."""


def write_steps(builder: Builder, steps: Sequence[Step]) -> None:
    try:
        body = _Nesting(steps).between(0, len(steps), None, 0)
    except _Tangled:
        body = _dispatched(builder, steps)
    _write(builder, body)


def _write(builder: Builder, body: _Body) -> None:
    for node in body:
        if not isinstance(node, _FlowNode):
            node()
            continue
        with builder.at(node.place):
            if node.body is None:
                builder.add(node.text)
                continue
            with builder.block(node.text):
                _write(builder, node.body)


@dataclass(slots=True)
class _Nesting:
    """Turns the jumps among some steps into nested blocks, or raises `_Tangled`."""

    steps: Sequence[Step]
    _back_jumps: dict[int, list[int]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for at, step in enumerate(self.steps):
            if isinstance(step, QuilJump) and step.target <= at:
                self._back_jumps.setdefault(step.target, []).append(at)

    def between(self, start: int, end: int, loop: tuple[int, int] | None, depth: int) -> _Body:
        """Running off its end is going to step `end`. `loop` is the range of the innermost loop round it."""
        if depth > _DEEPEST:
            raise _Tangled
        body: _Body = []
        at = start
        while at < end:
            step = self.steps[at]
            closing = max((k for k in self._back_jumps.get(at, ()) if k < end), default=None)
            if closing is not None and (loop is None or loop[0] != at):
                body.append(self._loop(at, closing, depth))
                at = closing + 1
            elif not isinstance(step, QuilJump):
                body.append(step)
                at += 1
            elif loop and step.target in loop:
                body.append(step.guarded("continue;" if step.target == loop[0] else "break;"))
                at += 1
            elif at < step.target <= end:
                at = self._branch(body, step, at, end, loop, depth + 1)
            else:
                raise _Tangled
        return body

    def _loop(self, start: int, closing: int, depth: int) -> _FlowNode:
        jump = self.steps[closing]
        assert isinstance(jump, QuilJump)
        inner = self.between(start, closing + 1, (start, closing + 1), depth + 1)
        return _FlowNode("while (true)", jump.place, [*inner, _FlowNode("break;", jump.place)])

    def _branch(self, body: _Body, jump: QuilJump, at: int, end: int, loop: tuple[int, int] | None, depth: int) -> int:
        """Adds the `if`, with an `else` where its block ends by jumping further, and gives the step after it."""
        last = self.steps[jump.target - 1]
        has_else = (
            isinstance(last, QuilJump) and last is not jump and not last.bit and jump.target <= last.target <= end
        )
        skipped = self.between(at + 1, jump.target - 1 if has_else else jump.target, loop, depth)
        body.append(_FlowNode(f"if ({jump.test(taken=False)})", jump.place, skipped))
        if not (has_else and isinstance(last, QuilJump)):
            return jump.target
        body.append(_FlowNode("else", jump.place, self.between(jump.target, last.target, loop, depth)))
        return last.target


def _dispatched(builder: Builder, steps: Sequence[Step]) -> _Body:
    """Each turn of the loop runs from the chosen block to the next jump that is taken."""
    jumps = [step for step in steps if isinstance(step, QuilJump)]
    start, place = builder.names.fresh("resume_at"), jumps[0].place
    blocks: _Body = []
    for first, end in pairwise(sorted({0, len(steps), *(jump.target for jump in jumps)})):
        inner = [
            s.guarded(f"{start} = {s.target}; continue;") if isinstance(s, QuilJump) else s for s in steps[first:end]
        ]
        entered_from = next((jump.place for jump in jumps if jump.target == first), place)
        blocks.append(_FlowNode(f"if ({start} <= {first})", entered_from, inner))
    return [
        _FlowNode(f"int {start} = 0;", place),
        _FlowNode("while (true)", place, [*blocks, _FlowNode("break;", place)]),
    ]
