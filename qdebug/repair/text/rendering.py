"""Writing a structured edit as OpenQASM, in the style of the program that it changes."""

from __future__ import annotations

from collections.abc import Sequence

from qdebug.language.gates import mistakes
from qdebug.language.gates.table import STANDARD_GATES
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.source.prose import call_text
from qdebug.language.source.text import Span
from qdebug.repair.outline import Outline, Slot
from qdebug.repair.propose import edits
from qdebug.repair.propose.edits import Edit
from qdebug.repair.text.edits import TextEdit, removal, spliced
from qdebug.repair.text.openqasm import head_of, insertion


def render(edit: Edit, slot: Slot, outline: Outline) -> tuple[str, ...] | None:
    """The statements that take the place of those in `slot`. None if this version of OpenQASM cannot say it."""
    old = slot.statements
    match edit:
        case edits.InsertGate(name, angles, operands, conditions, like):
            head = head_of(like) if like else call_text((), name, angles)
            text = f"{head} {outline.comma.join(operands)};"
            return tuple(_conditional(each, text, outline) for each in conditions) or (text,)
        case edits.InsertReset(operand):
            return (f"reset {operand};",)
        case mistakes.Delete():
            return ()
        case edits.ExchangeNeighbours():
            return old[1].span.text, old[0].span.text
        case edits.ReorderBits(order):
            bits = [each.target.span for each in old if isinstance(each, s.Assignment)]
            return tuple(spliced(old[k].span, [TextEdit(bits[k], bits[other].text)]) for k, other in enumerate(order))
        case edits.AddCondition(condition):
            return (_conditional(condition, old[0].span.text, outline),)
        case edits.DropCondition():
            assert isinstance(old[0], s.If)
            return (old[0].body[0].span.text,)
    if isinstance(edit, edits.ExpressionEdit):
        changes = [_in_expression(edit)]
    elif isinstance(old[0], s.GateCall):
        changes = _in_call(edit, old[0], outline)
    else:
        call = getattr(old[0], "value", None)
        assert isinstance(edit, mistakes.ReorderOperands) and isinstance(call, e.Call)
        changes = _reordered(call.arguments, edit.order)
    return (spliced(old[0].span, changes),) if changes else None


def text_edits(slot: Slot, texts: Sequence[str], follows_previous: bool) -> list[TextEdit]:
    """Puts what `render` gave in the file. A new statement goes beside the previous one or beside the next."""
    old = slot.statements
    if not old:
        return insertion(slot, texts, after=follows_previous)
    if not texts:
        return [removal(old[0].span)]
    return [TextEdit(statement.span, text) for statement, text in zip(old, texts, strict=True)]


def _conditional(condition: str, statement: str, outline: Outline) -> str:
    is_tight = outline.comparison_style[0] == "=="
    return f"if({condition}) {statement}" if is_tight else f"if ({condition}) {statement}"


def _in_expression(edit: edits.ExpressionEdit) -> TextEdit:
    span = edit.node.span
    match edit:
        case edits.Replace(_, new):
            return TextEdit(span, new)
        case edits.DropNegation():
            return TextEdit(span, span.text[1:])
        case edits.ReplaceOperator(node, operator):
            between = Span(span.source, node.left.span.end, node.right.span.start)
            return TextEdit(between, between.text.replace(between.text.strip("() \t\r\n"), operator))
        case edits.Shift(node, by, is_inner):
            return TextEdit(span, f"({_shifted(node, by)})" if is_inner else _shifted(node, by))
        case edits.Scale(node, factor):
            return TextEdit(span, _scaled(node, factor))


def _shifted(node: e.Expression, by: int) -> str:
    if isinstance(node, e.Literal) and type(node.value) is int:
        return str(node.value + by)
    sign, opposite = ("+", "-") if by > 0 else ("-", "+")
    return _without_last(node, (opposite,), "1") or f"{node.span.text} {sign} 1"


