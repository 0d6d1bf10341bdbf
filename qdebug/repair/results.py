"""What the search for repairs gives, as plain data, and the kinds of change that it knows in either language."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from qdebug.checks.results import Lead
from qdebug.language.source import prose
from qdebug.language.source.text import Source, Span
from qdebug.repair.text.edits import TextEdit, edited_texts

if TYPE_CHECKING:
    from qdebug.repair.propose.edits import Edit


_BECOMES = ": {old} becomes {new}"
# How each kind of change is described, from its `old` and `new` statements.
KINDS = {
    "exchange-control": "exchange control and target" + _BECOMES,
    "exchange-bits": "uncross the measurements: write {new}",
    "exchange-operands": "exchange two operands" + _BECOMES,
    "change-angle": "change an angle" + _BECOMES,
    "change-condition": "change the condition" + _BECOMES,
    "change-range": "change the loop's range" + _BECOMES,
    "add-condition": "add a condition" + _BECOMES,
    "replace-gate": "replace the gate" + _BECOMES,
    "change-operand": "change an operand" + _BECOMES,
    "add-control": "add a control" + _BECOMES,
    "change-modifier": "change a modifier" + _BECOMES,
    "change-value": "change a value" + _BECOMES,
    "exchange-neighbours": "exchange {old} with the {following} after it",
    "drop-control": "drop a control" + _BECOMES,
    "insert": "insert {new}",
    "add-correction": "add the correction {new}",
    "delete": "delete {old}",
    "drop-condition": "drop the condition" + _BECOMES,
    # Only a script has these.
    "keep-result": "keep the result" + _BECOMES,
    "change-operator": "change an operator" + _BECOMES,
    "reverse-order": "change the order" + _BECOMES,
    "change-measurement": "change the measurement" + _BECOMES,
    "invert": "invert" + _BECOMES,
    "change-argument": "change an argument" + _BECOMES,
    "replace-function": "replace the function" + _BECOMES,
    "change-indentation": "change the indentation: {old} goes {where}",
    "move": "move {old} {where}",
    "add-header": "put {old} under {new}",
    "drop-header": "drop {old}, and keep what is under it",
}


def quoted(text: str) -> str:
    """A statement in a sentence."""
    return prose.quoted(text.rstrip().removesuffix(";"), most=70)


class Change(NamedTuple):
    """One step of a repair. Lines are those of `file` as it is now; an inserted statement goes above `line`.

    `edit` says what changes in OpenQASM. An inserted gate does the same anywhere from the first to the last of
    `equivalent_lines`.
    """

    kind: str
    file: Source
    line: int
    description: str
    edit: Edit | None = None
    equivalent_lines: tuple[int, int] | None = None


class Repair(NamedTuple):
    """Edits after which every assertion and test passes on every path. Their spans are in the files as they are now."""

    main: Source
    changes: tuple[Change, ...]
    edits: tuple[TextEdit, ...]

    @property
    def line(self) -> int:
        """The line of the first change, in that change's file."""
        return self.changes[0].line

    @property
    def description(self) -> str:
        """The repair in words. It leaves out the line of a single change to the program's own file."""
        first, *others = self.changes
        return self.description_with_lines if others or first.file is not self.main else first.description

    @property
    def lead(self) -> Lead:
        first, *others = self.changes
        return Lead(first.line, self.description_with_lines if others else first.description, first.file.name)

    @property
    def description_with_lines(self) -> str:
        def placed(change: Change) -> str:
            kind = "module" if change.file.name.endswith(".py") else "included file"
            file = "" if change.file is self.main else f"in the {kind} {change.file.name}, "
            return f"{change.description} ({file}line {change.line})"

        return "; ".join(map(placed, self.changes))

    @property
    def texts(self) -> dict[Source, str]:
        """The whole mended text of each file that changes."""
        return edited_texts(self.edits)

    @property
    def source(self) -> str:
        """The whole text of the program's own file after the repair."""
        return self.texts.get(self.main, self.main.text)


@dataclass(slots=True)
class RepairResult:
    """`status` is that of the program as it is. `repairs` are best first; `notes` say what they leave open.

    `tests` counts the tests that were judged, and `caveats` name those that were not, or not as written. `complete`
    is false when the budget ended the search. It is `ambiguous` if the repairs leave different states. `runs`
    counts how often a script was run again, and `suspects` are the places that best explain its failure.
    """

    path: str
    status: Literal["pass", "fail", "undecided"]
    repairs: list[Repair] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    failures: int = 0
    tests: int = 0
    complete: bool = True
    ambiguous: bool = False
    runs: int = 0
    suspects: list[Span] = field(default_factory=list)
