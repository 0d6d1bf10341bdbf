"""The result of a check as HTML for a notebook.

Styles are inline, since notebooks strip style sheets, and colours are mixed with the text's own to suit any theme.
"""

from __future__ import annotations

import re
from html import escape

from qdebug.checks.results import CheckResult, Hit
from qdebug.language.source.prose import rounded, shortened
from qdebug.report.checks.check_text import render_check
from qdebug.report.formats.text import paint, printable

_HUES = {"error": "#e5383b", "warning": "#d98a00", "undecided": "#a457e8", "ok": "#1a9c4a", "margin": "#3b82f6"}
_STYLES = {
    **{
        name: f"font-weight:600;color:{hue};color:color-mix(in srgb,{hue} 75%,currentColor)"
        for name, hue in _HUES.items()
    },
    "bold": "font-weight:600",
}
_BY_CODE = {paint("|", name).partition("|")[0]: style for name, style in _STYLES.items()}
_PAINTED = re.compile(r"(\x1b\[[0-9;]*m)(.*?)\x1b\[0m", re.DOTALL)
_VERDICTS = {"pass": ("ok", "✓ pass"), "fail": ("error", "✗ fail"), "undecided": ("undecided", "? undecided")}
_CELL = "text-align:left;padding:2px 12px 2px 0;border-bottom:1px solid rgba(128,128,128,.3);background:none"
_BLOCK = (
    "margin:8px 0 0;padding:8px 12px;overflow-x:auto;white-space:pre;font-family:monospace;"
    "color:inherit;background:rgba(128,128,128,.1)"
)
_SHOWN_ROWS = 50


def render_check_html(result: CheckResult) -> str:
    """The summary, a row for each assertion, and the explanation of all that did not pass."""
    explanations, _, summary = render_check(result).rpartition("\n")
    parts = [f'<p style="margin:0 0 4px">{_coloured(summary)}</p>']
    if result.assertions:
        parts.append(_table(result.assertions))
    if explanations:
        parts.append(render_block(explanations.strip()))
    # Without these classes, a notebook would typeset what stands between two dollar signs.
    return f'<div class="qdebug tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def render_block(text: str) -> str:
    """What a terminal would show, with its colours."""
    return f'<pre style="{_BLOCK}">{_coloured(text)}</pre>'


def _coloured(text: str) -> str:
    return _PAINTED.sub(lambda match: f'<span style="{_BY_CODE.get(match[1], "")}">{match[2]}</span>', escape(text))


def _table(hits: list[Hit]) -> str:
    """A row for each assertion, in order of execution. If there are too many, those that passed are left out."""
    kept = sorted(sorted(range(len(hits)), key=lambda k: hits[k].verdict == "pass")[:_SHOWN_ROWS])
    rows = [_row("th", ["Verdict", "Assertion", "Place", "Similarity"]), *(_row("td", _cells(hits[k])) for k in kept)]
    if hidden := len(hits) - len(kept):
        rows.append(_row("td", [f"… and {hidden:,} more", "", "", ""]))
    return f'<table style="border-collapse:collapse;margin:0;color:inherit">{"".join(rows)}</table>'


def _cells(hit: Hit) -> list[str]:
    style, word = _VERDICTS[hit.verdict]
    claim = " ".join(hit.span.text.split())
    return [
        f'<span style="{_STYLES[style]}">{word}</span>',
        f"<code>{escape(printable(shortened(claim, 70)))}</code>",
        escape(printable(f"{hit.span.source.name}:{hit.line}")),
        "" if hit.similarity is None else rounded(hit.similarity),
    ]


def _row(tag: str, cells: list[str]) -> str:
    return "<tr>" + "".join(f'<{tag} style="{_CELL}">{cell}</{tag}>' for cell in cells) + "</tr>"
