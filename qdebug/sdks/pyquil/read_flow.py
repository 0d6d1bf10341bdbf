"""Quil's jumps as `if` and `while`. Jumps that do not nest become a loop over numbered blocks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from qdebug.language.source.text import Span
from qdebug.sdks.reading.builder import Builder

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
        skipped = self.between(at + 1, jump.target - has_else, loop, depth)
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
