"""The parser's place in the text: one token of lookahead, nesting, and skipping past an error."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from typing import TypeVar

from qdebug.language.qasm.assertions.near_misses import is_assertion_comment, mistyped_comment
from qdebug.language.qasm.findings import Findings, ParseError, syntax_error
from qdebug.language.qasm.lexer import KEYWORDS, RESERVED, TOKEN, line_end
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.language.source.prose import quoted
from qdebug.language.source.text import Source, Span

T = TypeVar("T")

# One level of nesting can hold a chain through every precedence, each a few calls deep in whatever walks the tree.
_FRAMES_PER_LEVEL = 50
_SPARE_FRAMES = 500


class Cursor:
    """The current token is `word`, of `kind`, from `start` to `end`; the one before it ended at `previous_end`."""

    def __init__(self, source: Source, version: int, findings: Findings, within: Span | None = None) -> None:
        """`within` confines it to `//%` comments, whose markers it then skips."""
        self.source, self.text, self.version, self.findings = source, source.text, version, findings
        self.reserved = RESERVED[version]
        self.in_comment = within is not None
        self.stop = within.end if within else len(self.text)
        self.whole = "comment" if within else "file"
        self.assertion_comments: list[Span] = []
        self.depth = {"expressions": 0, "blocks": 0}
        self.open_braces = 0
        self.declared: set[str] = set()
        self.keywords_as_gates: set[str] = set()
        self.draft_subroutines: set[str] = set()
        self.last_semicolon_optional = False
        self.kind = self.word = ""
        self.start = self.previous_start = self.previous_end = self.end = within.start if within else 0

    def advance(self) -> None:
        self.previous_start = self.start
        self.previous_end = position = self.end
        while True:
            match = TOKEN.match(self.text, position, self.stop)
            assert match and match.lastgroup
            kind = match.lastgroup
            if kind != "comment":
                break
            position = self._keep_comment(Span(self.source, *match.span(kind)))
        self.kind = kind
        self.word = word = match[kind]
        self.end = end = match.end()
        self.start = end - len(word)

    def _keep_comment(self, comment: Span) -> int:
        if self.in_comment:
            return comment.start + 3 if comment.text.startswith("//%") else comment.end
        if is_assertion_comment(comment.text):
            self.assertion_comments.append(comment)
        elif mistake := mistyped_comment(comment):
            self.findings.add(mistake)
        self.findings.comments.append(comment)
        return comment.end

    def resume_at(self, position: int) -> None:
        """Takes all up to `position` as read."""
        self.end = position
        self.advance()

    def upcoming(self) -> Iterator[tuple[str, str]]:
        """The kind and text of each token after the current one, without moving."""
        position = self.end
        while (match := TOKEN.match(self.text, position, self.stop)) and (kind := match.lastgroup or "end") != "end":
            position = match.end()
            if kind != "comment":
                yield kind, match.group(kind)
            elif self.in_comment and match.group(kind).startswith("//%"):
                position = match.start(kind) + 3

    def peek(self) -> str:
        return next(self.upcoming(), ("end", ""))[1]

    def after_brackets(self) -> tuple[str, str]:
        """The first token after the current one that is outside the `(…)` and `[…]` which follow it."""
        depth = 0
        for kind, word in self.upcoming():
            if word in ("(", "["):
                depth += 1
            elif word in (")", "]") and depth:
                depth -= 1
            elif not depth or word == ";":
                return kind, word
        return "end", ""

    def here(self) -> Span:
        return Span(self.source, self.start, self.end)

    def since(self, start: int) -> Span:
        return Span(self.source, start, self.previous_end)

    def on_new_line(self) -> bool:
        return line_end(self.text, self.previous_end) < self.start

    def at_operand(self) -> bool:
        return self.kind == "physical" or (self.kind == "name" and self.word not in self.reserved)

    def accept(self, word: str) -> bool:
        if self.word != word:
            return False
        self.advance()
        return True

    def expect(self, word: str) -> None:
        if self.word != word:
            raise self.unexpected(f"`{word}`")
        self.advance()

    def open_brace(self) -> None:
        self.expect("{")
        self.open_braces += 1

    def close_brace(self) -> None:
        self.expect("}")
        self.open_braces -= 1

    def new_name(self, what: str = "a name") -> tuple[str, Span]:
        """The name that a declaration introduces."""
        name, span = self.word, self.here()
        if self.kind != "name" or name[0] == "#" or (name in self.reserved and self.on_new_line()):
            raise self.unexpected(what)
        if name in self.reserved:
            raise ParseError(Diagnostic("reserved-word", f"`{name}` is a keyword, so it cannot be a name", span))
        self.declared.add(name)
        self.advance()
        return name, span

    def listed(self, item: Callable[[], T], closer: str) -> tuple[T, ...]:
        """Items between commas, up to a `closer` that is left unread. A last comma is allowed."""
        items = []
        while self.word != closer:
            items.append(item())
            if not self.accept(",") and self.word != closer:
                raise self.unexpected(f"`,` or `{closer}`")
        return tuple(items)

    def one_or_more(self, item: Callable[[], T], separator: str = ",") -> tuple[T, ...]:
        items = [item()]
        while self.accept(separator):
            items.append(item())
        return tuple(items)

    def finish(self, start: int, expected: str = "`;`", help: str | None = None) -> Span:
        """Reads the `;` and gives the statement's span. One that is missing at a line's end spoils nothing else."""
        if self.accept(";") or (self.kind == "end" and self.last_semicolon_optional):
            return self.since(start)
        if self.kind in ("end", "invalid") or not (self.on_new_line() or self.word == "}"):
            raise self.unexpected(expected, help)
        last = self.since(self.previous_start)
        message = f"expected `;` after {quoted(self.since(start).text)}"
        self.findings.add(Diagnostic("missing-semicolon", message, last, replacement=last.text + ";"))
        return self.since(start)

    def string(self, what: str) -> Span:
        if self.kind != "string":
            raise self.unexpected(what)
        span = self.here()
        self.advance()
        return span

    def unclosed(self, opening: Span) -> Diagnostic:
        hint = "add the `}`" + (", unless the file is cut off" if self.whole == "file" else "")
        return Diagnostic("unclosed-brace", f"the {self.whole} ends before this `{{` is closed", opening, help=hint)

    def _describe_invalid(self) -> Diagnostic:
        from qdebug.language.qasm.parser.characters import describe_invalid

        return describe_invalid(self.here())

    def unexpected(self, expected: str, help: str | None = None) -> ParseError:
        if self.kind == "invalid":
            return ParseError(self._describe_invalid())
        last = self.since(self.previous_start)
        if self.kind == "end":
            message = f"the {self.whole} ends in the middle of a statement: expected {expected}"
            hint = "is the file cut off?" if self.whole == "file" else None
            return ParseError(Diagnostic("unexpected-end", message, last, help=hint))
        if self.on_new_line() and last.text not in ("", ";", "{", "}") and self.word in KEYWORDS:
            return syntax_error(f"expected {expected} after {quoted(last.text)}", last)
        message = f"expected {expected}, found {quoted(self.word)}"
        return syntax_error(message, self.here(), help=help)

    def enter(self, what: str) -> None:
        """Goes one level deeper into expressions or blocks, and makes room on Python's stack for it."""
        self.depth[what] += 1
        limits = self.findings.limits
        if self.depth[what] > limits.max_nesting:
            raise limits.exceeded("max_nesting", f"{what} are nested too deeply", self.here())
        needed = _SPARE_FRAMES + _FRAMES_PER_LEVEL * sum(self.depth.values())
        # The limit is never lowered again: the tree outlives the parser, and other threads may be deep in theirs.
        if needed > sys.getrecursionlimit():
            sys.setrecursionlimit(needed)

    def leave(self, what: str) -> None:
        self.depth[what] -= 1

    def skip_statement(self, start: int, open_braces: int) -> None:
        """Moves past the rest of the broken statement that began at `start`, and excuses the names in it."""
        depth, self.open_braces = self.open_braces - open_braces, open_braces
        while self.kind != "end" and not (depth == 0 and self.start > start and self._starts_afresh()):
            word, invalid = self.word, self.kind == "invalid"
            if invalid and (found := self._describe_invalid()).code == "typographic-character":
                self.findings.add(found)
            depth += (word == "{") - (word == "}")
            self.advance()
            if depth <= 0 and (word in (";", "}") or (invalid and word[0] == "#")) and self.word not in ("else", "{"):
                break
        heading = self.text[start : self.previous_end].partition("{")[0]
        if not heading.startswith("assert"):
            self.findings.excused.update(re.findall(r"\w+", heading))
        if "include" in heading and not re.search("qelib1|stdgates", heading):
            self.findings.incomplete = True

    def _starts_afresh(self) -> bool:
        if self.word == "}":
            return self.open_braces > 0
        return (self.kind == "assertion" or (self.word in KEYWORDS and self.word != "else")) and self.on_new_line()