def _scaled(node: e.Expression, factor: float) -> str:
    """An expression's text, multiplied by -1, 2 or 0.5."""
    text = node.span.text
    if isinstance(node, e.Binary) and node.operator in ("+", "-"):
        text = f"({text})"
    if factor == -1:
        return text[1:] if text.startswith("-") else f"-{text}"
    if factor == 2:
        return _without_last(node, ("/", e.REAL_DIVISION), "2") or f"2 * {text}"
    return text.partition("*")[2].lstrip() if text.replace(" ", "").startswith("2*") else f"{text} / 2"


def _without_last(node: e.Expression, operators: Sequence[str], operand: str) -> str | None:
    """Its text without an ending such as `/ 2`, if it has that."""
    if isinstance(node, e.Binary) and node.operator in operators and node.right.span.text == operand:
        return node.span.text.removesuffix(operand).rstrip()[:-1].rstrip()
    return None


def _reordered(nodes: Sequence[e.Expression], order: Sequence[int]) -> list[TextEdit]:
    return [TextEdit(node.span, nodes[place].span.text) for node, place in zip(nodes, order, strict=True)]


def _in_call(edit: edits.CallEdit, call: s.GateCall, outline: Outline) -> list[TextEdit]:
    source = call.span.source
    match edit:
        case edits.ReplaceGate(name):
            return [TextEdit(call.name_span, name)]
        case mistakes.ReorderOperands(order):
            return _reordered(call.operands, order)
        case mistakes.ReorderAngles(order):
            return _reordered(call.arguments, order)
        case mistakes.ScaleAngles(factor, (place,)):
            return [TextEdit(call.arguments[place].span, _scaled(call.arguments[place], factor))]
        case mistakes.Invert():
            return _with_modifier(call, "inv", outline)
        case edits.FlipModifier(modifier):
            word = Span(source, modifier.span.start, modifier.span.start + len(modifier.kind))
            return [TextEdit(word, "negctrl" if modifier.kind == "ctrl" else "ctrl")]
        case edits.DropModifier(modifier):
            return [_without_modifier(call, modifier)]
        case edits.AddControl(operand, place) if head := _with_controls(call, 1, outline):
            start = call.operands[place].span.start if call.operands else call.span.end - 1
            return [*head, TextEdit(Span(source, start, start), operand + outline.comma)]
        case mistakes.DropControls((place,)) if head := _with_controls(call, -1, outline):
            gone = Span(source, call.operands[place].span.start, call.operands[place + 1].span.start)
            return [*head, TextEdit(gone, "")]
    return []


def _with_modifier(call: s.GateCall, word: str, outline: Outline) -> list[TextEdit]:
    start = Span(call.span.source, call.span.start, call.span.start)
    return [TextEdit(start, f"{word} @ ")] if outline.program.version == 3 else []


def _without_modifier(call: s.GateCall, modifier: s.Modifier) -> TextEdit:
    later = call.modifiers[call.modifiers.index(modifier) + 1 :]
    following = later[0].span if later else call.name_span
    return TextEdit(Span(call.span.source, modifier.span.start, following.start), "")


def _with_controls(call: s.GateCall, more: int, outline: Outline) -> list[TextEdit]:
    """The edit to a gate's name or modifiers that gives it one control more or fewer; none if there is no way."""
    program = outline.program
    if call.modifiers and (first := call.modifiers[0]).kind in ("ctrl", "negctrl"):
        count = _shifted(first.argument, more) if first.argument else str(1 + more)
        if count == "0":
            return [_without_modifier(call, first)]
        return [TextEdit(first.span, first.kind if count == "1" else f"{first.kind}({count})")]
    spec = outline.built_in(call.name, len(call.arguments))
    if spec and spec.variadic:
        return [TextEdit(call.name_span, call.name)]
    if spec:
        for name in (*outline.gate_counts, "c" + call.name, call.name.removeprefix("c"), *STANDARD_GATES):
            other = program.built_in_gate(name, len(call.arguments))
            if not other or other.variadic or (other.base, other.controls) != (spec.base, spec.controls + more):
                continue
            if name in STANDARD_GATES or name in outline.gate_counts or program.version == 2:
                return [TextEdit(call.name_span, name)]
    return _with_modifier(call, "ctrl", outline) if more > 0 else []
